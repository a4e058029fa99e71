"""The Policy: a repaired decision rule, and what it does."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import polars as pl

from evenhand.data.origin import Origin
from evenhand.data.storage import PathLike, Storable
from evenhand.data.tables import restored_fields, stored_fields, table
from evenhand.display import Result
from evenhand.policies.applying import Applier
from evenhand.policies.rule import Rule
from evenhand.stats.arrays import Flags, Floats

_STAGES = {"before": float, "fitted": float, "after": float}


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Result, Storable):
    """A rule that gives each person a chance of a positive decision.

    In the tables, `before` is the current rule on the rows given (or the best single cut-off,
    when there is no current rule), `fitted` is this policy on those rows, and `after` is what to
    expect of it on new people.

    Attributes:
        criteria: each criterion that was asked for, with its tolerance if it has one.
        mode: "promise", "best_effort" or "textbook".
        bound: on new people, no gap of those criteria exceeds this, at `confidence`.
        already_met: whether the current rule meets the request as it is.
        groups: each group's size, its share left to chance, and who gains and who loses.
        rates: each group's rates.
        gaps: the gap of each rate of every criterion, also those not asked for.
        overall: accuracy, cost and the share of positive decisions.
        roc: each group's ROC curve, thinned.
    """

    kind: ClassVar[str] = "policy"
    FORMAT: ClassVar[str] = "evenhand.policy"

    rule: Rule = field(compare=False)
    seed: int
    criteria: Mapping[str, float | None]
    mode: str
    confidence: float
    bound: float
    costs: tuple[float, float]
    budget: float | None
    floors: Mapping[str, float]
    deterministic: bool
    already_met: bool
    rows: float
    options: Mapping[str, Any]
    notes: tuple[str, ...]
    groups: pl.DataFrame = table(
        group=str, people=float, status=str, left_to_chance=float, gained=float, lost=float
    )
    rates: pl.DataFrame = table(group=str, metric=str, **_STAGES)
    gaps: pl.DataFrame = table(criterion=str, metric=str, **_STAGES, bound=float)
    overall: pl.DataFrame = table(measure=str, **_STAGES)
    roc: pl.DataFrame = table(group=str, fpr=float, tpr=float)
    origin: Origin = field(default_factory=Origin, compare=False)

    def probability(self, rows: Any) -> Floats:
        """Each row's chance of a positive decision.

        `rows` is a path, a frame, a dict of arrays, or a dict of one person's values. A group that
        the policy has never seen, or a missing score, raises an `InputError` that names it.
        """
        return self._applier.values(rows)[0]

    def decide(self, rows: Any, id: str | None = None) -> Flags:
        """Each row's decision, which depends only on the policy, the row and its id.

        `id` names the column that tells people apart. A policy that leaves nothing to chance
        needs none.
        """
        return self._applier.values(rows, self._applier.drawn_on(id))[1]

    def apply(
        self,
        rows: Any,
        id: str | None = None,
        *,
        out: PathLike | None = None,
        prefix: str = "",
        sheet: str | None = None,
    ) -> Any:
        """Add the columns `probability` and `decision`, with `prefix` before their names.

        The result is the same kind of container, and `rows` is left as it was. A lazy frame is
        checked in one scan and stays lazy. With `out`, the result goes to that file instead, and
        the number of rows is returned.
        """
        return self._applier.apply(rows, id, out, prefix, sheet)

    def to_sql(
        self, table: str, id: str | None = None, dialect: str = "duckdb", *, prefix: str = ""
    ) -> str:
        """A SELECT that does to `table` what `apply` does: for "duckdb", "postgres" or "spark".

        It stops with an error on a row that the policy cannot decide.
        """
        return self._applier.to_sql(table, id, dialect, prefix)

    @cached_property
    def _applier(self) -> Applier:
        return Applier(self.rule, self.seed)

    def to_dict(self) -> dict[str, Any]:
        return self.header() | self.rule.to_dict() | stored_fields(self)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Policy":
        if type(document["seed"]) is not int:
            raise ValueError("its seed is not a whole number")
        return cls(Rule.from_dict(document), **restored_fields(cls, document))
