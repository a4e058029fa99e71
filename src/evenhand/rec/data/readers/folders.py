"""Telling which kind of log a folder holds."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhand.errors import InputError
from evenhand.io.paths import PathLike
from evenhand.messages import listing
from evenhand.provenance import Origin
from evenhand.rec.data.assembly import assemble
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.readers.ebnerd import BEHAVIOURS, ebnerd_files, read_ebnerd
from evenhand.rec.data.readers.mind import read_mind
from evenhand.rec.data.readers.movielens import read_1m, read_100k
from evenhand.rec.data.readers.roles import Columns, TableReader
from evenhand.rec.data.readers.tables import read_plain

PUBLISHED = {
    "behaviors.tsv": read_mind,
    "ratings.dat": read_1m,
    "u.data": read_100k,
    BEHAVIOURS: read_ebnerd,
}
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx")

_TABLES = ("interactions", "items", "users", "item_vectors")
_PUBLISHED_FILES = (*PUBLISHED, "news.tsv", "movies.dat", "users.dat", "u.item", "u.user")


def read_log(
    folder: PathLike,
    *,
    item_vectors: Any = None,
    columns: Columns | None = None,
    skip_unknown_items: bool = False,
) -> ClickLog:
    """Read a folder of MIND, of EB-NeRD, of MovieLens 100K or 1M, or of plain tables.

    Plain tables are named interactions and, optionally, items and users. A users table may also be
    put beside MIND, which has no attributes of its own. `item_vectors` is a table of item and
    vector; one of that name in the folder is used unless another is given. An item that is clicked
    or shown but not described is an error, unless `skip_unknown_items` leaves it out and counts it.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> simulated_news(users=200).write("news")
        >>> len(rec.read_log("news").users)
        200
    """
    folder, columns = Path(folder), columns or Columns()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the click log.")
    interactions, items, users, vectors = (_table(folder, name) for name in _TABLES)
    published = [reader for name, reader in PUBLISHED.items() if (folder / name).exists()]
    if interactions and (items or not published):
        parts = read_plain(interactions, items, users, columns)
    elif published:
        parts = published[0](folder)
        if users:
            reader = TableReader(columns)
            parts = replace(parts, users=reader.users(users), notes=(*parts.notes, *reader.notes))
    elif (folder / "train" / BEHAVIOURS).exists():
        raise InputError(f"{folder} is a whole bundle of EB-NeRD. Give {folder / 'train'}.")
    else:
        raise InputError(
            f"{folder} holds no click log. It needs a table of interactions (as "
            f"{', '.join(TABLE_SUFFIXES)}), or one of {', '.join(PUBLISHED)}, as published. "
            f"It has: {listing(sorted(e.name for e in folder.iterdir())) or 'nothing'}."
        )
    log = assemble(parts, vectors if item_vectors is None else item_vectors, skip_unknown_items)
    options: dict[str, Any] = {role: name for role, name in vars(columns).items() if name != role}
    options |= {"skip_unknown_items": True} if skip_unknown_items else {}
    options |= {} if item_vectors is None else {"item_vectors": item_vectors}
    files = Origin.of([path for path in log_files(folder) if path.is_file()], ())
    return replace(log, folder=folder, origin=files.through("", options))


def as_log(log: ClickLog | PathLike) -> ClickLog:
    """Accept a log, or its folder."""
    if not isinstance(log, ClickLog | str | os.PathLike):
        raise InputError(
            f"Expected a click log or its folder, not a {type(log).__name__}. Make a log of tables "
            "with log_from_tables."
        )
    return log if isinstance(log, ClickLog) else read_log(log)


def log_files(folder: Path) -> list[Path]:
    """List the files that reading a folder may open, so that none is written over."""
    tables = [path for name in _TABLES for path in _candidates(folder, name)]
    bundled = ebnerd_files(folder) if (folder / BEHAVIOURS).exists() else []
    return [*tables, *(folder / name for name in _PUBLISHED_FILES), *bundled]


def _candidates(folder: Path, name: str) -> list[Path]:
    names = {f"{name}{suffix}{packed}" for suffix in TABLE_SUFFIXES for packed in ("", ".gz")}
    return sorted(path for path in folder.glob("*") if path.name.lower() in names)


def _table(folder: Path, name: str) -> Path | None:
    found = _candidates(folder, name)
    if len(found) > 1:
        raise InputError(
            f"{folder} has more than one {name} table: {listing(path.name for path in found)}. "
            "Keep one."
        )
    return found[0] if found else None
