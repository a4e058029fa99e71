"""The walk-through on UCI Adult: is there a gap, why, who is failed, and what would mend it."""

from pathlib import Path
from typing import Any

import polars as pl

from evenhand.auditing.audit import audit
from evenhand.auditing.result import Audit
from evenhand.criteria import MAIN_CRITERIA
from evenhand.demos.census import adult, adult_scores
from evenhand.estimators.searching.alternatives_table import alternatives_table
from evenhand.explaining.explain import explain
from evenhand.explaining.subgroups.subgroups import subgroups
from evenhand.formatting import figure, people
from evenhand.io.writing.tables import write_table
from evenhand.repairing.repair import repair
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table
from evenhand.reporting.report import write_report
from evenhand.reporting.view import summarise
from evenhand.reporting.views.audit import findings
from evenhand.reporting.views.audit.tables import AttributeTables
from evenhand.reporting.wording import MOST_GROUPS_SHOWN

_LABEL = "high_income"
_DECIDING: Any = {"score": "score", "threshold": 0.5}
_CONTROLS = ["education_num", "hours_per_week", "age", "occupation"]
_RATIO = 0.8


def walk_through(html: Path, scores: Path | None) -> list[Block]:
    test = adult_scores("test")
    rows = adult("test").with_columns(test["score"])
    found: Audit = audit(
        test, groups=["sex", "race"], label=_LABEL, intersection=False, **_DECIDING
    )
    write_report(found, html)
    why = explain(rows, groups="sex", controls=_CONTROLS, **_DECIDING)
    features = ["sex", "race", "age", "education_num"]
    who = subgroups(rows, features=features, label=_LABEL, **_DECIDING)
    next_steps = f"The full audit, by sex and by race, is in {html}."
    if scores:
        write_table(test, scores)
        next_steps += f" The test rows are in {scores}; try `audit` on them."
    return [
        Paragraph(
            "A logistic regression predicts who earns over $50,000 in the UCI Adult data (Becker "
            f"and Kohavi; CC BY 4.0). It selects from a score of 0.5. Here it is judged on "
            f"{people(len(test))} test rows."
        ),
        Heading("1. Is there a gap? (audit)"),
        Bullets([row["said"] for row in findings.leading(found, "sex")]),
        AttributeTables(found, "sex", MOST_GROUPS_SHOWN).compact(),
        Heading("2. What is left after controls? (explain)"),
        summarise(why)[0],
        Heading("3. Whom does it fail? (subgroups)"),
        summarise(who)[0],
        Heading("4. What would mend it? (alternatives, repair)"),
        *_repairs(rows),
        Paragraph(next_steps),
    ]


def _repairs(rows: pl.DataFrame) -> list[Block]:
    """Each is fitted on other rows, and selects about as many people as the model does."""
    held_out = adult_scores("held_out")
    columns: Any = {"groups": "sex", "label": _LABEL}
    selected = pl.col("score") >= _DECIDING["threshold"]
    model = alternatives_table(
        adult("train"),
        **columns,
        features=[*_CONTROLS, "marital_status", "relationship", "capital_gain"],
        learner="logistic",
        budget=held_out.select(selected.mean()).item(),
        min_ratio=_RATIO,
        drop_features=False,
    )
    decisions = {"nothing": rows.select(selected).to_series(), "one new model": model.predict(rows)}
    for criterion in ("independence", "separation"):
        policy = repair(held_out, **columns, **_DECIDING, criterion=criterion)
        decisions[f"cut-offs for {criterion}"] = policy.decide(rows, id="person")
    audits = {
        name: audit(rows.with_columns(decision=each), **columns, decision="decision")
        for name, each in decisions.items()
    }
    return [
        Table(
            ["", "accuracy", "impact ratio", *MAIN_CRITERIA[1:]],
            [[name, *_figures(each)] for name, each in audits.items()],
        ),
        Paragraph(
            "The last two columns are gaps. The new model has no column for sex, though "
            "relationship often tells it. It was chosen "
            f"to promise a ratio of {_RATIO} on new people. Cut-offs by group need the group, and "
            "are unlawful in some settings. Base rates differ, so closing one gap opens another: "
            "you have to choose."
        ),
    ]


def _figures(result: Audit) -> list[str]:
    right = result.rates.filter(metric="accuracy")
    accuracy = float(right["count"].sum()) / float(right["total"].sum())
    gaps = findings.main_verdicts(result, "sex")["value"][1:]
    return [figure(each) for each in (accuracy, min(result.impact["value"]), *gaps)]
