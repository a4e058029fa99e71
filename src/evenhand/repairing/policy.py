"""The Policy: a repaired decision rule, and what it does."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import polars as pl
from msgspec import Meta

from evenhand.applying.applier import Applier
from evenhand.applying.decider import Decider
from evenhand.applying.group_rule import GroupRule
from evenhand.io.paths import PathLike
from evenhand.io.reading import Reading
from evenhand.privacy import HEAD_COUNT, blanked, withheld_rows
from evenhand.repairing.rule_result import RuleResult
from evenhand.results import columns
from evenhand.stats.arrays import Flags, Floats

_STAGES = {"before": float, "fitted": float, "after": float}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Policy(RuleResult[GroupRule]):
    """A rule that gives each person a chance of a positive decision.

    In the tables, `before` is the current rule on the rows given (or the best single cut-off,
    when there is no current rule), `fitted` is this policy on those rows, and `after` is what to
    expect of it on new people.

    It assumes that new scores come from the model that it was fitted to, and refuses a batch that
    is on another scale.

    Attributes:
        criteria: each criterion that was asked for, with its tolerance if it has one.
        mode: "promise", "best_effort" or "textbook".
        bound: on new people, no gap of those criteria exceeds this, at `confidence`.
        already_met: whether the current rule meets the request as it is.
        groups: each group's size, its share left to chance, and who gains and who loses.
        rates: each group's rates.
        gaps: the gap of each rate of every criterion, also those not asked for.
        ratios: with `min_ratio`, the lowest group's rate over the highest's. On new people it is at
            least `bound`.
        overall: accuracy, cost and the share of positive decisions.
        roc: each group's ROC curve, thinned.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> columns = {"groups": "sex", "label": "high_income", "score": "score"}
        >>> policy = eh.repair(adult_scores(), **columns, criterion="separation")
        >>> policy.decide({"person": 17, "sex": "Female", "score": 0.9}, id="person").tolist()
        [True]
    """

    kind = "policy"
    FORMAT = "evenhand.policy"

    seed: Annotated[int, Meta(ge=0)]
    criteria: Mapping[str, float | None]
    mode: str
    bound: float
    costs: tuple[float, float]
    budget: float | None
    floors: Mapping[str, float]
    deterministic: bool
    already_met: bool
    min_ratio: float | None = None
    groups: pl.DataFrame = columns(
        group=str,
        people=float,
        status=str,
        withheld=bool,
        left_to_chance=float,
        gained=float,
        lost=float,
    )
    rates: pl.DataFrame = columns(group=str, metric=str, **_STAGES)
    gaps: pl.DataFrame = columns(criterion=str, metric=str, **_STAGES, bound=float)
    ratios: pl.DataFrame = columns(metric=str, **_STAGES, bound=float)
    overall: pl.DataFrame = columns(measure=str, **_STAGES)
    roc: pl.DataFrame = columns(group=str, fpr=float, tpr=float)

    @property
    def ratio_bound(self) -> float | None:
        """With `min_ratio`: on new people, no ratio is under this, at `confidence`."""
        return min(self.ratios["bound"].drop_nulls(), default=None)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return super().from_dict({"ratios": [], **document})  # 0.1.0 held no ratios

    def for_saving(self) -> Self:
        own = withheld_rows(self.groups)
        if not len(few := self.groups.filter(own)):
            return self
        gaps, ratios = self.gaps, self.ratios
        if "compared" in few["status"]:  # a gap is mostly its smallest group's rate
            not_asked = ~pl.col("criterion").is_in(list(self.criteria))
            gaps = blanked(gaps, not_asked, ["after"]).with_columns(before=pl.lit(None, pl.Float64))
            ratios = ratios.with_columns(before=pl.lit(None, pl.Float64))
        return replace(
            self,
            ratios=ratios,
            groups=blanked(self.groups, own, HEAD_COUNT),
            rates=blanked(self.rates, own),
            gaps=gaps,
            roc=self.roc.filter(~own),
        )

    def probability(self, rows: Any) -> Floats:
        """Each row's chance of a positive decision.

        `rows` is a path, a frame, a dict of arrays, or a dict of one person's values. A group that
        the policy has never seen, or a missing score, raises an `InputError` that names it.
        """
        return Applier(self.rule, "probability").values(rows)[0]

    def decide(self, rows: Any, id: str | None = None) -> Flags:
        """Each row's decision, which depends only on the policy, the row and its id.

        `id` names the column that tells people apart. A policy that leaves nothing to chance
        needs none.
        """
        return Decider.of(self.rule, self.seed, id).values(rows)[1]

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
        """Add the columns `probability` and `decision`, with `prefix` before their names.

        The result is the same kind of container, and `rows` is left as it was. A lazy frame is
        checked in one scan and stays lazy. With `out`, the result goes to that file instead, and
        the number of rows is returned, with their `balance` and any `notes` as attributes.
        """
        return Decider.of(self.rule, self.seed, id).apply(
            rows, out, prefix, Reading(sheet, encoding)
        )

    def to_sql(
        self, table: str, id: str | None = None, dialect: str = "duckdb", *, prefix: str = ""
    ) -> str:
        """A SELECT that does to `table` what `apply` does: for "duckdb", "postgres" or "spark".

        It stops with an error on a row that the policy cannot decide.
        """
        return Decider.of(self.rule, self.seed, id).to_sql(table, dialect, prefix)
