"""How an audit was reached, and what its terms mean."""

from collections.abc import Iterator

from evenhand.auditing.result import Audit
from evenhand.criteria import CRITERIA
from evenhand.reporting.glossary import GAP_METHOD, SAMPLING_METHOD, rate_terms
from evenhand.reporting.wording import sentence

_RATES = (
    f"Rates have Wilson intervals. {GAP_METHOD} Its interval holds for all pairs of groups and "
    "all its rates together, so it can be wider than the groups' own intervals suggest."
)
_BY_OPTION = {
    "score": (
        "A score's sufficiency gap is the mean distance between groups' outcome rates, over the "
        "scores that they share. Where no decision is given, independence and separation are "
        "judged at the cut-off where groups differ most, with Kolmogorov-Smirnov limits."
    ),
    "prediction": "Predictions are compared at the cut-off where groups differ most.",
    "control": "Standardised rates weight each stratum by its share of everyone.",
    "multiclass": "Each class is audited against the rest: positive means that class.",
    "weight": "Rates are weighted, and intervals use the effective sample size.",
    "cluster": "Intervals allow for rows that belong to the same person or household.",
}
_VERDICTS = [
    ("Interval", "The range in which the true figure lies, at the stated confidence."),
    ("Met (within)", "Every pair of groups is surely within the tolerance."),
    ("Not met (exceeds)", "Some pair of groups is surely further apart than the tolerance."),
    ("Undecided", "The interval spans the tolerance: the data are too few to say."),
    ("Undefined", "A rate that the criterion needs cannot be computed."),
]
_SCORES = [
    ("AUC", "How often a positive case outscores a negative one: 0.5 is chance, 1 is perfect."),
    ("Miscalibration", "The mean distance between a score and the outcome rate at that score."),
]


def method(audit: Audit) -> Iterator[str]:
    yield from (_RATES, SAMPLING_METHOD)
    if said := [text for option, text in _BY_OPTION.items() if option in audit.options]:
        yield " ".join(said)
    yield (
        "A verdict is a statistical finding against the stated tolerance. It does not show why "
        "groups differ, and is not a legal opinion."
    )


def terms(audit: Audit) -> list[tuple[str, str]]:
    criteria = [CRITERIA[name] for name in audit.verdicts["criterion"].unique(maintain_order=True)]
    return [
        *_VERDICTS,
        *((each.words.capitalize(), sentence(each.meaning)) for each in criteria),
        *rate_terms(audit.rates["metric"].to_list()),
        *(_SCORES if len(audit.auc) else ()),
    ]
