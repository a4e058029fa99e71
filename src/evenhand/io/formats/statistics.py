"""The files of SAS, Stata and SPSS, which are read into memory."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from evenhand.errors import InputError, needs_extra
from evenhand.io.formats.reader import Wanted
from evenhand.io.headers import folded
from evenhand.io.paths import suffix_of
from evenhand.io.reading import Reading

_READERS = {
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
    ".dta": "dta",
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
}


def read_statistics_file(path: Path, wanted: Wanted, reading: Reading) -> pl.DataFrame:
    """Every column. Codes take their labels, apart from amounts and from outcomes coded 0 and 1."""
    with needs_extra("statfiles"):
        import pyreadstat

    read = getattr(pyreadstat, f"read_{_READERS[suffix_of(path)]}")
    named = {"encoding": reading.encoding} if reading.codec() and suffix_of(path) != ".por" else {}
    try:
        rows, about = read(str(path), output_format="polars", **named)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {path}: {error}. Name its `encoding`, or export it again."
        ) from error
    numbers, answers = set(map(folded, wanted.numbers)), set(map(folded, wanted.labels))
    labelled = []
    for name, labels in about.variable_value_labels.items():
        is_yes_or_no = folded(name) in answers and set(rows[name].drop_nulls().unique()) <= {0, 1}
        if not (folded(name) in numbers or is_yes_or_no):
            labelled.append(_as_labels(rows[name], labels))
    return pl.DataFrame(rows.with_columns(labelled))


def _as_labels(codes: pl.Series, labels: Mapping[object, str]) -> pl.Series:
    """A code that has no label stands for itself."""
    present = codes.drop_nulls().unique().to_list()
    names = [labels.get(code, str(code).removesuffix(".0")) for code in present]
    return codes.replace_strict(present, names, default=None, return_dtype=pl.String)
