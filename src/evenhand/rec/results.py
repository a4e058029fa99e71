"""What the recommender's checks return: tidy tables, with no row for any one user."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import polars as pl

from evenhand.data.origin import Origin
from evenhand.data.tables import ESTIMATE, restored_fields, stored_fields, table
from evenhand.display import Result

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


@dataclass(frozen=True, repr=False)
class _Stored(Result):
    origin: Origin = field(default_factory=Origin, compare=False, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as versioned JSON values."""
        return {"format": f"evenhand.{self.kind}", "version": 1, **stored_fields(self)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return cls(**restored_fields(cls, document))


@dataclass(frozen=True, repr=False)
class ListAudit(_Stored):
    """What recommendation lists reveal of an attribute, and what each group is shown.

    `leakage` has every attacker's figures, on the real labels and on shuffled ones. `verdicts` has
    the best attacker's AUC for each thing attacked, and `control`, the best AUC on shuffled labels.
    `exposure` has each category's share of a group's top `k`, beside its share of their clicks.
    """

    kind: ClassVar[str] = "rec_audit"

    attribute: str
    k: int
    confidence: float
    notes: tuple[str, ...]
    groups: pl.DataFrame = table(group=str, users=int)
    verdicts: pl.DataFrame = table(
        source=str, k=int, attacker=str, **ESTIMATE, control=float, verdict=str
    )
    leakage: pl.DataFrame = table(
        source=str, k=int, attacker=str, shuffled=bool, metric=str, **ESTIMATE
    )
    exposure: pl.DataFrame = table(category=str, group=str, **ESTIMATE, clicked=float)
    quality: pl.DataFrame = table(**_QUALITY)

    def verdict(self, source: str = LISTS) -> dict[str, Any]:
        """Return the row of `verdicts` for a source, at the greatest depth attacked."""
        return self.verdicts.filter(source=source).row(-1, named=True)


@dataclass(frozen=True, repr=False)
class Evaluation(_Stored):
    """How well a model ranks held-out clicks, overall and by group, beside popularity."""

    kind: ClassVar[str] = "rec_evaluation"

    recipe: str
    test: str
    cases: int
    attribute: str | None
    confidence: float
    notes: tuple[str, ...]
    quality: pl.DataFrame = table(**_QUALITY)

    def value(self, metric: str, task: str = CATALOGUE, ranker: str = SERVED) -> float:
        """Return one figure for everyone together, such as `value("auc", "impressions")`."""
        rows = self.quality.filter(
            pl.col("group").is_null(), metric=metric, task=task, ranker=ranker
        )
        return float(rows["value"].item())


@dataclass(frozen=True, repr=False)
class TrainingReport(_Stored):
    """How training went: accuracy on held-out clicks, and leakage on withheld users."""

    kind: ClassVar[str] = "rec_training"

    recipe: str
    strength: float
    notes: tuple[str, ...]
    evaluation: Evaluation
    audit: ListAudit | None
    epochs: pl.DataFrame = table(stage=str, epoch=int, loss=float, validation=float, seconds=float)

    def to_dict(self) -> dict[str, Any]:
        audit = self.audit.to_dict() if self.audit else None
        return super().to_dict() | {"evaluation": self.evaluation.to_dict(), "audit": audit}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        parts = {
            "evaluation": Evaluation.from_dict(document["evaluation"]),
            "audit": document["audit"] and ListAudit.from_dict(document["audit"]),
        }
        return super().from_dict({**document, **parts})


@dataclass(frozen=True, repr=False)
class NewsDemo(Result):
    """Three recipes on a simulated log, and the lists of two simulated readers."""

    kind: ClassVar[str] = "rec_demo"

    users: int
    reports: Mapping[str, TrainingReport]
    interests: pl.DataFrame  # user, gender, category, clicks
    lists: pl.DataFrame  # user, recipe, rank, title, category
    leanings: Mapping[str, str]  # the gender that a topic goes with, if any
    origin: Origin = field(default_factory=Origin, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": f"evenhand.{self.kind}",
            "version": 1,
            "users": self.users,
            "reports": {recipe: report.to_dict() for recipe, report in self.reports.items()},
            "interests": self.interests.to_dicts(),
            "lists": self.lists.to_dicts(),
            "leanings": dict(self.leanings),
        }
