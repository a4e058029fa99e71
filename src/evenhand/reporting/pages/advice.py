"""What to do next. Each step is a gist and its detail."""

from collections.abc import Iterator, Sequence

import polars as pl

from evenhand.auditing.result import Audit
from evenhand.auditing.sets import AuditSet
from evenhand.criteria import MAIN_CRITERIA
from evenhand.display import Result
from evenhand.policies.policy import Policy
from evenhand.reporting.wording import GROUP_RULES_AND_THE_LAW, spoken

Step = tuple[str, str]

_FRESH_AUDIT = (
    "Check it on other people.",
    "Run `audit` on rows that played no part in this result, before use and at intervals after.",
)
_LEGAL = ("Take legal advice before deciding by group.", GROUP_RULES_AND_THE_LAW)
_CHOICES = {
    "frontier": (
        "Choose a tolerance.",
        "Take the tightest whose price you accept, record why, and give it to `repair`.",
    ),
    "cutoffs": (
        "Choose a cut-off.",
        "Prefer one with smaller gaps at a similar cost, and record why. A cut-off picked from "
        "many looks a little better on these rows than it will on others.",
    ),
    "comparison": (
        "Choose the criterion, then the method.",
        "Take an unbeaten method for that criterion. Where intervals overlap, these rows do not "
        "tell the methods apart, so prefer the simpler, or one that needs no group to decide.",
    ),
    "rec_audit": (
        "Act on a leak; do not over-read its absence.",
        "Lists that leak let others infer the attribute: train with `evenhand rec train`, and "
        "audit again. Not detected means only that these attackers failed on this many users.",
    ),
}


def after_audit(audits: Sequence[Audit], verdicts: pl.DataFrame) -> Iterator[Step]:
    """For one audit, or for several with their `verdicts` stacked."""
    options = audits[0].options
    main = verdicts.filter(pl.col("criterion").is_in(MAIN_CRITERIA))

    def found(table: str, column: str) -> set[object]:
        return {value for each in audits for value in getattr(each, table)[column].to_list()}

    def where(**equal: str) -> str:
        return spoken(main.filter(**equal)["attribute"].unique(maintain_order=True), 4)

    if True in found("standardised", "reversed"):
        yield (
            f"Decide whether {options['control']} is a fair reason for the difference.",
            "If it is, judge by the standardised figures. If people are steered there by group, "
            "the overall gap is the one that counts. The data cannot settle that.",
        )
    if by := where(criterion="independence", verdict="exceeds"):
        other_cutoff = " `frontier` with `one_cutoff` shows whether another cut-off narrows it."
        yield (
            f"Explain the difference in results by {by}.",
            "Record whether the purpose justifies it, and whether a fairer rule would serve as "
            f"well.{other_cutoff * ('score' in options)}",
        )
    if by := where(criterion="separation", verdict="exceeds"):
        yield (
            f"Decide whether unequal error rates by {by} are acceptable.",
            "If they are not, `repair` finds a rule that evens them, and `frontier` shows its "
            "price. Deciding by group is unlawful in some settings, so take legal advice first.",
        )
    if "exceeds" in found("score_sufficiency", "verdict"):
        yield (
            "Correct the score, which means different things for different groups.",
            "`calibrate` does that.",
        )
    if where(verdict="exceeds") and True in found("conflicts", "established"):
        yield (
            "Choose the criterion that fits this use, and record why.",
            "Outcomes differ between the groups, so no rule can meet all three.",
        )
    if by := where(verdict="undecided"):
        yield (
            f"Do not count the undecided verdicts by {by} as passes.",
            "Gather more rows, or combine small groups (`merge`). An undecided verdict's reason "
            "names the limiting group, and about how many rows would settle it.",
        )
    if by := where(verdict="undefined"):
        yield (
            f"Look into the undefined verdicts by {by}.",
            "Some group lacks the cases that a rate needs. Gather more rows, or combine groups.",
        )
    if "label" not in options:
        yield (
            "Record outcomes, if you can.",
            "Without them, this audit cannot tell whether errors fall evenly on the groups.",
        )
    if (main["verdict"] == "within").all():
        yield ("Keep checking.", "Audit again when the model, the rule or the people change.")


def after_audits(audits: AuditSet, verdicts: pl.DataFrame) -> Iterator[Step]:
    if (audits.drift["trend"] == "widening").any():
        yield (
            "Find out what changed.",
            "A gap is widening: look at the model, and at who applies.",
        )
    yield from after_audit(list(audits.audits.values()), verdicts)


def after_repair(policy: Policy) -> Iterator[Step]:
    if len(set(policy.rule.curves.values())) > 1:
        yield _LEGAL
    if policy.rule.needs_draws:
        yield (
            "Decide whether draws are acceptable.",
            "Some people with the same score get different decisions. `deterministic` avoids that, "
            "at some cost.",
        )
    yield ("Weigh the price.", "`frontier` shows what a tighter or a looser tolerance would cost.")
    yield _FRESH_AUDIT


def after_other(result: Result) -> Iterator[Step]:
    if result.kind in _CHOICES:
        yield _CHOICES[result.kind]
    if result.kind == "rec_training" and vars(result)["audit"]:
        yield ("Weigh leakage against quality.", "More `strength` gives less of both.")
    if result.kind == "frontier" or (result.kind == "calibrator" and not vars(result)["shared"]):
        yield _LEGAL
    if not result.kind.startswith("rec_"):
        yield _FRESH_AUDIT
