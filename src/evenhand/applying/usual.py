"""What a model's features were like when it was fitted, and whether a batch's are too."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated

import msgspec
import narwhals as nw

from evenhand.applying.scale import ENOUGH_ROWS, Scale
from evenhand.errors import InputError
from evenhand.groups.values import value_key
from evenhand.io.frames import as_text
from evenhand.io.sources import Source
from evenhand.io.validation import without_nan
from evenhand.messages import listing, message

_MOST_MORE = 0.5  # of a batch, that may be blank or unseen beyond the share that was


class Usual(msgspec.Struct, frozen=True, omit_defaults=True):
    """The `share` of fitted rows with a number on this `scale`, or one of these `values`."""

    share: Annotated[float, msgspec.Meta(ge=0, le=1)]
    values: tuple[str, ...] = ()
    scale: Scale | None = None


def count_marks(
    source: Source, marks: Mapping[str, Mapping[str, nw.Expr]], counts: Mapping[str, Counter[str]]
) -> int:
    """Add to `counts` how many rows have each column's marks. Return the number of rows."""
    keys = [(column, name) for column, own in marks.items() for name in own]
    sums = {
        f"sum{at}": marks[column][name].cast(nw.Int64).sum()
        for at, (column, name) in enumerate(keys)
    }
    rows, *found = source.collect(source.frame.select(rows=nw.len(), **sums)).row(0)
    for (column, name), count in zip(keys, found, strict=True):
        counts[column][name] += int(count or 0)
    return int(rows)


class FeatureCheck:
    """A model makes do with a few odd values. A column of them would decide everyone alike."""

    def __init__(self, usual: Mapping[str, Usual]) -> None:
        self.usual, self.counts = usual, {column: Counter[str]() for column in usual}

    def see(self, source: Source) -> None:
        marks = {}
        for column, usual in self.usual.items():
            if usual.values:
                cells = source.collect(
                    source.frame.select(cell=column).group_by("cell").agg(nw.len())
                )
                pairs = zip(map(value_key, as_text(cells["cell"])), cells["len"], strict=True)
                self.counts[column]["usual"] += sum(
                    rows for key, rows in pairs if key in usual.values
                )
                continue
            number = without_nan(column)
            marks[column] = {"usual": ~number.is_null()} | (
                usual.scale.marks(number) if usual.scale else {}
            )
        if marks:
            count_marks(source, marks, self.counts)

    def conclude(self, rows: int) -> None:
        for column, usual in self.usual.items():
            found = self.counts[column]["usual"]
            if rows >= ENOUGH_ROWS and found < (usual.share - _MOST_MORE) * rows:
                like = f"values such as {listing(usual.values, 4)}" if usual.values else "numbers"
                text = (
                    f"Column {column!r} is blank or new to the model in {rows - found:,} of "
                    f"{rows:,} rows, and it was fitted on {like}. Correct the column, or fit the "
                    "model again on rows like these."
                )
                raise InputError(message("unusual_feature", text, column=column))
            # One person's extreme value is no sign of another scale.
            if usual.scale and found >= ENOUGH_ROWS:
                usual.scale.check(column, found, self.counts[column], "value")
