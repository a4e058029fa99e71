"""The rates and the criteria. Audits, repairs and constrained training all read these."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from evenhand.errors import InputError
from evenhand.options import choice

Cell = tuple[int, int]  # (outcome, decision)
TP, FP, FN, TN = (1, 1), (0, 1), (1, 0), (0, 0)
_EVERYONE = (TP, FP, FN, TN)


@dataclass(frozen=True, eq=False)
class Rate:
    """Among the people in the `given` cells, the share who are in the `counted` ones."""

    name: str
    words: str
    counted: tuple[Cell, ...]
    given: tuple[Cell, ...]
    among: str

    @cached_property
    def outcomes(self) -> tuple[int, ...]:
        """The outcomes of the people whom the rate is taken over."""
        return tuple(sorted({outcome for outcome, _ in self.given}))

    @cached_property
    def is_linear(self) -> bool:
        """Whether it is the mean decision over a set of people that no rule can change."""
        fixed = len(self.given) == 2 * len(self.outcomes)
        return fixed and set(self.counted) == {(outcome, 1) for outcome in self.outcomes}

    @cached_property
    def needs_outcomes(self) -> bool:
        return not (self.is_linear and len(self.outcomes) == 2)


RATES = {
    rate.name: rate
    for rate in (
        Rate("selection_rate", "selection rate", (TP, FP), _EVERYONE, "people"),
        Rate("base_rate", "base rate", (TP, FN), _EVERYONE, "known outcomes"),
        Rate("tpr", "true positive rate", (TP,), (TP, FN), "positive outcomes"),
        Rate("fpr", "false positive rate", (FP,), (FP, TN), "negative outcomes"),
        Rate("fnr", "false negative rate", (FN,), (TP, FN), "positive outcomes"),
        Rate("ppv", "positive predictive value", (TP,), (TP, FP), "positive decisions"),
        Rate("npv", "negative predictive value", (TN,), (TN, FN), "negative decisions"),
        Rate("accuracy", "accuracy", (TP, TN), _EVERYONE, "known outcomes"),
    )
}


@dataclass(frozen=True, eq=False)
class Criterion:
    """A criterion holds when each of its rates is the same in every group."""

    name: str
    rates: tuple[Rate, ...]
    meaning: str

    @cached_property
    def words(self) -> str:
        return self.name.replace("_", " ")

    @cached_property
    def is_linear(self) -> bool:
        return all(rate.is_linear for rate in self.rates)

    @cached_property
    def needs_outcomes(self) -> bool:
        return any(rate.needs_outcomes for rate in self.rates)


CRITERIA = {
    name: Criterion(name, tuple(RATES[rate] for rate in rates), meaning)
    for name, rates, meaning in (
        ("independence", ["selection_rate"], "groups are selected equally often"),
        ("separation", ["tpr", "fpr"], "groups have the same error rates"),
        ("sufficiency", ["ppv", "npv"], "a result means the same in every group"),
        ("equal_opportunity", ["tpr"], "true positives are found equally often"),
        ("predictive_equality", ["fpr"], "false alarms are equally common"),
    )
}
MAIN_CRITERIA = ("independence", "separation", "sufficiency")
_SYNONYMS = {
    "demographic_parity": "independence",
    "equalized_odds": "separation",
    "equalised_odds": "separation",
}

FOUR_FIFTHS = 0.8


def criterion_named(name: str, option: str = "criterion") -> Criterion:
    """Look a criterion up by its name or a synonym."""
    key = str(name).strip().lower().replace("-", "_").replace(" ", "_")
    key = choice(option, key, [*CRITERIA, *_SYNONYMS])
    return CRITERIA[_SYNONYMS.get(key, key)]


def linear_criterion(name: str) -> Criterion:
    """Look up a criterion that a mixture of rules can be made to meet."""
    criterion = criterion_named(name)
    if not criterion.is_linear:
        raise InputError(
            "Thresholds cannot repair sufficiency. Use `calibrate`, which makes a score mean "
            "the same in every group."
        )
    return criterion


def rate_tolerances(tolerances: Mapping[str, float]) -> dict[Rate, float]:
    """Turn criteria and their tolerances into rates, each with the tightest that applies."""
    tightest: dict[Rate, float] = {}
    for name, tolerance in tolerances.items():
        for rate in linear_criterion(name).rates:
            tightest[rate] = min(tolerance, tightest.get(rate, tolerance))
    return tightest


def criteria_measurable(has_outcomes: bool) -> Iterable[Criterion]:
    """The criteria that can be measured with or without outcomes."""
    return [each for each in CRITERIA.values() if has_outcomes or not each.needs_outcomes]
