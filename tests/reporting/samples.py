"""Results of every kind, made from simulated rows, and a reader for their pages."""

from functools import cache
from html.parser import HTMLParser

import numpy as np
import polars as pl
from tables import NEEDS, SCORED, scored

import evenhand as eh
from evenhand.demos.simulated import triage

AWKWARD = ["<script>alert(1)</script>", "$10k-$20k", "[bold]", "女性", "constructor", 'a"b&amp;']
DECIDING = {**SCORED, "threshold": 0.5}


def named(names, rows=3000):
    """Scored rows whose groups have these names."""
    base_rates = np.linspace(0.2, 0.6, len(names))
    table = scored(rows, base_rates, [1.5] * len(names))
    return table.with_columns(pl.col("g").replace({f"g{at}": n for at, n in enumerate(names)}))


def long_names(count):
    start = "Native Hawaiian or Other Pacific Islander, not Hispanic or Latino"
    return [f"{start}, region {number}" for number in range(count)]


@cache
def rows():
    at = pl.col("id")
    return scored(3000).with_columns(
        race=pl.format("race {}", at % 3),
        job=pl.format("job {}", at // 7 % 2),
        day=pl.date(2025, 1 + at // 11 % 4, 5),
        other=pl.col("s") ** 2,
        grade=(pl.col("s") * 3).cast(int).cast(str),
        true_grade=((pl.col("s") + pl.col("y")) * 1.49).cast(int).cast(str),
    )


def _comparison():
    from evenhand.estimators import compare_table

    table, methods = rows().select("g", "y", "s"), ["reweighing", "thresholds"]
    return compare_table(
        table, groups="g", label="y", learner="logistic", methods=methods, progress=False
    )


def _alternatives(**options):
    from evenhand.estimators import alternatives_table

    table = rows().select("g", "y", "s", "job")
    return alternatives_table(
        table, groups="g", label="y", learner="logistic", budget=0.5, **options
    )


def _classes(call):
    return call(triage(3000), groups="sex", label="need", score=NEEDS, criterion="independence")


MAKERS = {
    "alternatives": lambda: _alternatives(max_loss=0.02),
    "no alternative": lambda: _alternatives(min_ratio=0.99),
    "ratio policy": lambda: eh.repair(rows(), **DECIDING, criterion="independence", min_ratio=0.7),
    "multicalibrator": lambda: eh.calibrate(
        rows(), label="y", score="other", features=["g", "job"]
    ),
    "class policy": lambda: _classes(eh.repair),
    "class frontier": lambda: _classes(eh.frontier),
    "number policy": lambda: eh.repair(
        rows(), groups="g", label="other", prediction="s", criterion="independence"
    ),
    "decisions": lambda: eh.audit(rows(), **DECIDING),
    "score": lambda: eh.audit(rows(), **SCORED),
    "no outcomes": lambda: eh.audit(rows(), groups="g", decision="d"),
    "law": lambda: eh.audit(rows(), groups=["g", "race"], score="s", preset="nyc-ll144"),
    "control": lambda: eh.audit(rows(), groups="g", decision="d", control="job"),
    "numeric": lambda: eh.audit(rows(), groups="g", label="other", prediction="s"),
    "jobs": lambda: eh.audit(rows(), groups="g", decision="d", by="job"),
    "law by job": lambda: eh.audit(
        rows(), groups=["g", "race"], decision="d", by="job", preset="nyc-ll144"
    ),
    "periods": lambda: eh.audit(rows(), groups="g", decision="d", period="day", every="month"),
    "models": lambda: eh.audit(rows(), groups="g", label="y", score=["s", "other"]),
    "thresholds": lambda: eh.audit(rows(), **SCORED, threshold=[0.3, 0.6]),
    "classes": lambda: eh.audit(
        rows(), groups="g", label="true_grade", decision="grade", multiclass=True
    ),
    "policy": lambda: eh.repair(rows(), **DECIDING, criterion="separation"),
    "policy without outcomes": lambda: eh.repair(
        rows(), groups="g", decision="d", criterion="independence"
    ),
    "calibrator": lambda: eh.calibrate(rows(), groups="race", label="y", score="s"),
    "frontier": lambda: eh.frontier(rows(), **DECIDING, criterion="independence"),
    "cutoffs": lambda: eh.frontier(rows(), **DECIDING, one_cutoff=True),
    "comparison": _comparison,
    "subgroups": lambda: eh.subgroups(
        rows(), features=["g", "race", "other"], label="y", decision="d"
    ),
    "no subgroups": lambda: eh.subgroups(rows(), features=["job", "race"], label="y", score="s"),
    "probabilities": lambda: eh.audit(
        rows().with_columns(p=pl.col("id") % 10 / 9, q=1 - pl.col("id") % 10 / 9),
        group_probabilities={"a": "p", "b": "q"},
        label="y",
        decision="d",
    ),
    "explanation": lambda: eh.explain(
        rows(), groups="g", decision="y", controls=["other", "race"], model="logit"
    ),
    "explanation of amounts": lambda: eh.explain(
        rows(), groups="g", amount="s", controls="other", by="race"
    ),
}


@cache
def result(name):
    return MAKERS[name]()


class Page(HTMLParser):
    """A page's tags, and its text: in all, and by the element that holds it."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.pieces = html, [], []
        self.feed(html)
        self.text = "".join(text for tag, text in self.pieces if tag != "style")

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.tags and data.strip():
            self.pieces.append((self.tags[-1], data))

    def within(self, tag):
        return [text for holder, text in self.pieces if holder == tag]
