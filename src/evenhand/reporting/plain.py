"""Rates and differences in words that need no statistics."""

from collections.abc import Mapping
from typing import Any

from evenhand.auditing.result import Audit
from evenhand.reporting.figures import figure
from evenhand.reporting.findings import rates_compared, surest_first
from evenhand.reporting.wording import level, spoken

POINTS = "A point is 0.01, or one in a hundred people."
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


def under_four_fifths(audit: Audit, attribute: str) -> list[str]:
    """Name the groups whose impact ratio is under four-fifths, the lowest first."""
    under = audit.impact.filter(attribute=attribute, under_four_fifths=True).sort("value")
    if under.is_empty():
        return []
    named = (f"{group} ({figure(ratio)})" for group, ratio in under.select("group", "value").rows())
    return [f"Impact ratios under four-fifths, against {under['highest'][0]}: {spoken(named, 8)}."]


def left_out(audit: Audit, attribute: str) -> list[str]:
    """Name the groups that the auditor chose to leave out, and any finding that this changes."""
    small = audit.groups.filter(attribute=attribute, status="small")["group"]
    if small.is_empty():
        return []
    changed = f"Leaving those out changes a finding by {attribute}. "
    said = [note for note in audit.notes if note.startswith(changed)]
    return [
        " ".join([f"Left out as too small, at the auditor's choice: {spoken(small, 4)}.", *said])
    ]


def finding(audit: Audit, attribute: str, criterion: str) -> str:
    """Which groups differ, by how much, and how sure that is.

    It speaks of the reference group where that shows the verdict, since the groups at the ends of
    a gap are often the smallest.
    """
    own = {"attribute": attribute, "criterion": criterion}
    verdict, reason = audit.verdicts.filter(**own).select("verdict", "reason").row(0)
    against = surest_first(audit.comparisons.filter(**own, differs=True, verdict=verdict))
    gaps = audit.gaps.filter(**own, differs=True).drop_nulls("high").sort("low", descending=True)
    named_reference = audit.subject == "decision" and len(against) > 0
    if verdict not in ("exceeds", "undecided") or not (named_reference or len(gaps)):
        return str(reason)
    if named_reference:
        row = against.row(0, named=True)
    else:
        row = gaps.row(0, named=True)
        row |= {"group": row["highest"], "reference": row["lowest"]}
    least, most = sorted(100 * abs(row[end]) for end in ("low", "high"))
    said = [
        _rates(audit, row),
        f"The difference is {100 * abs(row['value']):.1f} points ({least:.1f} to {most:.1f}, with "
        f"{level(audit.confidence)} confidence).",
    ]
    if verdict == "undecided":
        said.append("That is more than chance explains, but the data cannot settle the verdict.")
    elif least <= 100 * audit.tolerance:
        said.append(reason)  # it is the impact ratio that fails
    elif named_reference and (others := against["group"].unique(maintain_order=True)[1:]).len():
        said.append(
            f"The difference from {row['reference']} is also too large for {spoken(others)}."
        )
    return " ".join(said)


def _rates(audit: Audit, row: Mapping[str, Any]) -> str:
    if audit.subject == "decision":
        return sentence(f"{RATE_MEANINGS[row['metric']]} is {rates_compared(audit, row)}")
    if row["metric"] not in RATE_MEANINGS:
        return (
            f"On average, {row['group']} and {row['reference']} differ in "
            "how often the outcome is positive at the same score."
        )
    return (
        f"Take the cut-off where groups differ most. {sentence(RATE_MEANINGS[row['metric']])[:-1]} "
        f"would be higher for {row['group']} than for {row['reference']}."
    )
