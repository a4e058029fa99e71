"""Probabilities against the people whose group is known."""

from collections.abc import Mapping

import narwhals as nw
import numpy as np

from evenhand.counting.observations import Observations
from evenhand.errors import InputError
from evenhand.groups.encoding import MOST_GROUPS, UNKNOWN
from evenhand.groups.values import value_key
from evenhand.messages import listing
from evenhand.regression.design import Design
from evenhand.regression.opening import open_rows
from evenhand.results import Row
from evenhand.stats.arrays import share
from evenhand.stats.intervals import critical
from evenhand.stats.least_squares import inverse

_FEWEST_KNOWN = 20  # in a group
_SLOPE_ROOM, _BIAS_ROOM = 0.1, 0.01  # a check fails only if it is surely past these


def checked_against(
    observed: Observations,
    column: str,
    chances: Mapping[str, nw.Expr],
    decided: nw.Expr,
    confidence: float,
) -> list[Row]:
    """Each group's slope of membership on its probability, and the bias of its selection rate."""
    known, count = observed.split(column, MOST_GROUPS), len(chances)
    places = {value_key(name): at for at, name in enumerate(chances)}
    if stray := [name for name in known.names if value_key(name) not in places]:
        raise InputError(
            f"Column {column!r} has the group {listing(stray)}, which `group_probabilities` "
            "lacks. Give its probability, or use `merge`."
        )
    if not known.names:
        return []
    dummies = 1 + count + np.arange(count)
    code = known.code.replace_strict(
        list(range(len(known.names))),
        [int(dummies[places[value_key(name)]]) for name in known.names],
        default=UNKNOWN,
        return_dtype=nw.Int32,
    )
    rows = open_rows(
        observed.among(known.code != UNKNOWN),
        Design([decided, *chances.values()], [code], [dummies], {}),
        {},
    )
    gram, people = rows.gram()
    unit, own = np.eye(len(gram)), slice(1, 1 + count)
    constant, weight = unit[dummies].sum(axis=0), np.diag(gram)[dummies]
    mean = gram @ constant / weight.sum()
    unmixing = unit[:, own] @ inverse(gram[own, own], ridge=1e-12)
    estimated, true = unmixing.T @ gram[0], share(gram[0, dummies], weight, 0.0)
    forms, products, figures = [0 * constant, unit[0] - unit[:, own] @ estimated], [], []
    checked = np.flatnonzero(people >= _FEWEST_KNOWN)
    for group in checked:
        chance, member = (unit[at] - mean[at] * constant for at in (1 + group, dummies[group]))
        spread = max(chance @ gram @ chance, 1e-300)
        slope, first = chance @ gram @ member / spread, len(forms)
        forms += [
            chance / spread,
            member - slope * chance,
            unmixing[:, group],
            unit[dummies[group]] / weight[group],
            true[group] * constant - unit[0],
        ]
        products += [[(first, first + 1), (0, 0)], [(first + 2, 1), (first + 3, first + 4)]]
        figures += [slope, estimated[group] - true[group]]
    if not figures:
        return []
    reach = critical(confidence, len(figures)) * np.sqrt(
        rows.squares(np.array(forms).T, np.array(products)).sums
    )
    found = []
    for at, (value, margin) in enumerate(zip(figures, reach, strict=True)):
        group = checked[at // 2]
        name, ideal, room = ("bias", 0, _BIAS_ROOM) if at % 2 else ("slope", 1, _SLOPE_ROOM)
        row = {
            "group": list(chances)[group],
            "people": people[group],
            "check": name,
            "value": value,
            "low": value - margin,
            "high": value + margin,
        }
        found.append(row | {"fails": bool(abs(value - ideal) - margin > room)})
    return found
