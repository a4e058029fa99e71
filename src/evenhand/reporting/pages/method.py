"""How each kind of result was reached, and what its terms mean."""

from collections.abc import Iterator

from evenhand.auditing.result import Audit
from evenhand.auditing.sets import AuditSet
from evenhand.criteria import CRITERIA, RATES
from evenhand.display import Result
from evenhand.reporting.blocks import Paragraph
from evenhand.reporting.pages.parts import Facts, Part, Subheading
from evenhand.reporting.plain import RATE_MEANINGS, sentence
from evenhand.reporting.wording import SHORT

_GAPS = (
    "A gap is the highest group's rate less the lowest's; a criterion's gap is the largest among "
    "its rates."
)
_SAMPLE = (
    "The rows are taken as a random sample of the people whom the rule is for. Intervals allow for "
    "that chance alone: not for wrong or biased outcomes, nor for change over time."
)
_RATES = (
    f"Rates have Wilson intervals. {_GAPS} Its interval holds for all pairs of groups and all its "
    "rates together, so it can be wider than the groups' own intervals suggest."
)
_THRESHOLDS = (
    "A linear programme finds the cheapest mix of cut-offs, for each group, that keeps the gaps "
    "asked for. A promise holds the rates' confidence limits within the tolerance, and not just "
    f"the rates seen, so that it carries over to new people. {_GAPS}"
)
_ATTACKERS = (
    "New classifiers are trained to guess the attribute, and are scored on users whom they did not "
    "see. The same attack on shuffled labels is the control. A stronger attacker, or one that "
    "watches for longer, may learn more."
)
_RANKING = "Ranking quality is measured on clicks that were held out of training."
_METHODS = {
    "audit": (_RATES, _SAMPLE),
    "audit_set": (_RATES, _SAMPLE),
    "policy": (_THRESHOLDS, _SAMPLE),
    "frontier": (f"A repair is fitted at each tolerance. {_THRESHOLDS}", _SAMPLE),
    "cutoffs": (f"{_GAPS} Intervals hold at one cut-off, not across them all.", _SAMPLE),
    "calibrator": (
        "Platt scaling fits an S-shaped curve from the score to the outcome, and isotonic "
        "regression fits rising steps. A small group's curve leans on everyone's.",
        _SAMPLE,
    ),
    "comparison": (
        f"Every method is fitted on the same rows, and measured on others. {_GAPS}",
        _SAMPLE,
    ),
    "rec_audit": (_ATTACKERS,),
    "rec_evaluation": (_RANKING,),
    "rec_training": (_RANKING, _ATTACKERS),
    "rec_demo": (_RANKING, _ATTACKERS),
}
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
_RECOMMENDING = [
    ("Attacker", "A model that tries to guess a user's attribute from what is recommended."),
    ("AUC", "How often a pair is put in the right order: 0.5 is chance, 1 is perfect."),
    ("nDCG, MRR", "How near the top of the list the clicked items stand: 1 is best."),
]


def method(result: Result) -> Iterator[Part]:
    yield from map(Paragraph, _METHODS[result.kind])
    if isinstance(result, AuditSet):
        result = next(iter(result.audits.values()))
    terms = []
    if isinstance(result, Audit):
        said = [text for option, text in _BY_OPTION.items() if option in result.options]
        yield from [Paragraph(" ".join(said))] if said else []
        yield Paragraph(
            "A verdict is a statistical finding against the stated tolerance. It does not show why "
            "groups differ, and is not a legal opinion."
        )
        terms = [
            *_VERDICTS,
            *(
                (CRITERIA[name].words.capitalize(), sentence(CRITERIA[name].meaning))
                for name in result.verdicts["criterion"].unique(maintain_order=True)
            ),
            *_rates(result.rates["metric"].to_list()),
            *_SCORES * bool(len(result.auc)),
        ]
    elif result.kind == "policy":
        terms = _rates(vars(result)["rates"]["metric"].to_list())
    elif result.kind.startswith("rec_"):
        terms = _RECOMMENDING
    if terms:
        yield from (Subheading("Terms"), Facts(terms))


def _rates(metrics: list[str]) -> list[tuple[str, str]]:
    return [
        (
            RATES[metric].words.capitalize() + f" ({SHORT[metric]})" * SHORT[metric].isupper(),
            sentence(meaning),
        )
        for metric, meaning in RATE_MEANINGS.items()
        if metric in metrics
    ]
