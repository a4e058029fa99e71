"""What the recommender's checks return: tidy tables, with no row for any one user."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import polars as pl

from evenhand.errors import InputError
from evenhand.results import ESTIMATE, Result, columns

# What an attacker is shown.
LISTS = "lists"
UNFILTERED = "lists with seen items"
POPULARITY = "popularity"
VECTORS = "vectors"

# What the lists' mix of categories is set beside.
CLICKS = "clicks"
BASELINE = "baseline"

# Whose ranking is judged, beside LISTS and POPULARITY.
SERVED = "served"
BOTH = "u_b + u_d"

# What is ranked.
IMPRESSIONS = "impressions"
CATALOGUE = "catalogue"

BEFORE, AFTER = "before", "after"

LEAKS, NOT_DETECTED, INVALID = "leaks", "not detected", "invalid"


# The rows for everyone together have no group.
_QUALITY = {"task": str, "ranker": str, "group": str, "metric": str, "users": int, **ESTIMATE}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ListAudit(Result):
    """What recommendation lists reveal of an attribute, and what each group is shown.

    `leakage` has every attacker's figures, on the real labels and on shuffled ones. `verdicts` has
    the best attacker's AUC for each thing attacked, and `control`, the best AUC on shuffled labels.
    `over_time` has the same for several of a user's lists or vectors together. `mixes` has how far
    a group's mix of categories is from everyone else's, and `reach` how widely the lists spread.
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
    teachers: int = 0  # users, beside the audited, from whom the attackers learnt
    groups: pl.DataFrame = columns(group=str, users=int)
    verdicts: pl.DataFrame = columns(
        source=str, k=int, attacker=str, **ESTIMATE, control=float, verdict=str
    )
    over_time: pl.DataFrame = columns(
        source=str, k=int, times=int, attacker=str, **ESTIMATE, control=float, verdict=str
    )
    mixes: pl.DataFrame = columns(source=str, group=str, **ESTIMATE)
    reach: pl.DataFrame = columns(
        of=str, source=str, offered=int, coverage=float, top_tenth=float, gini=float
    )
    leakage: pl.DataFrame = columns(
        source=str, k=int, attacker=str, shuffled=bool, metric=str, **ESTIMATE
    )
    exposure: pl.DataFrame = columns(category=str, group=str, **ESTIMATE, clicked=float)
    quality: pl.DataFrame = columns(**_QUALITY)

    def verdict(self, source: str = LISTS, k: int | None = None) -> dict[str, Any]:
        """Return the row of `verdicts` for a source: for lists, at the audit's depth or at `k`."""
        rows = self.verdicts.filter(
            pl.col("k").is_null() | (pl.col("k") == (k or self.k)), source=source
        )
        if rows.is_empty():
            raise InputError(
                f"This audit did not attack {source!r} at that depth. See its verdicts."
            )
        return rows.row(0, named=True)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return super().from_dict({"over_time": [], "mixes": [], "reach": [], **document})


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
        if rows.is_empty():
            there = self.quality.filter(ranker=SERVED).select(
                pl.format("{} in {}", "metric", "task")
            )
            raise InputError(
                f"There is no {metric!r} in the task {task!r} for the ranker {ranker!r}. "
                f"Ask for one of: {', '.join(there.to_series().unique(maintain_order=True))}."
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
    other_audits: Mapping[str, ListAudit] = field(default_factory=dict)  # of further attributes
    final: bool = False  # the held-out clicks were learnt too, after the evaluation
    epochs: pl.DataFrame = columns(
        stage=str, epoch=int, loss=float, validation=float, seconds=float
    )

    @property
    def audits(self) -> list[ListAudit]:
        """One for each attribute whose leakage could be measured."""
        return [self.audit, *self.other_audits.values()] if self.audit else []

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        parts = {
            "evaluation": Evaluation.from_dict(document["evaluation"]),
            "audit": document["audit"] and ListAudit.from_dict(document["audit"]),
            "other_audits": {
                name: ListAudit.from_dict(each)
                for name, each in document.get("other_audits", {}).items()
            },
        }
        return super().from_dict({**document, **parts})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ErasureReport(Result):
    """What an eraser hides and what it costs, on vectors that had no part in fitting it.

    `verdicts` has the best attacker's AUC at each `stage`, before and after, and `quality` the
    accuracy on held-out clicks. `overlap` is the share of a top 10 that stays in it.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> vectors = model.embed(log, before_test=True)
        >>> items = model.serve(log).item_table()
        >>> rec.erase(vectors, items, log, attribute="gender").report.verdicts["stage"].n_unique()
        2
    """

    kind = "rec_erasure"
    FORMAT = "evenhand.rec_erasure"

    attributes: tuple[str, ...]
    strength: float
    fitted_users: int
    withheld_users: int
    confidence: float
    overlap: float | None
    verdicts: pl.DataFrame = columns(
        attribute=str,
        stage=str,
        source=str,
        k=int,
        times=int,
        attacker=str,
        **ESTIMATE,
        verdict=str,
    )
    quality: pl.DataFrame = columns(**_QUALITY)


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
