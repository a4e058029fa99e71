"""What is kept out of files and reports, so that none shows one person."""

from collections.abc import Collection

import polars as pl
import polars.selectors as cs

from evenhand.messages import Message, message, quantity

FEWEST_SHOWN = 5  # a smaller group is given its head count, and nothing else
HEAD_COUNT = ("people", "withheld")

_FEW = pl.col("withheld").fill_null(pl.col("people") < FEWEST_SHOWN)  # 0.1.0 did not mark them


def blanked(table: pl.DataFrame, where: pl.Expr, keep: Collection[str] = ()) -> pl.DataFrame:
    """Make some rows' figures, flags and verdicts null. The columns in `keep` stay."""
    figures = cs.numeric() | cs.boolean() | cs.by_name("verdict", "trend", require_all=False)
    names = [name for name in table.select(figures).columns if name not in keep]
    return table.with_columns(pl.when(~where.fill_null(False)).then(pl.col(names)).name.keep())


def withheld_rows(groups: pl.DataFrame) -> pl.Expr:
    """Whether a row's `group` is one that has too few people, by a rule's table of groups."""
    return pl.col("group").is_in(groups.filter(_FEW)["group"].implode())


def withholding_note(groups: pl.DataFrame) -> list[Message]:
    """Say that figures are withheld, if any group has too few people."""
    if not (few := len(groups.filter(_FEW))):
        return []
    text = (
        f"Figures are withheld for {quantity(few, 'group')} of under {FEWEST_SHOWN} people; see "
        "`show_small`."
    )
    return [message("withheld", text, groups=few)]
