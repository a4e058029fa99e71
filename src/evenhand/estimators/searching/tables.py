"""A finished search, as the rows of its result."""

from collections.abc import Iterator

import numpy as np

from evenhand.estimators.searching.search import Judged, Search
from evenhand.repairing.ratios import Ratio
from evenhand.results import Row, Tables
from evenhand.stats.arrays import generator
from evenhand.stats.intervals import critical

_KINDS = ("baseline", "refit", "dropped", "other")
_MOST_PROXY_ROWS = 15_000
_FEWEST_MEMBERS = 20


def search_tables(search: Search, chosen: Judged | None, nearest: Judged, z: float) -> Tables:
    judge, reach = search.judge, critical(search.judge.request.level)
    table, changes = [], []
    for each in sorted(search.tried, key=lambda each: _KINDS.index(each.candidate.kind)):
        candidate = each.candidate
        row: Row = {
            "candidate": candidate.name,
            "kind": candidate.kind,
            "seconds": candidate.seconds,
            "chosen": each is chosen,
        }
        row |= {name: value for name, (value, _) in each.figures.items()}
        table.append(row | {"keeps": bool(search.will_do(each, z)), "bound": _bound(each, z)})
        for name, (value, influence) in each.figures.items() if each is not search.baseline else ():
            before, earlier = search.baseline.figures[name]
            margin = reach * judge.error(influence - earlier)
            ends = {"low": value - before - margin, "high": value - before + margin}
            changes.append(
                {"candidate": candidate.name, "measure": name, "value": value - before, **ends}
            )
    table += [
        {
            "candidate": each.name,
            "kind": each.kind,
            "seconds": each.seconds,
            "chosen": False,
            "reason": each.reason,
        }
        for each in search.failed
    ]
    return {
        "table": table,
        "changes": [row for row in changes if row["measure"] != "selected"],
        "groups": list(_group_rows(search.baseline, nearest)),
        "proxies": list(_proxy_rows(search, reach)),
    }


def _bound(judged: Judged, z: float) -> float:
    """The least that a ratio can be, if one is held; otherwise the most that a gap can be."""
    ratios = [each for each in judged.held if isinstance(each.rate, Ratio)]
    widest = max(float(each.gaps(z).max()) for each in ratios or judged.held)
    return 1 - widest if ratios else widest


def _group_rows(baseline: Judged, after: Judged) -> Iterator[Row]:
    judge = baseline.judge
    was, now = (each.decided != judge.request.adverse for each in (baseline, after))
    for attribute in judge.attributes:
        codes = attribute.codes[judge.rows.positions]
        for code, name in enumerate(attribute.groups):
            own = codes == code
            shares = {"before": was, "after": now, "gained": now & ~was, "lost": was & ~now}
            row = {
                key: np.average(each[own], weights=judge.weights[own])
                for key, each in shares.items()
            }
            yield {"attribute": attribute.name, "group": name, "people": float(own.sum()), **row}


def _proxy_rows(search: Search, reach: float) -> Iterator[Row]:
    workshop, judge = search.workshop, search.judge
    for measured in search.baseline.impact:
        attribute, worst = measured.attribute, measured.worst_pair[0]
        train, test = (attribute.codes[each.positions] for each in (workshop.train, judge.rows))
        rows = np.sort(
            generator(workshop.seed).permutation(np.flatnonzero(train >= 0))[:_MOST_PROXY_ROWS]
        )
        if np.bincount(train[rows] == worst, minlength=2).min() < _FEWEST_MEMBERS:
            continue
        scores = workshop.membership(train == worst, rows)
        auc, influence = judge.auc(scores, test == worst, test >= 0)
        margin = reach * judge.error(influence)
        yield {
            "attribute": attribute.name,
            "group": attribute.groups[worst],
            "auc": auc,
            "low": max(auc - margin, 0),
            "high": min(auc + margin, 1),
        }
