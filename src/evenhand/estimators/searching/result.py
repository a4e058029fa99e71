"""What `alternatives` found. This module does not import scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from evenhand.applying.additive import AdditiveRule
from evenhand.applying.cutter import Cutter
from evenhand.errors import InputError, RefusalError
from evenhand.io.paths import PathLike
from evenhand.io.reading import Reading
from evenhand.repairing.rule_result import rule_digest
from evenhand.results import ESTIMATE, Result, columns, table_names, unsaved
from evenhand.stats.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Alternatives(Result):
    """Every model that was tried, and the one chosen: one ordinary model, with one cut-off.

    The group was used to fit it, and is never used to decide. If no candidate would do, `chosen` is
    None, and so are `estimator` and `threshold`. A saved file holds the figures; one from
    `alternatives_table` holds the model too.

    Attributes:
        table: a row for each candidate, on held-out rows at the same share `selected`. `ratio` is
            the least impact ratio, and `gap` the criterion's widest. `bound` is what can be vouched
            for in the terms of the promise, allowing for the whole search. A failure has a
            `reason`.
        changes: each of those figures less the baseline's, with an interval.
        groups: each group's rate of the favourable decision `before` and `after`, and the shares of
            it that `gained` and `lost` one. With nothing chosen, it is for the nearest candidate.
        proxies: the AUC with which the learner tells the worst-off group from the rest.
        confidence: that of the promise, or 0 if it is for the held-out rows alone.
        estimator: the chosen model, of the learner's own class.
        threshold: the score from which it selects: the positive class's `predict_proba`, or else
            its `decision_function`.
        features: the places of the columns that it takes, if one was dropped.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import alternatives
        >>> X, y, sex = adult_arrays()
        >>> found = alternatives(LogisticRegression(), X, y, sensitive_features=sex, budget=0.4)
        >>> scores = found.estimator.predict_proba(X)[:, 1]
        >>> bool((found.predict(X) == (scores >= found.threshold)).all())
        True
    """

    kind = "alternatives"
    FORMAT = "evenhand.alternatives"

    table: pl.DataFrame = columns(
        candidate=str,
        kind=str,
        chosen=bool,
        keeps=bool,
        selected=float,
        ratio=float,
        gap=float,
        bound=float,
        accuracy=float,
        cost=float,
        auc=float,
        seconds=float,
        reason=str,
    )
    changes: pl.DataFrame = columns(candidate=str, measure=str, **ESTIMATE)
    groups: pl.DataFrame = columns(
        attribute=str, group=str, people=float, before=float, after=float, gained=float, lost=float
    )
    proxies: pl.DataFrame = columns(attribute=str, group=str, auc=float, low=float, high=float)
    chosen: str | None
    nearest: str
    threshold: float | None
    features: Sequence[int] | None
    criteria: Mapping[str, float | None]
    min_ratio: float | None
    max_loss: float | None
    has_costs: bool
    references: Mapping[str, str]
    budget: float
    confidence: float
    fitted_rows: int
    held_out_rows: int
    options: Mapping[str, Any]
    edited: bool = False
    rule: AdditiveRule | None = None
    cutoff: float | None = None  # on the rule's margin
    estimator: Any = unsaved()
    serving: Any = unsaved()

    @property
    def view_name(self) -> str:
        return "edited_rule" if self.edited else self.kind

    def predict(self, X: Any) -> Any:
        """Each row's decision, as one of the labels. For a table's model, it is true or false."""
        if self.rule is not None:
            return self._cutter().values(X)[1]
        return self._serving().predict(X)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's calibrated chance. A refit's own scores are no chances of the outcome."""
        if self.rule is None:
            return np.asarray(self._serving().predict_proba(X))
        chance = self._cutter().values(X)[0]
        return np.column_stack([1 - chance, chance])

    def apply(
        self,
        rows: Any,
        *,
        out: PathLike | None = None,
        prefix: str = "",
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> Any:
        """For a table's model, add `calibrated` and `decision` as `Policy.apply` adds its own."""
        return self._cutter().apply(rows, out, prefix, Reading(sheet, encoding))

    def to_sql(self, table: str, dialect: str = "duckdb", *, prefix: str = "") -> str:
        """A SELECT that does to `table` what `apply` does: for "duckdb", "postgres" or "spark"."""
        return self._cutter().to_sql(table, dialect, prefix)

    def document(self) -> dict[str, Any]:
        document = super().document()
        rule = document.pop("rule")
        document |= rule.to_dict() if rule else {"model": None}
        return document | {"rule_digest": _digest(document)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        rule = None if document["model"] is None else AdditiveRule.from_dict(document)
        if document["rule_digest"] != _digest(document):
            document = {**document, **{name: [] for name in table_names(cls)}, "edited": True}
        if rule is not None and document["cutoff"] is None:
            raise ValueError("its model has no cutoff")
        return super().from_dict({**document, "rule": rule})

    def _check_chosen(self) -> None:
        if self.chosen is None:
            raise RefusalError(
                "The search chose no model, so there is none to use. Its summary says what came "
                "nearest."
            )

    def _serving(self) -> Any:
        self._check_chosen()
        if self.serving is None:
            raise InputError(
                "A saved search holds no model of your own learner. Store `estimator` as you "
                "store your models."
            )
        return self.serving

    def _cutter(self) -> Cutter:
        self._check_chosen()
        if self.rule is None or self.cutoff is None:
            raise InputError(
                "Only the learners of `evenhand alternatives` and `alternatives_table` are saved "
                "and exported. Serve your own by `estimator` and `threshold`."
            )
        return Cutter(self.rule, "calibrated", self.cutoff)


def _digest(document: Mapping[str, Any]) -> str:
    return rule_digest({"model": [document["model"], document["cutoff"]]})
