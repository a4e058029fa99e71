"""The walk-through on UCI Adult: audit a model, repair it three ways, and compare."""

from pathlib import Path
from typing import Any

import polars as pl

from evenhand.auditing.audit import audit
from evenhand.auditing.result import Audit
from evenhand.criteria import MAIN_CRITERIA
from evenhand.demos.census import adult_scores
from evenhand.formatting import figure, people
from evenhand.io.writing.tables import write_table
from evenhand.repairing.calibration.calibrate import calibrate
from evenhand.repairing.repair import repair
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table
from evenhand.reporting.report import write_report
from evenhand.reporting.views.audit import findings
from evenhand.reporting.views.audit.tables import AttributeTables
from evenhand.reporting.views.policy.summary import rules
from evenhand.reporting.wording import GROUP_RULES_AND_THE_LAW, MOST_GROUPS_SHOWN

_THRESHOLD = 0.5
_LABEL = "high_income"


def walk_through(html: Path, scores: Path | None) -> list[Block]:
    held_out, test = adult_scores("held_out"), adult_scores("test")
    unrepaired = _audit(
        test, groups=["sex", "race"], score="score", threshold=_THRESHOLD, intersection=False
    )
    write_report(unrepaired, html)
    blocks: list[Block] = [
        Paragraph(
            "A plain logistic regression predicts who earns over $50,000 in the UCI Adult data "
            f"(Becker and Kohavi; CC BY 4.0). It is audited on {people(len(test))} test rows, and "
            f"repaired on {people(len(held_out))} other rows that it never saw."
        ),
        Heading("1. The audit"),
    ]
    for attribute in unrepaired.attributes:
        found = findings.leading(unrepaired, attribute)
        blocks.append(Bullets([row["said"] for row in found], f"By {attribute}"))
        blocks.append(AttributeTables(unrepaired, attribute, MOST_GROUPS_SHOWN).compact())
    blocks.append(Paragraph(f"{findings.decision_key(unrepaired)} {findings.standard(unrepaired)}"))
    blocks += _repairs(held_out, test, unrepaired)
    next_steps = f"The full audit is in {html}."
    if scores:
        write_table(test, scores)
        next_steps += f" The test rows are in {scores}; try `audit` on them."
    return [*blocks, Paragraph(next_steps)]


def _audit(rows: pl.DataFrame, **options: Any) -> Audit:
    result: Audit = audit(rows, label=_LABEL, **options)
    return result


def _repairs(held_out: pl.DataFrame, test: pl.DataFrame, unrepaired: Audit) -> list[Block]:
    columns: Any = {"groups": "sex", "label": _LABEL, "score": "score"}
    blocks: list[Block] = [Heading("2. Three repairs, by sex")]
    audits = {"nothing": unrepaired}
    for criterion in ("independence", "separation"):
        policy = repair(held_out, criterion=criterion, threshold=_THRESHOLD, **columns)
        decided = test.with_columns(decision=policy.decide(test, id="person"))
        audits[criterion] = _audit(decided, groups="sex", decision="decision")
        blocks.append(Paragraph(f"For {criterion}, selecting as many people as before:"))
        blocks.append(Bullets(rules(policy, policy.groups["group"].to_list())))
    calibrated = test.with_columns(score=calibrate(held_out, **columns).transform(test))
    audits["sufficiency"] = _audit(calibrated, groups="sex", score="score", threshold=_THRESHOLD)
    before, after = (
        audits[name].score_sufficiency.filter(attribute="sex")["value"][0]
        for name in ("nothing", "sufficiency")
    )
    base_rates, *conflicts = findings.conflicts(unrepaired, "sex")
    return [
        *blocks,
        Paragraph(f"For sufficiency: calibrate the score by sex, and select from {_THRESHOLD}."),
        Paragraph(GROUP_RULES_AND_THE_LAW),
        Heading("3. What each gains and costs, on the test set"),
        Table(
            ["repaired for", "accuracy", *(f"{name} gap" for name in MAIN_CRITERIA)],
            [[name, *_figures(each)] for name, each in audits.items()],
        ),
        Paragraph(
            "The sufficiency gap above is in PPV or NPV, which calibration does not equalise. "
            "Judge it on the score: at the same score, the sexes' outcome rates differ by "
            f"{figure(before)} before calibration and {figure(after)} after."
        ),
        Paragraph(base_rates),
        Bullets(conflicts),
    ]


def _figures(result: Audit) -> list[str]:
    right = result.rates.filter(attribute="sex", metric="accuracy")
    gaps = findings.main_verdicts(result, "sex")["value"]
    return [figure(float(right["count"].sum()) / float(right["total"].sum())), *map(figure, gaps)]
