"""`repair` for several classes: from rows to a ClassPolicy."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, cast

import numpy as np

from evenhand.applying.classes import Choice, ClassRule, chances_of
from evenhand.messages import Message, listing, message
from evenhand.privacy import FEWEST_SHOWN
from evenhand.repairing.classes.policy import ClassPolicy
from evenhand.repairing.classes.pool import ClassPool, ClassRate, with_class_rates
from evenhand.repairing.classes.rows import ClassRows
from evenhand.repairing.driver import Driver, Fit
from evenhand.repairing.refusals import forced_note
from evenhand.repairing.request import Request
from evenhand.results import Row, Tables, rows_of
from evenhand.stats.arrays import Floats, generator, share, totals
from evenhand.stats.guarantee import promise_z

_POPULATIONS = 200


def class_pool(
    data: Any, options: Mapping[str, Any], request: Request, min_group: float
) -> ClassPool:
    rows = ClassRows.of(data, options)
    # A rule fitted to a few people would give their probabilities away.
    return ClassPool(rows, with_class_rates(request, rows), max(min_group, FEWEST_SHOWN))


def class_options(pool: ClassPool) -> dict[str, Any]:
    rows = pool.data
    return rows.observed.roles.to_dict() | {
        "score": {str(name): each for name, each in rows.classes.items()}
    }


def repair_classes(pool: ClassPool, seed: int, asked: Mapping[str, Any]) -> ClassPolicy:
    effects = ClassEffects(pool, Driver(pool).fit_or_refuse())
    rows = pool.data
    request = pool.request
    tables, options = effects.tables(), class_options(pool)
    return ClassPolicy.of(
        tables,
        rule=ClassRule.of(
            rows.observed.roles.grouping,
            rows.classes,
            dict(zip(rows.groups, effects.choices, strict=True)),
        ),
        seed=seed,
        criteria=request.criteria,
        mode=request.mode,
        confidence=request.level,
        bound=round(
            max(row["bound"] for row in tables["gaps"] if row["criterion"] in request.criteria), 8
        ),
        rows=pool.rows,
        options=options,
        balance=rows.observed.balance(),
        notes=tuple(class_notes(pool, effects.fit)),
        origin=rows.observed.origin.through("repair", {**asked, **options}),
    )


def class_notes(pool: ClassPool, fit: Fit | None = None) -> Iterator[Message]:
    if fit and not fit.supported:
        yield forced_note()
    if left := [each.name for each in pool.data.groups if each.name not in pool.names]:
        text = (
            "Unknown or too small, and so left out of the repair and given the likeliest class: "
            f"{listing(left)}."
        )
        yield message("left_out_groups", text, groups=left)


class ClassEffects:
    """What a fit does. Each stage holds chances shaped (classes, rows)."""

    def __init__(self, pool: ClassPool, fit: Fit) -> None:
        self.pool, self.fit, self.rows = pool, fit, pool.data
        count = len(self.rows.classes)
        likeliest = [Choice(1.0, (1.0,) * count, (0.0,) * count)]
        own = dict(zip(pool.compared.tolist(), pool.choices(fit.mixture), strict=True))
        self.choices = [own.get(at, likeliest) for at in range(len(self.rows.groups))]
        fitted = np.zeros(self.rows.probabilities.shape)
        for group, choices in enumerate(self.choices):
            members = np.flatnonzero(self.rows.group == group)
            fitted[:, members] = chances_of(self.rows.probabilities[:, members], choices)
        self.stages = {
            "before": np.eye(count)[:, self.rows.probabilities.argmax(axis=0)],
            "fitted": fitted,
        }

    def accuracy(self, stage: str) -> float:
        rows, chances = self.rows, self.stages[stage]
        right = (
            (chances * rows.probabilities).sum(axis=0)
            if rows.outcome is None
            else chances[rows.outcome, np.arange(len(rows.outcome))]
        )
        return float(np.average(right, weights=rows.weight))

    def tables(self) -> Tables:
        rows, names = self.rows, [each.name for each in self.rows.groups]
        statuses = [
            "compared" if at in self.pool.compared else "small" if each.keys else "unknown"
            for at, each in enumerate(rows.groups)
        ]
        before, fitted = self.stages.values()
        groups = rows_of(
            group=names,
            people=rows.group_people,
            status=statuses,
            withheld=rows.group_people < FEWEST_SHOWN,
            changed=self._by_group(1 - (before * fitted).sum(axis=0)),
            left_to_chance=self._by_group(1 - fitted.max(axis=0)),
        )
        rates = [
            row
            for rate, named in self._named.items()
            for row in rows_of(
                group=names,
                metric=named["metric"],
                name=named["name"],
                **{stage: self._rate(rate, stage) for stage in self.stages},
            )
        ]
        measure = "claimed accuracy" if rows.outcome is None else "accuracy"
        overall = [{"measure": measure} | {stage: self.accuracy(stage) for stage in self.stages}]
        return {"groups": groups, "rates": rates, "gaps": self.gaps, "overall": overall}

    @cached_property
    def gaps(self) -> list[Row]:
        """`after` is the mean gap over populations that these rows could have come from."""
        pool, request, found = self.pool, self.pool.request, []
        noise = generator(0).standard_normal((_POPULATIONS, len(pool.names)))
        for rate, named in self._named.items():
            before, fitted = (self._rate(rate, stage)[pool.compared] for stage in self.stages)
            together = (
                request.rates_held
                if named["criterion"] in request.criteria
                else len(self.rows.classes)
            )
            drawn = fitted + noise * np.sqrt(share(fitted * (1 - fitted), pool.sizes(rate)).clip(0))
            figures = {
                "before": np.ptp(before),
                "fitted": np.ptp(fitted),
                "after": np.ptp(drawn, axis=1).mean(),
            }
            bound = self.fit.programme.bound(
                self.fit.mixture, rate, promise_z(request.level, together, len(pool.names))
            )
            found.append(named | figures | {"bound": bound})
        return found

    @cached_property
    def _named(self) -> dict[ClassRate, Row]:
        names = list(map(str, self.rows.classes))
        return {
            rate: {
                "criterion": criterion,
                "metric": "tpr" if rate.of_class else "selection_rate",
                "name": names[rate.decided],
            }
            for criterion, rates in (self.pool.request.class_rates or {}).items()
            for rate in cast("list[ClassRate]", rates)
        }

    def _rate(self, rate: ClassRate, stage: str) -> Floats:
        return self._by_group(
            self.stages[stage][rate.decided],
            self.rows.outcome == rate.decided if rate.of_class else True,
        )

    def _by_group(self, values: Floats, among: Any = True) -> Floats:
        weight, count = self.rows.weight * among, len(self.rows.groups)
        return share(
            totals(self.rows.group, weight * values, count), totals(self.rows.group, weight, count)
        )
