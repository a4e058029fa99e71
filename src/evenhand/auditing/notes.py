"""What a reader must be told about how the rows were read, and who was left out."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from evenhand.data.attributes import Attribute
from evenhand.data.cells import Cells
from evenhand.data.grouping import UNKNOWN_VALUES
from evenhand.errors import listing


def rows_are(count: float) -> str:
    return "1 row is" if round(count) == 1 else f"{count:,.0f} rows are"


def reading_notes(cells: Cells, rows_read: float) -> Iterator[str]:
    roles = cells.roles
    if (roles.drop_missing or roles.drop_unlabelled) and (
        dropped := round(rows_read - cells.people.sum())
    ):
        what = "value or outcome" if roles.drop_unlabelled else "value"
        yield f"{rows_are(dropped)} left out for a missing {what}, as asked."
    if cells.decision is not None and not np.ptp(cells.decision):
        check = " Check the `threshold`." if roles.threshold else ""
        yield f"Everyone has the same decision, so its rates are bound to be equal.{check}"
    if roles.cluster:
        yield f"Counts and shortfalls are of rows. Intervals allow for {roles.cluster!r}."
    if roles.bins and roles.unknown != UNKNOWN_VALUES:
        yield f"`unknown` does not apply to {listing(roles.bins)}, where every number is in a bin."
    for key in ("label", "decision"):
        if len(others := cells.names.get(f"{key}_no", ())) > 1:
            yield f"In {getattr(roles, key)!r}, these all count as negative: {listing(others)}."
    for key, column in roles.splits.items():
        alike = defaultdict(list)
        for name in cells.names[key]:
            plain = unicodedata.normalize("NFKC", name).lower().rstrip(".,;:*")
            alike[plain.replace("-", " ").replace("_", " ")].append(name)
        for names in (names for names in alike.values() if len(names) > 1):
            yield f"In {column!r}, {listing(names)} are kept apart. If they are one, use `merge`."
    if unlabelled := cells.people[cells.unlabelled].sum():
        yield (
            f"{rows_are(unlabelled)} without an outcome. They count for independence; the "
            "intervals of other rates allow their outcomes to fall either way."
        )


def left_out_notes(attribute: Attribute, of: str = "the gaps") -> Iterator[str]:
    statuses = attribute.statuses
    if statuses[-1] == "unknown":
        yield f"{rows_are(attribute.people[-1])} of unknown {attribute.name}, and left out of {of}."
    if small := [at for at, status in enumerate(statuses) if status == "small"]:
        yield (
            f"Too small, and left out of {of} by {attribute.name}, as asked: "
            f"{listing(attribute.groups[at].name for at in small)} "
            f"({attribute.people[small].sum():,.0f} rows)."
        )


def favourable_decision(cells: Cells) -> str:
    """The decision that is good for the person, in the user's terms."""
    roles = cells.roles
    side = "negative" if roles.adverse else "positive"
    if roles.threshold:
        sides = ("at or above", "below", "at or below", "above")
        where = sides[2 * roles.reverse + roles.adverse]
        return f"a {side} decision ({roles.score} {where} {roles.threshold[0]:.15g})"
    values = cells.names.get("decision_no" if roles.adverse else "decision_yes")
    if roles.decision and values:
        return f"a {side} decision ({roles.decision} is {listing(values, 4)})"
    return f"a {side} decision"
