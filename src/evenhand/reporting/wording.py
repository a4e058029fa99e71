"""Phrases and tables that several summaries share."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from evenhand.formatting import level
from evenhand.groups.grouping import joined
from evenhand.messages import as_message, spoken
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
    "Cut-offs by group are unlawful in some settings: `evenhand alternatives` looks for a model "
    "that needs none."
)


def words(name: str) -> str:
    return name.replace("_", " ")


def largest_groups(groups: pl.DataFrame, most: int = MOST_GROUPS_SHOWN) -> list[str]:
    """The names of the largest groups, in the table's own order."""
    kept = groups.with_row_index().sort("people", descending=True, maintain_order=True)
    return kept.head(most).sort("index")["group"].to_list()


def with_rest_noted(table: Table, shown: int, total: int, what: str = "groups") -> list[Block]:
    """A table, and a line that says how many it leaves out."""
    if shown == total:
        return [table]
    return [table, Paragraph(f"{total - shown:,} more {what} are in the result's tables and JSON.")]


def rate_meaning(
    metric: str, decided: str = "given a positive decision", turned: bool = False
) -> str:
    """What a rate, or one less it, is a share of."""
    given = f"not {decided}" if turned else decided
    yes, no = ("negative", "positive") if turned else ("positive", "negative")
    return {
        "selection_rate": f"the share of people {given}",
        "tpr": f"among people whose outcome was positive, the share {given}",
        "fpr": f"among people whose outcome was negative, the share {given}",
        "ppv": f"among people {decided}, the share whose outcome was {yes}",
        "npv": f"among people not {decided}, the share whose outcome was {no}",
        "base_rate": f"the share of people whose outcome was {yes}",
        "accuracy": f"the share of decisions that {'missed' if turned else 'matched'} the outcome",
    }[metric]


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def among_shown(shown: int, total: int) -> str:
    return "" if shown >= total else f"{shown} of the {total:,} groups are drawn."


ROC_KEY = (
    "Each line shows what a group's error rates would be at every cut-off; nearer the top left is "
    "better. Every compared group can reach any point of the shaded region, so equal error rates "
    "have to lie there."
)


def criteria_in_words(criteria: Mapping[str, float | None]) -> str:
    return spoken(
        words(name) + ("" if gap is None else f" within {gap:g}") for name, gap in criteria.items()
    )


def repaired_for(policy: Any, aim: str, bound: str) -> str:
    """What a policy of any kind vouches for."""
    how = {
        "promise": "as a promise",
        "best_effort": "as well as these data allow",
        "textbook": "on these rows only (the textbook solution)",
    }[policy.mode]
    if any(as_message(note).kind == "tolerance_missed" for note in policy.notes):
        how = "by force, which misses that"
    return (
        f"Repaired for {aim} by {joined(policy.rule.grouping.columns)}, {how}: on new people "
        f"{bound}, with {level(policy.confidence)} confidence."
    )
