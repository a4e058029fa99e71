"""How an audit was reached, and what its terms mean."""

from collections.abc import Iterator

from evenhand.auditing.result import Audit
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.criteria import CRITERIA, MAIN_CRITERIA
from evenhand.reporting.glossary import SAMPLING_METHOD, rate_terms
from evenhand.reporting.wording import sentence

_RATES = (
    "Each finding is one comparison of two groups: the one that shows the verdict most surely. "
    "Its interval holds for all pairs of groups together, so it can be wider than the groups' own "
    "intervals, which are Wilson's, suggest. Its p-value is that pair's own; for rates, it is "
    "Fisher's exact test."
)
_BY_OPTION = {
    "score": (
        "A score's sufficiency gap is the mean distance between groups' outcome rates, over the "
        "scores that they share; a stretch of scores that holds 5% of a group can fail it too. "
        "Where no decision is given, independence and separation are judged at the cut-off where "
        "groups differ most, with Kolmogorov-Smirnov limits, and by ratios at several cut-offs."
    ),
    "prediction": "Predictions are compared at the cut-off where groups differ most.",
    "control": "Within strata, two groups' rates are averaged with Mantel-Haenszel weights.",
    "multiclass": "Each class is audited against the rest: positive means that class.",
    "weight": "Rates are weighted, and intervals use the effective sample size.",
    "cluster": "Intervals allow for rows that belong to the same person or household.",
}
_VERDICTS = [
    ("Interval", "The range in which the true figure lies, at the stated confidence."),
    ("Met", "Every pair of groups is surely within the limits."),
    ("Not met", "Some pair of groups is surely further apart than a limit allows."),
    ("Undecided", "The data are too few to say either."),
    ("Undefined", "A rate that the criterion needs cannot be computed."),
    ("Rarer side", "For rates of 95% and 90%, it is the 5% and 10% who are left."),
]
_SCORES = [
    ("AUC", "How often a positive case outscores a negative one: 0.5 is chance, 1 is perfect."),
    (
        "Observed/expected",
        "Positive outcomes, over the number that the scores predict. 1 is right.",
    ),
    ("Calibration slope", "Under 1, the scores are too extreme; over 1, they are too cautious."),
]


def method(audit: Audit) -> Iterator[str]:
    yield from (_RATES, SAMPLING_METHOD)
    if said := [text for option, text in _BY_OPTION.items() if option in audit.options]:
        yield " ".join(said)
    yield (
        "A verdict is a statistical finding against the stated limits. It does not show why "
        "groups differ, and is not a legal opinion."
    )


def terms(audit: Audit) -> list[tuple[str, str]]:
    criteria = [CRITERIA[name] for name in MAIN_CRITERIA if name in audit.verdicts["criterion"]]
    return [
        *_VERDICTS,
        *((each.title.capitalize(), sentence(each.meaning)) for each in criteria),
        *rate_terms(audit.rates["metric"].to_list(), Vocabulary(audit.options).decided),
        *(_SCORES if len(audit.auc) else ()),
    ]
