"""An xlsx file as the zip of XML that it is, for what reading its cells does not tell."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Self
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from evenhand.errors import InputError
from evenhand.io.headers import folded

_MOST_SPARSE_CELLS = 5_000_000  # an empty cell takes as much memory as a full one
_HEAD_BYTES = 1 << 20
_LEAST_CELL_BYTES = 2  # a sheet with fewer bytes than this for each cell is nearly all empty
_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]+)([0-9]+)"[^>]*(?<!/)>')


def column_number(letters: bytes) -> int:
    """From 0 for A."""
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0) - 1


@dataclass(frozen=True)
class Package:
    """`parts` has the place in the zip of each sheet, and `visible` the sheets that show."""

    path: Path
    parts: Mapping[str, str]
    visible: tuple[str, ...]

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """None for a workbook of another format."""
        try:
            with ZipFile(path) as package:
                book = ElementTree.fromstring(package.read("xl/workbook.xml"))
                links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
        except BadZipFile, KeyError, ElementTree.ParseError:
            return None
        targets = {each.get("Id"): posixpath.join("/xl", each.get("Target", "")) for each in links}
        parts, visible = {}, []
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            parts[name := sheet.get("name", "")] = posixpath.normpath(targets.get(link, "")).lstrip(
                "/"
            )
            visible += [name] if sheet.get("state", "visible") == "visible" else []
        return cls(path, parts, tuple(visible))

    def refuse_sparse(self, chosen: str | None) -> None:
        """Refuse a sheet that one far cell makes enormous, before memory is taken for all of it."""
        names = (
            [name for name in self.parts if folded(name) == folded(chosen)]
            if chosen
            else self.visible
        )
        with ZipFile(self.path) as package:
            for name in (each for each in names if self.parts[each] in package.namelist()):
                size = package.getinfo(self.parts[name]).file_size
                if not self._may_be_sparse(name, size):
                    continue
                cells = _CELL.findall(package.read(self.parts[name]))
                width = max(map(column_number, {letters for letters, _ in cells}), default=0) + 1
                height = max((int(row) for _, row in cells), default=0)
                if width * height > max(_MOST_SPARSE_CELLS, size / _LEAST_CELL_BYTES):
                    far = max(cells, key=lambda cell: (column_number(cell[0]) + 1) * int(cell[1]))
                    raise InputError(
                        f"The sheet {name!r} of {self.path} spans {height:,} rows and {width:,} "
                        "columns, "
                        "nearly all empty, because of a stray cell such as "
                        f"{b''.join(far).decode()}. "
                        "Clear it, or copy the table to a new workbook."
                    )

    def hidden_columns(self, sheet: str) -> set[int]:
        hidden: set[int] = set()
        for tag in re.findall(rb"<(?:\w+:)?col\b[^>]*>", self._head(sheet)):
            given = dict(re.findall(rb'(\w+)="([^"]*)"', tag))
            if given.get(b"hidden") in (b"1", b"true"):
                hidden.update(range(int(given[b"min"]) - 1, int(given[b"max"])))
        return hidden

    def _may_be_sparse(self, sheet: str, size: int) -> bool:
        """Go by the extent that the sheet declares, if it does."""
        declared = re.search(rb'dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)"', self._head(sheet))
        return (
            not declared
            or (column_number(declared[1]) + 1) * int(declared[2]) > size / _LEAST_CELL_BYTES
        )

    def _head(self, sheet: str) -> bytes:
        with ZipFile(self.path) as package, package.open(self.parts[sheet]) as part:
            return part.read(_HEAD_BYTES)
