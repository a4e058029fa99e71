"""New columns in a copy of an xlsx file, in which everything else stays byte for byte.

A library that loads and saves a workbook drops the saved values of its formulas, and whatever it
has no model of. So the new cells are put straight into the one sheet's XML.
"""

import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from xlsxwriter.utility import xl_col_to_name

from evenhand.errors import InputError
from evenhand.io.formats.xlsx_package import column_number
from evenhand.io.writing.excel import MOST_COLUMNS, cells_by_row

if TYPE_CHECKING:
    from evenhand.io.formats.excel import SheetReader
    from evenhand.io.writing.appending import Extended

_ROW = re.compile(rb"<(\w+:|)row\b([^>]*?)(?:/>|>(.*?)</\1row>)", re.DOTALL)
_EMPTY_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]+)[0-9]+"[^>]*(?:/>|></(?:\w+:)?c>)')
_FULL_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]+)[0-9]+"[^>]*(?<!/)>(?!</)')


def extend_workbook(table: SheetReader, extended: Iterable[Extended], path: Path) -> None:
    assert table.package
    added = cells_by_row(table, extended)
    with ZipFile(table.path) as source, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=3) as copy:
        for name in source.namelist():
            if name == table.package.parts[table.name]:
                copy.writestr(name, _with_cells(source.read(name), added, len(table.header)))
            else:
                with source.open(name) as part, copy.open(name, "w") as kept:
                    shutil.copyfileobj(part, kept)


def _with_cells(sheet: bytes, added: Mapping[int, Sequence[Any]], width: int) -> bytes:
    first = max([width, *(column_number(each) + 1 for each in set(_FULL_CELL.findall(sheet)))])
    letters = [xl_col_to_name(first + at) for at in range(len(next(iter(added.values()))))]
    if first + len(letters) > MOST_COLUMNS:
        raise InputError("The sheet has no room for more columns. Write it as .csv or .parquet.")
    number = 0

    def extended(row: re.Match[bytes]) -> bytes:
        nonlocal number
        prefix, attributes, cells = row.groups(b"")
        stated = re.search(rb'\br="([0-9]+)"', attributes)
        number = int(stated[1]) if stated else number + 1
        if number not in added:
            return row[0]
        # Cells have to be in order, so any to the right that hold only a style give way.
        cells = _EMPTY_CELL.sub(
            lambda cell: cell[0] if column_number(cell[1]) < first else b"", cells
        )
        places = (f"{letter}{number}" for letter in letters)
        new = "".join(
            _cell(prefix.decode(), *each) for each in zip(places, added[number], strict=True)
        )
        attributes = re.sub(rb'\sspans="[^"]*"', b"", attributes)
        return b"<%srow%s>%s%s</%srow>" % (prefix, attributes, cells, new.encode(), prefix)

    extent = rb'(dimension ref="[A-Z0-9]+:)([A-Z]+)'
    last = letters[-1].encode()
    sheet = re.sub(
        extent, lambda found: found[1] + max(found[2], last, key=column_number), sheet, count=1
    )
    return _ROW.sub(extended, sheet)


def _cell(prefix: str, place: str, value: Any) -> str:
    if isinstance(value, str):
        kind, body = "inlineStr", f"<{prefix}is><{prefix}t>{escape(value)}</{prefix}t></{prefix}is>"
    else:
        kind = "b" if isinstance(value, bool) else "n"
        body = f"<{prefix}v>{value + 0!r}</{prefix}v>"
    return f'<{prefix}c r="{place}" t="{kind}">{body}</{prefix}c>'
