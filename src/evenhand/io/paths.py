"""From a name, a folder or a pattern to the files that it stands for."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evenhand.errors import InputError
from evenhand.messages import listing, suggestion

PathLike = str | os.PathLike[str]

KINDS = {
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".feather"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
}


def is_path(data: Any) -> bool:
    """Whether `data` is one path, or a list of them."""
    items = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(item, str | os.PathLike) for item in items)


def suffix_of(path: PathLike) -> str:
    """The suffix that tells the format: `.csv` for `DATA.CSV.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def find_files(data: PathLike | Sequence[PathLike]) -> tuple[Path, ...]:
    """List the files, each once, in the order given and then by name."""
    given = [data] if isinstance(data, str | os.PathLike) else data
    try:
        files = [file for each in given for file in _expand(Path(os.path.expanduser(each)))]  # noqa: PTH111
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return tuple({file.resolve(): file for file in files}.values())


def _expand(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        return _tables_in(path)
    if path.exists():
        raise InputError(f"{path} is a pipe or a device. Save the table to a file, and give that.")
    if any(sign in str(path) for sign in "*?["):
        matches = [Path(each) for each in sorted(glob.glob(str(path), recursive=True))]  # noqa: PTH207
        files = [
            file
            for match in matches
            if not _is_bookkeeping(match.name)
            for file in (_walk(match) if match.is_dir() else [match])
        ]
        if not files:
            raise InputError(f"No file matches {path}. Check the pattern.")
        return files
    beside = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
    raise InputError(
        f"There is no file {path}.{suggestion(path.name, beside) or ' Check the path.'}"
    )


def _tables_in(folder: Path) -> list[Path]:
    files = _walk(folder)
    if not files:
        raise InputError(
            f"There is no table in {folder}. Give files ending in {listing(KINDS, 11)}."
        )
    # A table saved twice, as CSV and as Parquet, must not be counted twice.
    suffixes = sorted({suffix_of(file) for file in files})
    if len(suffixes) > 1:
        raise InputError(
            f"The folder {folder} holds files of several kinds ({', '.join(suffixes)}). Choose "
            f"one with a pattern, such as {str(folder / f'*{suffixes[0]}')!r}."
        )
    return files


def _walk(folder: Path) -> list[Path]:
    if (folder / "_delta_log").is_dir():
        raise InputError(
            f"{folder} is a Delta table, whose files also hold deleted rows. Pass it as a frame: "
            "polars.scan_delta(path), or a Spark DataFrame."
        )
    files = []
    for path in sorted(folder.iterdir()):
        if _is_bookkeeping(path.name):
            continue
        if path.is_dir():
            files += _walk(path)
        elif suffix_of(path) in KINDS:
            files.append(path)
    return files


def _is_bookkeeping(name: str) -> bool:
    """Hidden files, Excel's lock files, and Spark's markers such as `_SUCCESS`."""
    marker = name.startswith("_") and "=" not in name and suffix_of(name) not in KINDS
    return marker or name.startswith((".", "~$"))
