"""JSON Lines, one object a row; and a JSON array of objects, which is read into memory."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.io.formats.reader import Batch, FileReader, Wanted
from evenhand.io.formats.text import TextFile

KEY_SEARCH_ROWS = 1_000


class JsonReader(FileReader):
    """Objects whose keys are the columns. Requested values are read as text."""

    def __init__(self, text: TextFile, head: bytes, wanted: Wanted) -> None:
        self.text, self.path = text, text.path
        self.is_array = head.lstrip().startswith(b"[")
        self.unit = "object" if self.is_array else "line"
        _, lines = next(self._pieces())
        rows = (self._load(line, at) for at, line in enumerate(lines[:KEY_SEARCH_ROWS], 1))
        super().__init__(text.path, list({key: 0 for row in rows for key in row}), wanted)

    @property
    def notes(self) -> list[str]:
        return self.text.notes

    def schema(self) -> pl.Schema:
        return self._schema

    @cached_property
    def _schema(self) -> pl.Schema:
        """A key may first appear, or change its type, on any line, so this reads them all."""
        empties = [self._parse(lines, first, None).clear() for first, lines in self._pieces()]
        return pl.concat(empties, how="diagonal_relaxed").schema

    def batches(self, whole: bool) -> Iterator[Batch]:
        keys = {name: self.header[at] for name, at in self.positions.items()}
        for first, lines in self._pieces():
            cells = self._parse(lines, first, pl.Schema(dict.fromkeys(keys.values(), pl.String)))
            yield Batch(
                pl.DataFrame({name: cells[key].replace("", None) for name, key in keys.items()}),
                np.flatnonzero([bool(line.strip()) for line in lines]) + first,
                self.text.done,
                self._parse(lines, first, self.schema()) if whole else None,
                original=lines,
            )

    def _parse(self, lines: list[bytes], first: int, schema: pl.Schema | None) -> pl.DataFrame:
        text = b"\n".join(filter(None, map(bytes.strip, lines)))
        if not text or schema == pl.Schema():
            return pl.DataFrame(schema=schema)
        try:
            return pl.read_ndjson(text, schema=schema, infer_schema_length=None)
        except pl.exceptions.PolarsError:
            # Python's reader names the bad line, and accepts the NaN that Python's writer leaves.
            rows = [self._load(line, at) for at, line in enumerate(lines, first) if line.strip()]
            text = "\n".join(map(json.dumps, rows)).encode()
            return pl.read_ndjson(text, schema=schema, infer_schema_length=None)

    def _load(self, line: bytes, number: int) -> dict[str, Any]:
        try:
            row = json.loads(line.strip() or b"{}", parse_constant=_constant)
        except ValueError:
            row = None
        if not isinstance(row, dict):
            raise InputError(
                f"The text at {self.place(number)} is not a JSON object: "
                f"{line[:40].decode(errors='replace')!r}. Write one whole object for each row."
            )
        return row

    def _pieces(self) -> Iterator[tuple[int, list[bytes]]]:
        """Yield runs of whole lines, each with the number of its first."""
        if self.is_array:
            yield 1, self._array_as_lines()
            return
        ready: list[bytes] = []
        first, rest = 1, b""
        for chunk in self.text.chunks():
            if ready:
                yield first, ready
            first += len(ready)
            *ready, rest = (rest + chunk).splitlines(keepends=True)
        yield first, [*ready, rest]

    def _array_as_lines(self) -> list[bytes]:
        try:
            rows = json.loads(b"".join(self.text.chunks()), parse_constant=_constant)
        except ValueError as error:
            raise InputError(
                f"{self.path} is not a JSON array ({error}). Mend it, or write one object a line."
            ) from error
        return [json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows]


def _constant(name: str) -> str | None:
    return None if name == "NaN" else name
