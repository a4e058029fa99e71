"""The rows that a policy for several classes is fitted on, in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np

from evenhand.balance import NO_OUTCOME
from evenhand.counting.chances import named_chances, observe_chances
from evenhand.counting.labels import is_missing
from evenhand.counting.observations import MISSING_LEVEL, Observations
from evenhand.errors import InputError
from evenhand.groups.encoding import UNKNOWN, Encoded, cross
from evenhand.groups.grouping import Group, unknown_group
from evenhand.groups.values import spelling, value_key
from evenhand.io.validation import RowCheck
from evenhand.messages import listing
from evenhand.stats.arrays import Floats, Ints, totals

MOST_CLASS_GROUPS = 100
MOST_CELLS = 50_000_000  # rows times classes

_NOT_TAKEN = (
    "decision",
    "threshold",
    "reverse",
    "positive",
    "selected",
    "adverse",
    "selected_count",
)


@dataclass(frozen=True)
class ClassRows:
    """`probabilities` is shaped (classes, rows). With no outcomes, `outcome` is None."""

    observed: Observations
    classes: Mapping[str | int, str]
    groups: Sequence[Group]
    group: Ints
    probabilities: Floats
    outcome: Ints | None
    people: Floats
    weight: Floats
    persons: Ints | None

    @classmethod
    def of(cls, data: Any, options: Mapping[str, Any]) -> Self:
        if unused := [name for name in _NOT_TAKEN if options.get(name) is not None]:
            raise InputError(
                f"`{unused[0]}` is for yes or no, and not for several classes. Leave it out."
            )
        named = named_chances("score", options["score"], "classes")
        observed, columns = observe_chances(
            data, {**options, "score": None}, named, needs_model=False
        )
        roles = observed.roles
        names = [each if type(each) is int else spelling(each) for each in named]
        if observed.rows * len(names) > MOST_CELLS:
            raise InputError(
                f"With {len(names)} classes, a repair takes up to {MOST_CELLS // len(names):,} "
                "rows, since it works in memory. Give a sample."
            )
        wanted = {"outcome": _outcomes(observed, names)} if roles.label else {}
        splits = {name: observed.split(name, MOST_CLASS_GROUPS) for name in roles.groups}
        wanted |= {f"group{at}": each.code for at, each in enumerate(splits.values())}
        wanted |= {f"score{at}": nw.col(each) for at, each in enumerate(columns)}
        wanted |= {"cluster": nw.col(roles.cluster)} if roles.cluster else {}
        rows = observed.source.collect(
            observed.frame.select(**wanted, people=observed.people, weight=observed.weight)
        )
        encoded = {
            name: Encoded(each.names, rows[f"group{at}"].to_numpy().astype(np.int64))
            for at, (name, each) in enumerate(splits.items())
        }
        groups, group = cross(
            encoded, "Name fewer `groups`, or combine values with `merge`.", MOST_CLASS_GROUPS
        )
        if (unknown := group == UNKNOWN).any():
            group[unknown] = len(groups)
            groups.append(unknown_group(groups, len(splits)))
        return cls(
            observed,
            dict(zip(names, columns, strict=True)),
            groups,
            group,
            np.array([rows[f"score{at}"].to_numpy() for at in range(len(columns))]),
            rows["outcome"].to_numpy().astype(np.int64) if roles.label else None,
            rows["people"].to_numpy(),
            rows["weight"].to_numpy(),
            rows["cluster"].rank("dense").to_numpy().astype(np.int64) if roles.cluster else None,
        )

    @property
    def group_people(self) -> Floats:
        return totals(self.group, self.people, len(self.groups))


def _outcomes(observed: Observations, classes: Sequence[str | int]) -> nw.Expr:
    label = str(observed.roles.label)
    places = {value_key(each): at for at, each in enumerate(classes)}
    coded = observed.category(label, 1000)
    if stray := [
        each
        for each in coded.names
        if value_key(each) not in places and each != MISSING_LEVEL and not is_missing(each, ())
    ]:
        raise InputError(
            f"Column {label!r} has {listing(stray)}, and `score` has the classes "
            f"{listing(classes)}. Give a probability for every class, under the outcome's own name."
        )
    own = [places.get(value_key(each), UNKNOWN) for each in coded.names]
    code = coded.code.replace_strict(
        list(range(len(own))), own, default=UNKNOWN, return_dtype=nw.Int32
    )
    if observed.roles.drop_unlabelled:
        observed.leave_out(code == UNKNOWN, NO_OUTCOME)
    observed.require(
        RowCheck(
            label,
            code == UNKNOWN,
            "missing",
            "If the rest can stand for those rows, pass `drop_unlabelled`.",
        )
    )
    return code
