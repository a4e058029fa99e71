"""Phrases and tables that several summaries share."""

from collections.abc import Iterable, Sequence

import polars as pl

from evenhand.data.origin import Origin
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table

MOST_GROUPS_SHOWN = 20
NOTES = Heading("Notes")

SHORT = {
    "selection_rate": "selected",
    "base_rate": "base rate",
    "tpr": "TPR",
    "fpr": "FPR",
    "fnr": "FNR",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "accuracy",
    "outcome_rate": "outcome",
}

GROUP_RULES_AND_THE_LAW = (
    "Cut-offs by group are unlawful in some settings: see docs/group-blind.md."
)


def words(name: str) -> str:
    return name.replace("_", " ")


def spoken(items: Iterable[str], most: int = 6) -> str:
    """Join items as a sentence would: "a, b and c"."""
    said = list(items)
    if len(said) > most:
        said[most - 1 :] = [f"{len(said) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(said[:-1]), *said[-1:]]))


def level(confidence: float) -> str:
    return f"{confidence * 100:.4g}%"


def largest_groups(groups: pl.DataFrame, most: int | None = MOST_GROUPS_SHOWN) -> list[str]:
    """The names of the largest groups, in the table's own order."""
    kept = groups.with_row_index().sort("people", descending=True, maintain_order=True)
    return kept.head(most or len(groups)).sort("index")["group"].to_list()


def with_rest_noted(table: Table, shown: int, total: int, what: str = "groups") -> list[Block]:
    """A table, and a line that says how many it leaves out."""
    if shown == total:
        return [table]
    return [table, Paragraph(f"{total - shown:,} more {what} are in the result's tables and JSON.")]


def notes_section(notes: Sequence[str], origin: Origin) -> list[Block]:
    every = [*origin.notes, *notes]
    return [NOTES, Bullets(every)] if every else []
