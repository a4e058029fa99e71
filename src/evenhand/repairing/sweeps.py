"""One pool's repairs at each tolerance or ratio, as the rows of a frontier."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from evenhand.criteria import CRITERIA
from evenhand.repairing.classes.repair import ClassEffects, class_notes, class_options, class_pool
from evenhand.repairing.counts import ScoreCounts
from evenhand.repairing.driver import Driver, Fit
from evenhand.repairing.pool import Pool
from evenhand.repairing.request import Request
from evenhand.repairing.thresholds.effects import Effects
from evenhand.repairing.thresholds.pool import ThresholdPool
from evenhand.results import Row


class Sweep(ABC):
    def __init__(self, pool: Pool) -> None:
        self.pool, self._driver = pool, Driver(pool)
        self._free = _fit(self._driver, 1.0)
        self._driver.check_not_constant(self._free.mixture)

    def free(self) -> Row:
        """The row of the rule that no gap holds."""
        return self._row(self._free)

    def at_tolerance(self, gap: float) -> Row:
        return self._row(_fit(self._driver, gap))

    def at_ratio(self, least: float) -> Row:
        return self._row(
            _fit(Driver(self.pool, replace(self.pool.request, min_ratio=least)), 1 - least)
        )

    @abstractmethod
    def described(self) -> dict[str, Any]:
        """The frontier's `before`, options, balance, notes and origin."""

    @abstractmethod
    def _row(self, fit: Fit) -> Row: ...


class ThresholdSweep(Sweep):
    pool: ThresholdPool

    def __init__(self, counts: ScoreCounts, request: Request) -> None:
        super().__init__(
            ThresholdPool(counts, replace(request, adverse=counts.cells.roles.adverse))
        )
        self._rates = {rate for name in request.criteria for rate in CRITERIA[name].rates}

    def described(self) -> dict[str, Any]:
        counts, free = self.pool.counts, Effects(self.pool, self._free)
        before = free.overall(self.pool.objective.before) | {
            "gap": max(free.gap(rate, "before") for rate in self._rates)
        }
        if ratios := self.pool.request.ratios:
            before["ratio"] = 1 - max(free.gap(each, "before") for each in ratios)
        said = {"options": counts.cells.roles.to_dict(), "notes": tuple(counts.notes("the repair"))}
        return {"before": before, "balance": counts.balance, "origin": counts.origin, **said}

    def _row(self, fit: Fit) -> Row:
        effects, ratios = Effects(self.pool, fit), self.pool.request.ratios
        fitted = effects.overall(effects.stages["fitted"])
        return {
            **effects.overall(effects.stages["after"]),
            **{f"{name}_fitted": value for name, value in fitted.items()},
            "selection_rate": fitted["selection_rate"],
            "gap": max(effects.gap(rate, "after") for rate in self._rates),
            "gap_fitted": max(effects.gap(rate, "fitted") for rate in self._rates),
            "bound": max(effects.bound(rate) for rate in self._rates),
            "ratio": min((1 - effects.gap(each, "after") for each in ratios), default=None),
            "ratio_bound": min((1 - effects.bound(each) for each in ratios), default=None),
            "left_to_chance": float(effects.blend.left_to_chance.max()),
            "supported": fit.supported,
        }


class ClassSweep(Sweep):
    def __init__(
        self, data: Any, options: Mapping[str, Any], request: Request, min_group: float
    ) -> None:
        self._classes = class_pool(data, options, request, min_group)
        super().__init__(self._classes)

    def described(self) -> dict[str, Any]:
        free, observed = ClassEffects(self._classes, self._free), self._classes.data.observed
        before = {"accuracy": free.accuracy("before"), "gap": self._widest(free, "before")}
        said = {"options": class_options(self._classes), "notes": tuple(class_notes(self._classes))}
        return {"before": before, "balance": observed.balance(), "origin": observed.origin, **said}

    def _row(self, fit: Fit) -> Row:
        effects = ClassEffects(self._classes, fit)
        gaps = {
            "gap": self._widest(effects, "after"),
            "gap_fitted": self._widest(effects, "fitted"),
            "bound": self._widest(effects, "bound"),
        }
        accuracy = dict.fromkeys(("accuracy", "accuracy_fitted"), effects.accuracy("fitted"))
        return (
            gaps
            | accuracy
            | {
                "left_to_chance": float(self.pool.left_to_chance(fit.mixture).max()),
                "supported": fit.supported,
            }
        )

    def _widest(self, effects: ClassEffects, column: str) -> float:
        return float(
            max(
                row[column]
                for row in effects.gaps
                if row["criterion"] in self.pool.request.criteria
            )
        )


def _fit(driver: Driver, gap: float) -> Fit:
    fit = driver.fit(np.full(len(driver.request.tolerances), gap))
    assert fit is not None  # a lottery keeps any gap
    return fit
