"""Where the rows of delimited text end, and how many cells each has.

Polars pads a short row, and skips the end of a long one when only some columns are read. Either
moves cells under the wrong heading, so every row is measured here, with NumPy.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.data.files.text import count_lines
from evenhand.errors import InputError

LF, CR, QUOTE = b'\n\r"'
LONGEST_ROW = 16 << 20
Positions = NDArray[np.int64]


class _UnendedRowError(Exception):
    """Holds the number of lines before the row, in the text at hand."""


@dataclass(frozen=True)
class Records:
    """Whole rows of text, with standard quoting, each ending in a line feed."""

    text: bytes
    delimiter: str
    first_line: int
    is_last: bool

    @cached_property
    def codes(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.text, np.uint8)

    @cached_property
    def _shape(self) -> tuple[Positions, Positions, Positions]:
        codes, quoted = self.codes, b'"' in self.text
        special = (codes == ord(self.delimiter)) | (codes == LF)
        at = np.flatnonzero(special | (codes == QUOTE) if quoted else special)
        marks = codes.take(at)
        if quoted:
            is_quote, is_feed = marks == QUOTE, marks == LF
            outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
            lines = np.flatnonzero(outside.compress(is_feed))
            at, marks = at.compress(outside), marks.compress(outside)
        feeds = np.flatnonzero(marks == LF)
        lines = np.append(0, lines + 1)[:-1] if quoted else np.arange(len(feeds))
        return at.take(feeds), np.diff(feeds, prepend=-1), lines + self.first_line

    @property
    def ends(self) -> Positions:
        """The position of the line feed that ends each row."""
        return self._shape[0]

    @property
    def widths(self) -> Positions:
        return self._shape[1]

    @property
    def lines(self) -> Positions:
        return self._shape[2]

    @cached_property
    def starts(self) -> Positions:
        return np.append(0, self.ends + 1)[:-1]

    def with_suffixes(self, suffixes: bytes, lengths: NDArray[Any]) -> bytes:
        """The text with the next `lengths[i]` bytes of `suffixes` put at the end of row i."""
        cuts = self.ends - (self.codes[self.ends - 1] == CR)
        runs = np.empty(2 * len(cuts) + 1, np.int64)
        runs[::2], runs[1::2] = np.diff(cuts, prepend=0, append=len(self.text)), lengths
        is_new = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
        merged = np.empty(len(is_new), np.uint8)
        merged[is_new], merged[~is_new] = np.frombuffer(suffixes, np.uint8), self.codes
        return merged.tobytes()


def split_records(
    chunks: Iterable[bytes], delimiter: str, line: int, title: str
) -> Iterator[Records]:
    """Cut text between rows. The last piece is never small, so that it holds the whole footer."""
    ready: list[bytes] = []
    rest = b""
    for chunk in chain(chunks, [b""]):
        text = rest + chunk
        if not chunk and text and not text.endswith(b"\n"):
            text += b"\n"
        # A carriage return at the very end may be the first half of a line end.
        cut = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
        try:
            rows, rest = _standardise(text[:cut], delimiter)
            rest += text[cut:]
            if rows:
                ready.append(rows)
            if len(rest) > (LONGEST_ROW if chunk else 0):
                raise _UnendedRowError(0)
        except _UnendedRowError as error:
            line += sum(map(count_lines, ready)) + error.args[0]
            raise InputError(
                f"Line {line:,} of {title} opens a quotation mark and does not close it, or is "
                f"over {LONGEST_ROW >> 20} MB long. Close the mark, or remove it."
            ) from None
        if len(ready) > 2:
            yield Records(ready[0], delimiter, line, is_last=False)
            line += count_lines(ready.pop(0))
    yield Records(b"".join(ready), delimiter, line, is_last=True)


def _standardise(text: bytes, delimiter: str) -> tuple[bytes, bytes]:
    """Return the complete rows in standard form, and a last row whose quotation is still open."""
    quotes = _positions(text, QUOTE)
    if not _is_well_quoted(text, quotes, delimiter):
        text = _mend_quotes(text, delimiter)
        quotes = _positions(text, QUOTE)
    codes, returns = np.frombuffer(text, np.uint8), _positions(text, CR)
    lone = returns[codes.take(returns + 1, mode="clip") != LF]
    if len(lone):
        codes = codes.copy()
        codes[lone[quotes.searchsorted(lone) % 2 == 0]] = LF
        text = codes.tobytes()
    cut, before = len(text), len(quotes)
    while before % 2:
        cut = text.rfind(b"\n", 0, quotes[before - 1]) + 1
        before = int(quotes.searchsorted(cut))
    return text[:cut], text[cut:]


def _positions(text: bytes, code: int) -> Positions:
    return np.flatnonzero(np.frombuffer(text, np.uint8) == code if code in text else [])


def _is_well_quoted(text: bytes, quotes: Positions, delimiter: str) -> bool:
    codes = np.frombuffer(text, np.uint8)
    may_touch = np.zeros(256, bool)
    may_touch[[ord(delimiter), LF, CR, QUOTE]] = True
    # The text ends with a line end, which stands in for the one before its first byte.
    return bool(
        may_touch.take(codes.take(quotes[::2] - 1)).all()
        and may_touch.take(codes.take(quotes[1::2] + 1)).all()
    )


def _mend_quotes(text: bytes, delimiter: str) -> bytes:
    """Drop spaces around a quoted cell, and quote a cell such as `5'11"` that holds a mark."""
    end = re.escape(delimiter.encode()) + rb"\r\n"
    cell = re.compile(
        rb'(?<![^%b])(?: *+("(?:[^"]++|"")*+(?:" *+(?=[%b])|\Z))|([^%b"]*+"[^%b]*+))' % ((end,) * 4)
    )

    def mend(match: re.Match[bytes]) -> bytes:
        quoted, loose = match.groups()
        if quoted:
            return quoted.rstrip(b" ")
        if loose.startswith(b'"') and loose.count(b'"') == 1:
            raise _UnendedRowError(text.count(b"\n", 0, match.start()))
        return b'"' + loose.replace(b'"', b'""') + b'"'

    return cell.sub(mend, text)
