"""What a repair was asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from evenhand.criteria import CRITERIA, RATES, Rate, linear_criterion
from evenhand.errors import InputError
from evenhand.options import choice, confidence_level, number, several
from evenhand.repairing.ratios import Ratio, ratios_of

Criteria = str | Sequence[str] | Mapping[str, float | None]
Floors = float | Sequence[str] | Mapping[str, Any] | None
Tolerances = float | Sequence[float] | Mapping[str, float] | None

# Each rate that a floor can hold up, as a linear rate and whether it is one less that rate.
FLOORED = {
    "selection_rate": (RATES["selection_rate"], False),
    "negative_rate": (RATES["selection_rate"], True),
    "tpr": (RATES["tpr"], False),
    "tnr": (RATES["fpr"], True),
}
_DEFAULT_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Request:
    """`confidence` is None for the textbook solution. `level` is then the one for its bound."""

    criteria: Mapping[str, float | None]
    confidence: float | None
    costs: tuple[float, float] | None
    budget: float | None
    floors: Mapping[str, float]
    deterministic: bool
    force: bool
    min_ratio: float | None = None
    adverse: bool = False
    class_rates: Mapping[str, Sequence[Rate]] | None = None  # each criterion's, for several classes

    @classmethod
    def of(
        cls,
        criterion: Criteria | None,
        tolerance: Tolerances,
        confidence: float | None,
        costs: Sequence[float] | None,
        budget: float | None,
        *,
        floor: Floors = None,
        adverse: bool = False,
        deterministic: bool = False,
        force: bool = False,
        min_ratio: float | None = None,
    ) -> Self:
        criteria = parse_criteria(
            "independence" if min_ratio and not criterion else criterion, tolerance
        )
        if not criteria and floor is None:
            names = ", ".join(name for name, each in CRITERIA.items() if each.is_linear)
            raise InputError(f"Name the `criterion` to repair for: {names}.")
        return cls(
            criteria,
            None if confidence is None else confidence_level(confidence),
            parse_costs(costs),
            None if budget is None else number("budget", budget, 0, 1),
            _floors(floor, criteria, adverse),
            bool(deterministic),
            bool(force),
            None if min_ratio is None else number("min_ratio", min_ratio, 0, 1, ends=False),
            bool(adverse),
        )

    @property
    def needs_outcomes(self) -> bool:
        rates = [*self.tolerances, *(FLOORED[name][0] for name in self.floors)]
        return self.costs is not None or any(rate.needs_outcomes for rate in rates)

    @property
    def unit_costs(self) -> tuple[float, float]:
        """The costs of the two errors, scaled so that their mean is 1."""
        false_positive, false_negative = self.costs or (1.0, 1.0)
        mean = (false_positive + false_negative) / 2
        return false_positive / mean, false_negative / mean

    @property
    def mode(self) -> str:
        if self.confidence is None:
            return "textbook"
        return "promise" if self.criteria and self.has_tolerance else "best_effort"

    @property
    def has_tolerance(self) -> bool:
        return self.min_ratio is not None or None not in self.criteria.values()

    @property
    def level(self) -> float:
        return self.confidence or _DEFAULT_CONFIDENCE

    @cached_property
    def tolerances(self) -> dict[Rate, float]:
        """The most that each gap may be: the tightest of the criteria that have its rate."""
        found: dict[Rate, float] = {}
        for name, gap in self.criteria.items():
            for rate in self.class_rates[name] if self.class_rates else CRITERIA[name].rates:
                if gap is not None or self.min_ratio is None:
                    found[rate] = min(gap or 0.0, found.get(rate, 1.0))
                if self.min_ratio is not None:
                    found |= dict.fromkeys(ratios_of(rate, self.adverse), 1 - self.min_ratio)
        return found

    @property
    def rates_held(self) -> int:
        """How many rates' limits have to hold together."""
        return len({rate.name for rate in self.tolerances})

    @property
    def ratios(self) -> list[Ratio]:
        return [rate for rate in self.tolerances if isinstance(rate, Ratio)]

    def scales(self, rate: Rate) -> tuple[float, float, float]:
        """`Ratio.scales`, for any rate that is held."""
        return rate.scales(self.min_ratio or 1) if isinstance(rate, Ratio) else (1.0, 1.0, 0.0)

    def scaled(self, factor: float) -> Request:
        """The same request, with every gap this many times as wide."""
        criteria = {
            name: gap and min(round(gap * factor, 6), 1) for name, gap in self.criteria.items()
        }
        least = self.min_ratio and max(round(1 - (1 - self.min_ratio) * factor, 3), 0.001)
        return replace(self, criteria=criteria, min_ratio=least)

    def loosened(self, tolerance: float) -> Request:
        """The same request, with no tolerance tighter than this."""
        if self.min_ratio is not None:
            return self.scaled(tolerance / max(min(self.tolerances.values()), 1e-3))
        criteria = {name: max(each or 0.0, tolerance) for name, each in self.criteria.items()}
        return replace(self, criteria=criteria)


def parse_criteria(criterion: Criteria | None, tolerance: Tolerances) -> dict[str, float | None]:
    """Pair each criterion with its tolerance, however the two were given."""
    pairs: list[tuple[str, object]] = []
    if isinstance(tolerance, Mapping):
        pairs, tolerance = list(tolerance.items()), None
    if isinstance(criterion, Mapping):
        pairs += criterion.items()
    else:
        parts = (str(each).partition("=") for each in several(criterion))
        pairs += [(name, value or None) for name, _, value in parts]
    criteria: dict[str, object] = {}
    for name, value in pairs:
        if criteria.get(name := linear_criterion(name).name) is None:
            criteria[name] = value
    lacking, given = [name for name in criteria if criteria[name] is None], several(tolerance)
    if len(given) == 1 and lacking:
        given *= len(lacking)
    if len(given) != len(lacking) and (given or len(lacking) < len(criteria)):
        raise InputError("Give one `tolerance` for all the criteria, one for each, or none.")
    criteria |= zip(lacking, given, strict=False)
    return {
        name: None if value is None else number("tolerance", value, 0, 1)
        for name, value in criteria.items()
    }


def parse_costs(costs: Sequence[float] | None) -> tuple[float, float] | None:
    if costs is None:
        return None
    found = [number("costs", each, 0) for each in several(costs)]
    if len(found) != 2 or not any(found):
        raise InputError(
            "`costs` takes two numbers, not both 0: what a false positive costs, and what a "
            "false negative costs."
        )
    return found[0], found[1]


def _floors(floor: Floors, criteria: Mapping[str, float | None], adverse: bool) -> dict[str, float]:
    """A plain number holds up the criterion's rate, on the side that is good for people."""
    own = {
        "independence": "negative_rate" if adverse else "selection_rate",
        "separation": "tnr" if adverse else "tpr",
        "equal_opportunity": "tpr",
        "predictive_equality": "tnr",
    }[next(iter(criteria), "independence")]
    if not isinstance(floor, Mapping):
        parts = (str(each).rpartition("=") for each in several(floor))
        floor = {name or own: least for name, _, least in parts}
    return {choice("floor", name, FLOORED): number("floor", f, 0, 1) for name, f in floor.items()}
