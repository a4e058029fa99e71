"""What the recommender's checks return: tidy tables, with no row for any one user."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from evenhand.results import ESTIMATE, Result, columns

# What an attacker is shown.
LISTS = "lists"
UNFILTERED = "lists with seen items"
POPULARITY = "popularity"
VECTORS = "vectors"

# Whose ranking is judged, beside LISTS and POPULARITY.
SERVED = "served"
BOTH = "u_b + u_d"

# What is ranked.
IMPRESSIONS = "impressions"
CATALOGUE = "catalogue"

LEAKS, NOT_DETECTED, INVALID = "leaks", "not detected", "invalid"


# The rows for everyone together have no group.
_QUALITY = {"task": str, "ranker": str, "group": str, "metric": str, "users": int, **ESTIMATE}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ListAudit(Result):
    """What recommendation lists reveal of an attribute, and what each group is shown.

    `leakage` has every attacker's figures, on the real labels and on shuffled ones. `verdicts` has
    the best attacker's AUC for each thing attacked, and `control`, the best AUC on shuffled labels.
    `exposure` has each category's share of a group's top `k`, beside its share of their clicks.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> rec.audit(model.recommend(log), log, attribute="gender").verdict()["source"]
        'lists'
    """

    kind = "rec_audit"
    FORMAT = "evenhand.rec_audit"

    attribute: str
    k: int
    confidence: float
    groups: pl.DataFrame = columns(group=str, users=int)
    verdicts: pl.DataFrame = columns(
        source=str, k=int, attacker=str, **ESTIMATE, control=float, verdict=str
    )
    leakage: pl.DataFrame = columns(
        source=str, k=int, attacker=str, shuffled=bool, metric=str, **ESTIMATE
    )
    exposure: pl.DataFrame = columns(category=str, group=str, **ESTIMATE, clicked=float)
    quality: pl.DataFrame = columns(**_QUALITY)

    def verdict(self, source: str = LISTS) -> dict[str, Any]:
        """Return the row of `verdicts` for a source, at the greatest depth attacked."""
        return self.verdicts.filter(source=source).row(-1, named=True)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Result):
    """How well a model ranks held-out clicks, overall and by group, beside popularity.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> 0 < rec.evaluate(model, log).value("auc", "impressions") < 1
        True
    """

    kind = "rec_evaluation"
    FORMAT = "evenhand.rec_evaluation"

    recipe: str
    test: str
    cases: int
    attribute: str | None
    confidence: float
    quality: pl.DataFrame = columns(**_QUALITY)

    def value(self, metric: str, task: str = CATALOGUE, ranker: str = SERVED) -> float:
        """Return one figure for everyone together, such as `value("auc", "impressions")`."""
        rows = self.quality.filter(
            pl.col("group").is_null(), metric=metric, task=task, ranker=ranker
        )
        return float(rows["value"].item())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TrainingReport(Result):
    """How training went: accuracy on held-out clicks, and leakage on withheld users.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> model.report.epochs["epoch"].to_list()
        [1]
    """

    kind = "rec_training"
    FORMAT = "evenhand.rec_training"

    recipe: str
    strength: float
    evaluation: Evaluation
    audit: ListAudit | None
    epochs: pl.DataFrame = columns(
        stage=str, epoch=int, loss=float, validation=float, seconds=float
    )

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        parts = {
            "evaluation": Evaluation.from_dict(document["evaluation"]),
            "audit": document["audit"] and ListAudit.from_dict(document["audit"]),
        }
        return super().from_dict({**document, **parts})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NewsDemo(Result):
    """Three recipes on a simulated log, and the lists of two simulated readers."""

    kind = "rec_demo"
    FORMAT = "evenhand.rec_demo"

    users: int
    reports: Mapping[str, TrainingReport]
    interests: pl.DataFrame = columns(user=str, gender=str, category=str, clicks=int)
    lists: pl.DataFrame = columns(user=str, recipe=str, rank=int, title=str, category=str)
    leanings: Mapping[str, str]  # the gender that a topic goes with, if any

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        reports = {name: TrainingReport.from_dict(of) for name, of in document["reports"].items()}
        return super().from_dict({**document, "reports": reports})
