"""The methods, the terms and the next steps that several reports share."""

from evenhand.criteria import RATES
from evenhand.reporting.wording import GROUP_RULES_AND_THE_LAW, SHORT, rate_meaning, sentence

GAP_METHOD = (
    "A gap is the highest group's rate less the lowest's; a criterion's gap is the largest among "
    "its rates."
)


SAMPLING_METHOD = (
    "The rows are taken as a random sample of the people whom the rule is for. Intervals allow for "
    "that chance alone: not for wrong or biased outcomes, nor for change over time."
)


THRESHOLD_METHOD = (
    "A linear programme finds the cheapest mix of cut-offs, for each group, that keeps the gaps "
    "asked for. A promise holds the rates' confidence limits within the tolerance, and not just "
    f"the rates seen, so that it carries over to new people. {GAP_METHOD}"
)


ATTACK_METHOD = (
    "New classifiers are trained to guess the attribute, and are scored on users whom they did not "
    "see. They learn from several of each user's lists or vectors, where there are several. A "
    "stronger attacker, or one that "
    "watches for longer, may learn more."
)


ADJUSTING_AND_THE_LAW = "Adjusting by group is unlawful in some settings."
TAKE_ADVICE_ON_ADJUSTING = ("Take legal advice before deciding by group.", ADJUSTING_AND_THE_LAW)
WEIGH_THE_PRICE = (
    "Weigh the price.",
    "`frontier` shows what a tighter or a looser tolerance would cost.",
)
WEIGH_LEAKAGE = ("Weigh leakage against quality.", "More `strength` gives less of both.")
FIXED_DRAWS = "Random choices are fixed by each person's id, so they never change."
RANKING_METHOD = "Ranking quality is measured on clicks that were held out of training."
AUC_TERM = ("AUC", "How often a pair is put in the right order: 0.5 is chance, 1 is perfect.")
RECOMMENDER_TERMS = [
    ("Attacker", "A model that tries to guess a user's attribute from what is recommended."),
    AUC_TERM,
    ("nDCG, MRR", "How near the top of the list the clicked items stand: 1 is best."),
]


def rate_terms(
    metrics: list[str], decided: str = "given a positive decision"
) -> list[tuple[str, str]]:
    def term(metric: str) -> str:
        words = RATES[metric].words.capitalize()
        return f"{words} ({SHORT[metric]})" if SHORT[metric].isupper() else words

    terms = []
    for metric in filter(metrics.__contains__, RATES):
        meaning = (
            rate_meaning("tpr", decided, True) if metric == "fnr" else rate_meaning(metric, decided)
        )
        terms.append((term(metric), sentence(meaning)))
    return terms


Step = tuple[str, str]
AUDIT_AFRESH = (
    "Check it on other people.",
    "Run `audit` on rows that played no part in this result, before use and at intervals after.",
)


TAKE_LEGAL_ADVICE = ("Take legal advice before deciding by group.", GROUP_RULES_AND_THE_LAW)
