"""A text file, gzipped or not, as a stream of UTF-8."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from evenhand.errors import InputError
from evenhand.messages import message

CHUNK_BYTES = 4 << 20
GZIP = b"\x1f\x8b"
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


class TextFile:
    """A file's text. Its encoding is None until a byte shows that it is not plain ASCII."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self.encoding, self._is_named = path, encoding, encoding is not None
        self.done = 0.0
        if encoding == "utf-8" and next(self._bytes()).startswith(codecs.BOM_UTF8):
            self.encoding = "utf-8-sig"

    @property
    def notes(self) -> list[str]:
        if self._is_named or self.encoding != "cp1252":
            return []
        text = f"Read {self.path} as Windows-1252. If letters look wrong, name its `encoding`."
        return [message("assumed_encoding", text, encoding=self.encoding)]

    def head(self) -> bytes:
        """The first chunk."""
        return next(self.chunks(), b"")

    def chunks(self) -> Iterator[bytes]:
        """Yield the text in pieces of bounded size, which may end anywhere in a line."""
        decoder = None
        for number, chunk in enumerate(self._bytes()):
            # UTF-16 without a byte-order mark is all ASCII bytes, every other one zero.
            is_wide = number == 0 and 0 in chunk[:2]
            if decoder is None and (self._is_named or is_wide or not chunk.isascii()):
                self.encoding = self.encoding or self._detect(chunk)
                decoder = codecs.getincrementaldecoder(self.encoding)()
            try:
                text = decoder.decode(chunk, final=not chunk).encode() if decoder else chunk
            except UnicodeError as error:
                earlier = sum(each.count(b"\n") for each in islice(self._bytes(), number))
                line = earlier + chunk.count(b"\n", 0, getattr(error, "start", 0)) + 1
                raise InputError(
                    f"{self.path} starts as {self.encoding} text, but line {line:,} is not. It "
                    "mixes encodings or was cut short. Name its `encoding`, or export it as UTF-8."
                ) from error
            if text:
                yield text

    def _detect(self, chunk: bytes) -> str:
        import chardet

        telling = int((np.frombuffer(chunk, np.uint8) > 127).argmax())
        encoding = chardet.detect(
            chunk[max(0, telling - 1024) // 4 * 4 :],
            include_encodings=ENCODINGS,
            compat_names=False,
            no_match_encoding=None,
        )["encoding"]
        if encoding is None:
            raise InputError(
                f"{self.path} is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet or a "
                "workbook. Name its `encoding`, or save it as CSV in UTF-8, unpacked or gzipped."
            )
        return encoding

    def _bytes(self) -> Iterator[bytes]:
        """Yield the unpacked bytes, and then an empty chunk."""
        try:
            with self.path.open("rb") as file:
                stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
                while chunk := stream.read(CHUNK_BYTES):
                    self.done = file.tell() / self.path.stat().st_size
                    # Ending on a whole line, where there is one, saves the readers a copy.
                    yield chunk + stream.readline(CHUNK_BYTES // 64)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(
                f"Cannot read {self.path}: {error}. It may be damaged or cut short; fetch it again."
            ) from error
        yield b""
