"""The rates and the criteria. Audits, repairs and constrained training all read these."""

from collections.abc import Iterable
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
    opposite: str  # what one less the rate is called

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


_POSITIVES, _NEGATIVES = "positive outcomes", "negative outcomes"
_CHOSEN, _PASSED_OVER, _KNOWN = "positive decisions", "negative decisions", "known outcomes"
_TPR, _FNR = "true positive rate", "false negative rate"
_FPR, _TNR = "false positive rate", "true negative rate"
_PPV, _FDR = "positive predictive value", "false discovery rate"
_NPV, _FOR = "negative predictive value", "false omission rate"

# Every audit and repair gives these.
RATES = {
    rate.name: rate
    for rate in (
        Rate("selection_rate", "selection rate", (TP, FP), _EVERYONE, "people", "rejection rate"),
        Rate("base_rate", "base rate", (TP, FN), _EVERYONE, _KNOWN, "rate of negative outcomes"),
        Rate("tpr", _TPR, (TP,), (TP, FN), _POSITIVES, _FNR),
        Rate("fpr", _FPR, (FP,), (FP, TN), _NEGATIVES, _TNR),
        Rate("fnr", _FNR, (FN,), (TP, FN), _POSITIVES, _TPR),
        Rate("ppv", _PPV, (TP,), (TP, FP), _CHOSEN, _FDR),
        Rate("npv", _NPV, (TN,), (TN, FN), _PASSED_OVER, _FOR),
        Rate("accuracy", "accuracy", (TP, TN), _EVERYONE, _KNOWN, "error rate"),
    )
}
# An audit gives these too when its `metrics` name them.
ALL_RATES = RATES | {
    rate.name: rate
    for rate in (
        Rate("precision", "precision", (TP,), (TP, FP), _CHOSEN, _FDR),
        Rate("recall", "recall", (TP,), (TP, FN), _POSITIVES, _FNR),
        Rate("specificity", "specificity", (TN,), (FP, TN), _NEGATIVES, _FPR),
        Rate("tnr", _TNR, (TN,), (FP, TN), _NEGATIVES, _FPR),
        Rate("false_discovery_rate", _FDR, (FP,), (TP, FP), _CHOSEN, _PPV),
        Rate("false_omission_rate", _FOR, (FN,), (TN, FN), _PASSED_OVER, _NPV),
        Rate("error_rate", "error rate", (FP, FN), _EVERYONE, _KNOWN, "accuracy"),
    )
}


@dataclass(frozen=True, eq=False)
class Criterion:
    """A criterion holds when each of its rates is the same in every group."""

    name: str
    rates: tuple[Rate, ...]
    meaning: str
    known_as: str = ""

    @cached_property
    def title(self) -> str:
        """Its name, and the other one that readers know it by."""
        return f"{self.words} ({self.known_as})" if self.known_as else self.words

    @cached_property
    def words(self) -> str:
        return self.name.replace("_", " ")

    @cached_property
    def is_linear(self) -> bool:
        return all(rate.is_linear for rate in self.rates)

    @cached_property
    def needs_outcomes(self) -> bool:
        return any(rate.needs_outcomes for rate in self.rates)


_KNOWN_AS = {
    "independence": "demographic parity",
    "separation": "equalized odds",
    "sufficiency": "predictive parity",
}
CRITERIA = {
    name: Criterion(name, tuple(RATES[rate] for rate in rates), meaning, _KNOWN_AS.get(name, ""))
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
    "predictive_parity": "sufficiency",
    "true_positive_rate_parity": "equal_opportunity",
    "false_positive_rate_parity": "predictive_equality",
}

FOUR_FIFTHS = 0.8


def name_key(name: str) -> str:
    """A criterion's or a metric's name, however it was typed."""
    key = str(name).strip().lower().replace("-", "_").replace(" ", "_")
    return _SYNONYMS.get(key, key)


def criterion_named(name: str, option: str = "criterion") -> Criterion:
    """Look a criterion up by its name or a synonym."""
    return CRITERIA[choice(option, name_key(name), [*CRITERIA, *_SYNONYMS])]


def linear_criterion(name: str) -> Criterion:
    """Look up a criterion that a mixture of rules can be made to meet."""
    criterion = criterion_named(name)
    if not criterion.is_linear:
        raise InputError(
            "Thresholds cannot repair sufficiency. Use `calibrate`, which makes a score mean "
            "the same in every group."
        )
    return criterion


def criteria_measurable(has_outcomes: bool) -> Iterable[Criterion]:
    """The criteria that can be measured with or without outcomes."""
    return [each for each in CRITERIA.values() if has_outcomes or not each.needs_outcomes]
