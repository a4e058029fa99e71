"""`write_tables`: any result's tables, for a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from evenhand.balance import balance_in_words, is_whole
from evenhand.errors import InputError
from evenhand.io.destinations import check_destination
from evenhand.io.paths import PathLike
from evenhand.io.writing.tables import write_folder, write_sheets, write_table
from evenhand.reporting.blocks import Bullets, Table
from evenhand.reporting.view import as_shown, check_is_result, notes_of, summarise, view_of
from evenhand.results import Result, blaming_the_file


def write_tables(result: Result, path: PathLike, *, show_small: bool = False) -> None:
    """Write every table of a result that has rows, and its notes. Text never becomes a formula.

    Args:
        result: anything that `write_report` takes.
        path: an .xlsx file, which gets the summary as it is printed, then a sheet for each table; a
            .csv file, in which they are stacked under a `table` column; or a folder, which gets a
            CSV file for each.
        show_small: give the figures of groups of fewer than 5 people, and not only their number.

    Examples:
        >>> import evenhand as eh
        >>> hiring = {"sex": ["men", "women"], "applied": [1390, 1181], "hired": [667, 555]}
        >>> columns = {"groups": "sex", "count": "applied", "selected_count": "hired"}
        >>> eh.write_tables(eh.audit(hiring, **columns), "hiring.xlsx")
    """
    check_is_result(result)
    check_tables_destination(path := Path(path), result.sources())
    with blaming_the_file(result):
        result = as_shown(result, show_small)
        tables, notes = dict(view_of(result).tables(result)), notes_of(result)
    if result.balance and is_whole(result.balance):
        notes.insert(0, balance_in_words(result.balance))
    if notes:
        tables["notes"] = pl.DataFrame({"note": list(map(str, notes))})
    if path.suffix.lower() == ".xlsx":
        write_sheets(
            tables if view_of(result).for_public else _summary(result, show_small) | tables, path
        )
    elif path.suffix.lower() == ".csv":
        named = (
            table.select(pl.lit(name).alias("table"), pl.all()) for name, table in tables.items()
        )
        write_table(pl.concat(named, how="diagonal_relaxed"), path)
    else:
        write_folder(tables, path, result.sources())


def _summary(result: Result, show_small: bool) -> dict[str, pl.DataFrame]:
    """The sentences and tables that a reader is shown, before those that a program reads."""
    said, tables = list[str](), dict[str, pl.DataFrame]()
    for block in summarise(result, show_small=show_small):
        if isinstance(block, Table):
            # A sheet's columns need names of their own, and these may be blank or repeat.
            headers = [
                each + " " * block.headers[:at].count(each) for at, each in enumerate(block.headers)
            ]
            cells = [list(map(str, row)) for row in block.rows]
            name = f"summary table {len(tables) + 1}"
            tables[name] = pl.DataFrame(cells, dict.fromkeys(headers, pl.String), orient="row")
            said.append(f"See the sheet '{name}'.")
        else:
            said += block.items if isinstance(block, Bullets) else [block.text]
    return {"summary": pl.DataFrame({"summary": list(map(str, said))}), **tables}


def check_tables_destination(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() in (".xlsx", ".csv"):
        check_destination(path, inputs)
        if path.is_file() and path.suffix.lower() == ".csv":
            with path.open("rb") as file:
                if file.read(len(b"table,")) not in (b"table,", b""):
                    raise InputError(
                        f"{path} holds other data, and is not written over. Choose another name."
                    )
    elif not (path.is_dir() or (not path.suffix and not path.exists() and path.parent.is_dir())):
        raise InputError(
            f"Cannot write tables to {path}. Name an .xlsx file, a .csv file or a folder."
        )
