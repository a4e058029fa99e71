"""From a name, a folder or a pattern to the files that it stands for."""

import glob
import hashlib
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
    **dict.fromkeys((".sas7bdat", ".xpt", ".dta", ".sav", ".zsav", ".por"), "statistics"),
}


_SAMPLED = 1 << 18  # bytes
_VERSIONED = {
    "a Delta": ("_delta_log", "polars.scan_delta(path), or "),
    "an Iceberg": ("metadata/*.metadata.json", "polars.scan_iceberg(path), or "),
    "a Hudi": (".hoodie", ""),
}


def is_path(data: Any) -> bool:
    """Whether `data` is one path, or a list of them."""
    items = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(item, str | os.PathLike) for item in items)


def suffix_of(path: PathLike) -> str:
    """The suffix that tells the format: `.csv` for `DATA.CSV.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def find_files(
    data: PathLike | Sequence[PathLike], skipped: list[Path] | None = None
) -> tuple[Path, ...]:
    """List the files, each once, in the order given and then by name.

    Those in a folder that are not named as tables are added to `skipped`.
    """
    given = [data] if isinstance(data, str | os.PathLike) else data
    skipped = [] if skipped is None else skipped
    try:
        paths = (Path(os.path.expanduser(each)) for each in given)  # noqa: PTH111
        files = [file for path in paths for file in _expand(path, skipped)]
        files = list({file.resolve(): file for file in files}.values())
        parquet = (file.absolute() for file in files if KINDS.get(suffix_of(file)) == "parquet")
        for folder in {folder for file in parquet for folder in file.parents}:
            _refuse_versioned(folder)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    _refuse_other_forms(files)
    return tuple(files)


def _refuse_versioned(folder: Path) -> None:
    """The files of a table that keeps its history also hold its deleted rows."""
    for kind, (marker, advice) in _VERSIONED.items():
        if any(folder.glob(marker)):
            raise InputError(
                f"{folder} is {kind} table, whose files also hold deleted rows. Pass it as a "
                f"frame: {advice}a Spark DataFrame."
            )


def _refuse_other_forms(files: Sequence[Path]) -> None:
    """A table saved twice, as CSV and as Parquet, must not be counted twice."""
    stems: dict[Path, Path] = {}
    for file in files:
        stem = file.with_name(file.name.lower().removesuffix(".gz").removesuffix(suffix_of(file)))
        if suffix_of(file) in KINDS and (first := stems.setdefault(stem, file)) != file:
            raise InputError(
                f"{first} and {file} look like one table in two forms, which would count everyone "
                "twice. Give one of them; or, if they differ, rename one."
            )


def _expand(path: Path, skipped: list[Path]) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        return _tables_in(path, skipped)
    if path.exists():
        raise InputError(f"{path} is a device. Save the table to a file, and give that.")
    if any(sign in str(path) for sign in "*?["):
        matches = [Path(each) for each in sorted(glob.glob(str(path), recursive=True))]  # noqa: PTH207
        files = [
            file
            for match in matches
            if not _is_bookkeeping(match.name)
            for file in (_walk(match, skipped) if match.is_dir() else [match])
        ]
        if not files:
            raise InputError(f"No file matches {path}. Check the pattern.")
        return files
    beside = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
    raise InputError(
        f"There is no file {path}.{suggestion(path.name, beside) or ' Check the path.'}"
    )


def _tables_in(folder: Path, skipped: list[Path]) -> list[Path]:
    files = _walk(folder, skipped)
    if not files:
        raise InputError(
            f"There is no table in {folder}. Give files ending in {listing(KINDS, len(KINDS))}."
        )
    suffixes = sorted({suffix_of(file) for file in files})
    if len(suffixes) > 1:
        raise InputError(
            f"The folder {folder} holds files of several kinds ({', '.join(suffixes)}). Choose "
            f"one with a pattern, such as {str(folder / f'*{suffixes[0]}')!r}."
        )
    return files


def _walk(folder: Path, skipped: list[Path]) -> list[Path]:
    _refuse_versioned(folder)
    files = []
    for path in sorted(folder.iterdir()):
        if _is_bookkeeping(path.name):
            continue
        if path.is_dir():
            files += _walk(path, skipped)
        else:
            (files if suffix_of(path) in KINDS else skipped).append(path)
    return files


def _is_bookkeeping(name: str) -> bool:
    """Hidden files, Excel's lock files, and Spark's markers such as `_SUCCESS`."""
    marker = name.startswith("_") and "=" not in name and suffix_of(name) not in KINDS
    return marker or name.startswith((".", "~$"))


def sampled_digest(path: Path) -> bytes:
    """A digest of a file's size and its two ends, which tells batches apart at any size."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_SAMPLED)
        file.seek(max(size - _SAMPLED, 0))
        return hashlib.sha256(str(size).encode() + start + file.read(_SAMPLED)).digest()
