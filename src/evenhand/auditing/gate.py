"""Requirements on an audit, for a build to pass or fail by."""

from collections.abc import Sequence

import polars as pl

from evenhand.auditing.standard import judge_ratio
from evenhand.criteria import FOUR_FIFTHS, criterion_named
from evenhand.errors import InputError
from evenhand.options import choice, number, several


def parse_requirement(requirement: str) -> str | float:
    """Return a criterion's name, or a least impact ratio."""
    name, _, ratio = requirement.strip().lower().replace("-", "_").replace(">=", "=").partition("=")
    if name.strip() == "impact_ratio":
        return number("require", ratio or FOUR_FIFTHS, 0, 1)
    if name.replace(".", "").isdigit():
        return number("require", name, 0, 1)
    return criterion_named(requirement, "require").name


def check_requirements(require: Sequence[str], fail_on: str) -> None:
    """Refuse a misspelt requirement before a long scan."""
    accepted_verdicts(fail_on)
    for requirement in require:
        parse_requirement(requirement)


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
    for requirement in (parse_requirement(str(each)) for each in several(require)):
        for attribute in attributes:
            if isinstance(requirement, str):
                words = requirement.replace("_", " ")
                verdict, reason = _criterion(verdicts.filter(attribute=attribute), requirement)
            else:
                words = f"an impact ratio of at least {requirement:g}"
                verdict, reason = _ratio(impact.filter(attribute=attribute), requirement)
            if verdict not in accepted:
                unmet.append(f"Required {words} by {attribute}: {verdict}. {reason}")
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
    impact = impact.drop_nulls("value").sort("value")
    if impact.is_empty():
        return "undefined", "No one has the favourable decision."
    low, high = impact.select(pl.col("low", "high").min()).row(0)
    return judge_ratio(low, high, least), (
        f"The least is {impact['value'][0]:.3f}, for {impact['group'][0]!r} "
        f"({low:.3f} to {high:.3f})."
    )
