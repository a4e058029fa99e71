"""What a reader of adjusted gaps must be told, as found in the data."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evenhand.counting.observations import MISSING_LEVEL, Coded, Observations
from evenhand.explaining.gaps import Gaps
from evenhand.messages import Message, listing, message, quantity, spoken
from evenhand.results import Row
from evenhand.stats.proxies import NEARLY_THE_GROUP

_THIN_OVERLAP = 0.8
_RARE = 5  # people at a level
_COLLINEAR = 50  # a variance inflation factor


def on_controls(rows: Observations, categories: Mapping[str, Coded]) -> Iterator[Message]:
    lacking: dict[str, float] = {
        name: each.missing for name, each in rows.numbers.items() if each.missing
    }
    lacking |= {
        name: each.people[each.names.index(MISSING_LEVEL)]
        for name, each in categories.items()
        if MISSING_LEVEL in each.names
    }
    if lacking:
        counts = spoken(f"{name!r} for {count:,.0f}" for name, count in lacking.items())
        text = (
            f"Controls are missing: {counts}. Those people are kept, and being missing is a level "
            "of the control."
        )
        yield message("missing_controls", text, columns=lacking)
    for name, each in categories.items():
        if (rare := each.people < _RARE).any():
            text = (
                f"{name!r} has {quantity(int(rare.sum()), 'level')} of under {_RARE} people. "
                "No level is merged; anyone who is alone at a level says nothing of the gap."
            )
            yield message("rare_levels", text, column=name, levels=int(rare.sum()))


def on_fit(gaps: Gaps) -> Iterator[Message]:
    if not len(gaps.measured):
        return
    linear, controls = gaps.linear, gaps.rows.design.controls
    if repeated := [
        name for name, terms in controls.items() if np.isin(terms, linear.redundant).any()
    ]:
        text = (
            f"{listing(repeated)} repeats, wholly or in part, controls named before it. The "
            "adjusted gap is not affected, and their shared part goes to the earlier ones."
        )
        yield message("redundant_controls", text, columns=repeated)
    if constant := [
        name
        for name, terms in controls.items()
        if not np.isin(terms, [*linear.kept, *linear.redundant]).any()
    ]:
        yield message(
            "constant_controls",
            f"The same for everyone, and so of no effect: {listing(constant)}.",
            columns=constant,
        )
    inflated = [
        name
        for name, terms in controls.items()
        if len(terms) == 1 and linear.collinearity[terms[0]] > _COLLINEAR
    ]
    if len(inflated) > 1:
        text = (
            f"{listing(inflated)} nearly repeat each other. Trust the sum of their parts, and not "
            "each one."
        )
        yield message("collinear_controls", text, columns=inflated)
    if gaps.settled:
        text = (
            f"For {quantity(gaps.settled, 'person', 'people')}, the group or the controls settle "
            "the decision outright (separation). They have no bearing on odds ratios."
        )
        yield message("separation", text, people=gaps.settled)


def on_group(gap: Row, proxies: Sequence[Row]) -> Iterator[Message]:
    """What casts doubt on one group's gap. These also stand in the summary."""
    group = gap["group"]
    if near := [row for row in proxies if row["column"] and row["auc"] >= NEARLY_THE_GROUP]:
        named = spoken(f"{row['column']!r} (AUC {row['auc']:.2f})" for row in near)
        text = (
            f"{named} nearly is the group {group!r}, so adjusting for it explains the gap away. "
            "Leave it out, unless it is a lawful reason in itself."
        )
        yield message("proxy", text, group=group, columns=[row["column"] for row in near])
    if gap["reason"] is None and gap["overlap"] < _THIN_OVERLAP:
        text = (
            f"Only {gap['overlap']:.0%} of {group!r} has people like it in the reference group, "
            "by these controls. The adjusted gap says little of the rest."
        )
        yield message("thin_overlap", text, group=group, overlap=gap["overlap"])
