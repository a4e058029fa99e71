"""What a reader must be told about how the rows were read, and who was left out."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from evenhand.counting.attributes import Attribute
from evenhand.counting.cells import Cells
from evenhand.groups.grouping import UNKNOWN_VALUES
from evenhand.messages import Message, listing, message, quantity, rows_are


def reading_notes(cells: Cells, rows_read: float) -> Iterator[Message]:
    roles, dropped = cells.roles, round(rows_read - cells.people.sum())
    if dropped and (roles.drop_missing or roles.drop_unlabelled):
        what = "value or outcome" if roles.drop_unlabelled else "value"
        what += ", or a weight of 0" if roles.weight else ""
        text = f"{rows_are(dropped)} left out for a missing {what}, as asked."
        yield message("dropped", text, rows=dropped)
    if cells.decision is not None and not cells.decisions_vary:
        check = " Check the `threshold`." if roles.threshold else ""
        text = f"Everyone has the same decision, so its rates are bound to be equal.{check}"
        yield message("one_decision", text)
    if roles.cluster:
        text = f"Counts and shortfalls are of rows. Intervals allow for {roles.cluster!r}."
        yield message("clustered", text, column=roles.cluster)
    if roles.bins and roles.unknown != UNKNOWN_VALUES:
        text = f"`unknown` does not apply to {listing(roles.bins)}, where every number is in a bin."
        yield message("unknown_in_bins", text, columns=list(roles.bins))
    for key, column in (("label", roles.label), ("decision", roles.decision)):
        if len(others := cells.names.get(f"{key}_no", ())) > 1:
            text = f"In {column!r}, these all count as negative: {listing(others)}."
            yield message("several_negatives", text, column=column, values=others)
    for key, column in roles.splits.items():
        for names in _lookalikes(cells.names[key]):
            text = f"In {column!r}, {listing(names)} are kept apart. If they are one, use `merge`."
            yield message("similar_names", text, column=column, groups=names)
    if unlabelled := cells.people[cells.unlabelled].sum():
        text = (
            f"{rows_are(unlabelled)} without an outcome. They count for independence; the "
            "intervals of other rates allow their outcomes to fall either way."
        )
        yield message("unlabelled", text, rows=unlabelled)


def left_out_notes(attribute: Attribute, of: str = "the gaps") -> Iterator[Message]:
    statuses, name = attribute.statuses, attribute.name
    if statuses[-1] == "unknown":
        text = f"{rows_are(attribute.people[-1])} of unknown {name}, and left out of {of}."
        yield message("unknown_group", text, attribute=name, rows=attribute.people[-1])
    if small := [at for at, status in enumerate(statuses) if status == "small"]:
        groups, rows = [attribute.names[at] for at in small], attribute.people[small].sum()
        text = f"Too small, and left out of {of} by {name}, as asked: "
        text += f"{listing(groups)} ({quantity(rows, 'row')})."
        yield message("small_groups", text, attribute=name, groups=groups, rows=rows)


def _lookalikes(names: Sequence[str]) -> list[list[str]]:
    alike = defaultdict(list)
    for name in names:
        bare = unicodedata.normalize("NFKC", name).lower().rstrip(".,;:*")
        alike[bare.replace("-", " ").replace("_", " ")].append(name)
    return [each for each in alike.values() if len(each) > 1]
