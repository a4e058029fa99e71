"""Requirements on an audit, for a build to pass or fail by."""

from collections.abc import Collection, Sequence

import polars as pl

from evenhand.auditing.metrics import metric_key
from evenhand.auditing.standard import VERDICT_WORDS, judge_ratio
from evenhand.criteria import CRITERIA, FOUR_FIFTHS
from evenhand.errors import InputError
from evenhand.formatting import figure, span
from evenhand.options import choice, number, several
from evenhand.privacy import FEWEST_SHOWN


def parse_requirement(requirement: str, metrics: Collection[str] = ()) -> str | float:
    """Return the name of a criterion or of one of these metrics, or a least impact ratio."""
    name, _, ratio = requirement.strip().lower().replace("-", "_").replace(">=", "=").partition("=")
    if name.strip() == "impact_ratio":
        return number("require", ratio or FOUR_FIFTHS, 0, 1)
    if name.replace(".", "").isdigit():
        return number("require", name, 0, 1)
    names = {metric_key(each): each for each in (*CRITERIA, *metrics)}
    return names[choice("require", metric_key(requirement), names)]


def check_requirements(require: Sequence[str], fail_on: str, metrics: Collection[str]) -> None:
    """Refuse a misspelt requirement before a long scan."""
    accepted_verdicts(fail_on)
    for requirement in require:
        parse_requirement(requirement, metrics)


def accepted_verdicts(fail_on: str) -> set[str]:
    lenient = choice("fail_on", fail_on, ("undecided", "exceeds")) == "exceeds"
    return {"within", "undecided", "undefined"} if lenient else {"within"}


def unmet_requirements(
    verdicts: pl.DataFrame,
    impact: pl.DataFrame,
    attributes: Sequence[str],
    require: str | Sequence[str],
    fail_on: str,
) -> list[str]:
    accepted, unmet = accepted_verdicts(fail_on), []
    for requirement in (
        parse_requirement(str(each), set(verdicts["criterion"])) for each in several(require)
    ):
        for attribute in attributes:
            if isinstance(requirement, str):
                words = requirement.replace("_", " ")
                verdict, reason = _criterion(verdicts.filter(attribute=attribute), requirement)
            else:
                words = f"an impact ratio of at least {requirement:g}"
                verdict, reason = _ratio(impact.filter(attribute=attribute), requirement)
            if verdict not in accepted:
                unmet.append(f"Required {words} by {attribute}: {VERDICT_WORDS[verdict]}. {reason}")
    return unmet


def _criterion(verdicts: pl.DataFrame, criterion: str) -> tuple[str, str]:
    found = verdicts.filter(criterion=criterion)
    if found.is_empty():
        raise InputError(
            f"`require` names {criterion}, which needs yes-or-no outcomes. Name them with `label`."
        )
    return found["verdict"][0], found["reason"][0]


def _ratio(impact: pl.DataFrame, least: float) -> tuple[str, str]:
    if impact.is_empty():
        raise InputError("An impact ratio needs decisions. Give a `decision` or a `threshold`.")
    impact = impact.drop_nulls("value").sort("high", nulls_last=True)
    if impact.is_empty():
        return "undefined", "No one in the benchmark group has the favourable decision."
    low, high = impact.select(pl.col("least", "high").min()).row(0)
    verdict = judge_ratio(low, high, least)
    named = impact.filter(pl.col("total") >= FEWEST_SHOWN, pl.col("group") != pl.col("highest"))
    benchmark = impact.filter(pl.col("group") == pl.col("highest"))
    if named.is_empty() or (benchmark["total"] < FEWEST_SHOWN).any():
        return verdict, f"That rests on a group of fewer than {FEWEST_SHOWN} people."
    row = (named if verdict == "exceeds" else named.sort("low")).row(0, named=True)
    said = f"It is {figure(row['value'])} for {row['group']!r} against {row['highest']!r}"
    return verdict, f"{said} ({span(row['low'], row['high'])})."
