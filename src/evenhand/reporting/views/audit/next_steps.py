"""What to do after an audit. Each step is a gist and its detail."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from evenhand.auditing.result import Audit
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.criteria import MAIN_CRITERIA
from evenhand.messages import spoken
from evenhand.reporting.glossary import Step


def after_audit(audits: Sequence[Audit], verdicts: pl.DataFrame) -> Iterator[Step]:
    """For one audit, or for several with their `verdicts` stacked."""
    options = audits[0].options
    main = verdicts.filter(pl.col("criterion").is_in(MAIN_CRITERIA))

    def found(table: str, column: str) -> set[object]:
        return {value for each in audits for value in getattr(each, table)[column].to_list()}

    def where(**equal: str) -> str:
        names = main.filter(**equal)["attribute"].unique(maintain_order=True).to_list()
        alone = [name for name in names if len(audits[0].attributes.get(name, ())) == 1]
        return spoken(alone or names, 4)

    if "control" in options and (
        True in found("standardised", "reversed")
        or where(criterion="independence", verdict="exceeds")
    ):
        yield (
            f"Decide whether {Vocabulary(options).strata} is a fair reason for the difference.",
            "If it is, judge by the figures within strata. If people are steered there by group, "
            "the overall gap is the one that counts. The data cannot settle that.",
        )
    if by := where(criterion="independence", verdict="exceeds"):
        other_cutoff = " `frontier` with `one_cutoff` shows whether another cut-off narrows it."
        yield (
            f"Explain the difference in results by {by}.",
            "`explain` shows what is left after controls. Record whether the purpose justifies "
            "it, and whether a fairer rule would serve as "
            f"well.{other_cutoff if 'score' in options else ''}",
        )
    if by := where(criterion="separation", verdict="exceeds"):
        yield (
            f"Decide whether unequal error rates by {by} are acceptable.",
            "If they are not, `repair` finds a rule that evens them, and `frontier` shows its "
            "price. Deciding by group is unlawful in some settings, so take legal advice first.",
        )
    if "unknown_group" in found("findings", "limit"):
        yield (
            "Find out who the people of unknown group are.",
            "They fare differently from the rest, and no verdict covers them.",
        )
    if "exceeds" in found("score_sufficiency", "verdict"):
        yield (
            "Correct the score, which means different things for different groups.",
            "`calibrate` does that.",
        )
    elif "exceeds" in found("calibration_error", "verdict"):
        yield (
            "Correct the score, which is not the chance of the outcome.",
            "`calibrate` does that.",
        )
    if where(verdict="exceeds") and True in found("conflicts", "established"):
        yield (
            "Choose the criterion that fits this use, and record why.",
            "Outcomes differ between the groups, so no rule can meet all three.",
        )
    is_real = pl.col("p_value") < 1 - audits[0].confidence
    real = audits[0].findings.filter(
        is_real, "leads", criterion="independence", verdict="undecided"
    )
    if len(audits) == 1 and len(real) and not where(criterion="independence", verdict="exceeds"):
        yield (
            "Look into the difference in results now.",
            "It is unlikely to be chance, though it is not sure that it passes the limit. "
            "`explain` "
            "shows what is left after controls.",
        )
    if by := where(verdict="undecided"):
        yield (
            f"Do not count the undecided verdicts by {by} as passes.",
            "Gather more rows, or combine small groups (`merge`). Where more rows would settle a "
            "verdict, its finding says about how many.",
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
        yield (
            "Look for harm to groups that you did not name.",
            "`subgroups` searches combinations of features for it.",
        )
        yield ("Keep checking.", "Audit again when the model, the rule or the people change.")


def first_step(steps: Iterable[Step]) -> str:
    """The one step that a first screen has room for."""
    return next((f"Next: {gist[0].lower()}{gist[1:]}" for gist, _ in steps), "")
