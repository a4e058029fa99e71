"""The ClassPolicy: a repaired choice among several classes, and what it does."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self, cast

import numpy as np
import polars as pl
from msgspec import Meta
from numpy.typing import NDArray

from evenhand.applying.class_decider import ClassDecider
from evenhand.applying.classes import ClassRule
from evenhand.applying.rule import Rule
from evenhand.io.paths import PathLike
from evenhand.io.reading import Reading
from evenhand.privacy import HEAD_COUNT, blanked, withheld_rows
from evenhand.repairing.rule_result import RuleResult
from evenhand.results import columns
from evenhand.stats.arrays import Floats

_STAGES = {"before": float, "fitted": float}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassPolicy(RuleResult[ClassRule]):
    """A rule that gives each person a chance of each class. Its methods are those of `Policy`.

    `before` is the likeliest class, and `fitted` this policy, on the rows given. It assumes that
    new probabilities come from the model that it was fitted to.

    Attributes:
        criteria, mode, bound: as for `Policy`. The bound holds for every class together.
        groups: each group's size, and the shares of it whose class is `changed` and is left to
            chance.
        rates: for each group and class, the share given it (`selection_rate`) and its `tpr`.
        gaps: the gap in each of those, with its `bound`.
        overall: accuracy; or, with no outcomes, the accuracy that the probabilities claim.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import triage
        >>> score = {"low": "p_low", "medium": "p_medium", "high": "p_high"}
        >>> policy = eh.repair(triage(), groups="sex", score=score, criterion="independence")
        >>> policy.probability(triage()).shape
        (12000, 3)
    """

    kind = "class_policy"
    FORMAT = "evenhand.class_policy"
    RULE = ClassRule

    seed: Annotated[int, Meta(ge=0)]
    criteria: Mapping[str, float | None]
    mode: str
    bound: float
    groups: pl.DataFrame = columns(
        group=str, people=float, status=str, withheld=bool, changed=float, left_to_chance=float
    )
    rates: pl.DataFrame = columns(group=str, metric=str, name=str, **_STAGES)
    gaps: pl.DataFrame = columns(
        criterion=str, metric=str, name=str, **_STAGES, after=float, bound=float
    )
    overall: pl.DataFrame = columns(measure=str, **_STAGES)

    @property
    def classes(self) -> list[str | int]:
        """In the order of the columns of `probability`."""
        return list(self.rule.classes)

    def for_saving(self) -> Self:
        own = withheld_rows(self.groups)
        return replace(
            self, groups=blanked(self.groups, own, HEAD_COUNT), rates=blanked(self.rates, own)
        )

    def probability(self, rows: Any) -> Floats:
        """Each row's chance of being given each class, shaped (rows, classes)."""
        return np.column_stack(
            ClassDecider(cast("Rule", self.rule), "", self.seed, None).values(rows)[:-1]
        )

    def decide(self, rows: Any, id: str | None = None) -> NDArray[Any]:
        """Each row's class, which depends only on the policy, the row and its id."""
        return self._decider(id).values(rows)[-1]

    def apply(
        self,
        rows: Any,
        id: str | None = None,
        *,
        out: PathLike | None = None,
        prefix: str = "",
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> Any:
        """Add `probability_<class>` for each class, and `decision`."""
        return self._decider(id).apply(rows, out, prefix, Reading(sheet, encoding))

    def to_sql(
        self, table: str, id: str | None = None, dialect: str = "duckdb", *, prefix: str = ""
    ) -> str:
        """A SELECT that does to `table` what `apply` does: for "duckdb", "postgres" or "spark"."""
        return self._decider(id).to_sql(table, dialect, prefix)

    def _decider(self, id: str | None) -> ClassDecider:
        return ClassDecider.of(cast("Rule", self.rule), self.seed, id)
