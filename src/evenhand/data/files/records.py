"""Where the rows of delimited text end, and how many cells each has.

Polars pads a short row, and skips the end of a long one when only some columns are read. Either
moves cells under the wrong heading, so every row is measured here.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from evenhand.data.files import bits
from evenhand.data.files.bits import Bits, Positions
from evenhand.errors import InputError

LF, CR, QUOTE = b'\n\r"'
LONGEST_ROW = 16 << 20


class _UnendedRowError(Exception):
    """Holds the number of lines before the row, in the text at hand."""


@dataclass(frozen=True)
class Records:
    """Rows of text. From `split_records`, each has standard quoting and ends in a line feed."""

    text: bytes
    delimiter: str
    first_line: int = 1
    is_last: bool = False

    @cached_property
    def codes(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.text, np.uint8)

    @cached_property
    def height(self) -> int:
        return bits.count(self._feeds & self._unquoted)

    @property
    def cell_count(self) -> int:
        return bits.count(self._delimiters & self._unquoted) + self.height

    @cached_property
    def ends(self) -> Positions:
        """The position of the line feed that ends each row."""
        return bits.positions(self._feeds & self._unquoted)

    @cached_property
    def starts(self) -> Positions:
        return np.append(0, self.ends + 1)[:-1]

    @cached_property
    def widths(self) -> Positions:
        """The number of cells in each row."""
        before = bits.count_before(self._delimiters & self._unquoted, self.ends)
        return np.diff(before, prepend=0) + 1

    @cached_property
    def lines(self) -> Positions:
        """The line of the file that each row starts on."""
        if self.next_line == self.first_line + self.height:
            return np.arange(self.first_line, self.next_line)
        return bits.count_before(self._feeds, self.starts) + self.first_line

    @cached_property
    def next_line(self) -> int:
        return self.first_line + bits.count(self._feeds)

    def with_suffixes(self, suffixes: bytes, lengths: Positions) -> bytes:
        """The text with the next `lengths[i]` bytes of `suffixes` put at the end of row i."""
        cuts = self.ends - (self.codes[self.ends - 1] == CR)
        runs = np.empty(2 * len(cuts) + 1, np.int64)
        runs[::2], runs[1::2] = np.diff(cuts, prepend=0, append=len(self.text)), lengths
        is_new = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
        merged = np.empty(len(is_new), np.uint8)
        merged[is_new], merged[~is_new] = np.frombuffer(suffixes, np.uint8), self.codes
        return merged.tobytes()

    def standardised(self) -> tuple["Records", bytes]:
        """The complete rows in standard form, and a last row whose quotation is still open."""
        rows = self if self._is_well_quoted() else replace(self, text=self._mend_quotes())
        lone = bits.after(rows._returns & rows._unquoted) & ~rows._feeds
        if lone.any():
            codes = rows.codes.copy()
            codes[bits.positions(lone) - 1] = LF
            rows = replace(rows, text=codes.tobytes())
        if bits.count(rows._quotes) % 2 == 0:
            return rows, b""
        cut = rows.ends[-1] + 1 if len(rows.ends) else 0
        return replace(rows, text=rows.text[:cut]), rows.text[cut:]

    @cached_property
    def _feeds(self) -> Bits:
        return bits.where_equal(self.text, LF)

    @cached_property
    def _returns(self) -> Bits:
        return bits.where_equal(self.text, CR)

    @cached_property
    def _delimiters(self) -> Bits:
        return bits.where_equal(self.text, ord(self.delimiter))

    @cached_property
    def _quotes(self) -> Bits:
        return bits.where_equal(self.text, QUOTE)

    @cached_property
    def _unquoted(self) -> Bits:
        return ~(bits.between(self._quotes) if self._quotes.any() else self._quotes)

    def _is_well_quoted(self) -> bool:
        """Whether quotation marks open only at the start of a cell, and close only at its end."""
        if not self._quotes.any():
            return True
        edges = self._delimiters | self._feeds | self._returns | self._quotes
        opening, closing = self._quotes & ~self._unquoted, self._quotes & self._unquoted
        return not (opening & bits.after(~edges) | bits.after(closing) & ~edges).any()

    def _mend_quotes(self) -> bytes:
        """Drop spaces around a quoted cell, and quote a cell such as `5'11"` that holds a mark."""
        edge = re.escape(self.delimiter.encode()) + rb"\r\n"
        quoted_cell = rb' *+("(?:[^"]++|"")*+(?:" *+(?=[%b])|\Z))' % edge
        loose_cell = rb'([^%b"]*+"[^%b]*+)' % (edge, edge)

        def mend(match: re.Match[bytes]) -> bytes:
            quoted, loose = match.groups()
            if quoted:
                return quoted.rstrip(b" ")
            if loose.startswith(b'"') and loose.count(b'"') == 1:
                raise _UnendedRowError(self.text.count(b"\n", 0, match.start()))
            return b'"' + loose.replace(b'"', b'""') + b'"'

        return re.sub(rb"(?<![^%b])(?:%b|%b)" % (edge, quoted_cell, loose_cell), mend, self.text)


def split_records(
    chunks: Iterable[bytes], delimiter: str, line: int, title: str
) -> Iterator[Records]:
    """Cut text between rows. The last piece is never small, so that it holds the whole footer."""
    ready: list[Records] = []
    rest = b""
    for chunk in chain(chunks, [b""]):
        text = rest + chunk
        if not chunk and text and not text.endswith(b"\n"):
            text += b"\n"
        # A carriage return at the very end may be the first half of a line end.
        cut = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
        try:
            rows, rest = Records(text[:cut], delimiter, line).standardised()
            rest, line = rest + text[cut:], rows.next_line
            if len(rest) > (LONGEST_ROW if chunk else 0):
                raise _UnendedRowError(0)
        except _UnendedRowError as error:
            raise InputError(
                f"Line {line + error.args[0]:,} of {title} opens a quotation mark and does not "
                f"close it, or is over {LONGEST_ROW >> 20} MB long. Close the mark, or remove it."
            ) from None
        ready += [rows] if rows.text else []
        if len(ready) > 2:
            yield ready.pop(0)
    text = b"".join(each.text for each in ready)
    yield Records(text, delimiter, ready[0].first_line if ready else line, is_last=True)
