"""Phrases and tables that several summaries share."""

import polars as pl

from evenhand.reporting.blocks import Block, Paragraph, Table

MOST_GROUPS_SHOWN = 20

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


RATE_MEANINGS = {
    "selection_rate": "the share of people given a positive decision",
    "tpr": "among people whose outcome was positive, the share given a positive decision",
    "fpr": "among people whose outcome was negative, the share given a positive decision",
    "ppv": "among people given a positive decision, the share whose outcome was positive",
    "npv": "among people given a negative decision, the share whose outcome was negative",
    "base_rate": "the share of people whose outcome was positive",
    "accuracy": "the share of decisions that matched the outcome",
}


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def among_shown(shown: int, total: int) -> str:
    return "" if shown >= total else f"{shown} of the {total:,} groups are drawn."


OUTCOMES = {
    "exceeds": "not met",
    "within": "met",
    "undecided": "undecided",
    "undefined": "undefined",
}


ROC_KEY = (
    "Each line shows what a group's error rates would be at every cut-off; nearer the top left is "
    "better. Every compared group can reach any point of the shaded region, so equal error rates "
    "have to lie there."
)
