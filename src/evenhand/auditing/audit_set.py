"""Several audits side by side: by job, period, model, threshold or class."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from evenhand.auditing.gate import accepted_verdicts
from evenhand.auditing.result import Audit
from evenhand.errors import InputError
from evenhand.messages import listing, suggestion
from evenhand.privacy import FEWEST_SHOWN, blanked
from evenhand.results import ESTIMATE, Result, columns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuditSet(Result):
    """Audits by name, as in `audits["Sales"]`. Their tables stack, with that name in `audit`.

    Each audit's intervals hold on their own, except that those of classes hold together.

    Attributes:
        by: what tells the audits apart: a column's name, "model", "threshold" or "class".
        skipped: the sets of people with nothing to compare, and why.
        accuracy: with several classes, how often each group's class is right.
        drift: with periods, the change in each group's difference from the reference, per period;
            and the `change` from its `earlier` mean to the `latest` period.
        withheld: the groups, by attribute, that have fewer than 5 people in all.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> columns = {"groups": "sex", "label": "high_income", "score": "score"}
        >>> list(eh.audit(adult_scores(), **columns, threshold=[0.3, 0.5]))
        ['0.3', '0.5']
    """

    kind = "audit_set"
    FORMAT = "evenhand.audits"

    audits: Mapping[str, Audit]
    by: tuple[str, ...]
    rows: float
    skipped: Mapping[str, str]
    clusters: float | None = None
    withheld: Mapping[str, Sequence[str]] = field(default_factory=dict)
    accuracy: pl.DataFrame = columns(attribute=str, group=str, count=float, total=float, **ESTIMATE)
    drift: pl.DataFrame = columns(
        attribute=str,
        group=str,
        reference=str,
        metric=str,
        first=float,
        last=float,
        **ESTIMATE,
        trend=str,
        period=str,
        earlier=float,
        latest=float,
        change=float,
        change_low=float,
        change_high=float,
        changed=bool,
    )

    def __getitem__(self, name: object) -> Audit:
        if (name := str(name)) not in self.audits:
            raise InputError(
                f"There is no audit {name!r}.{suggestion(name, self.audits)} There are: "
                f"{listing(self.audits)}."
            )
        return self.audits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.audits)

    def __len__(self) -> int:
        return len(self.audits)

    @property
    def first(self) -> Audit:
        """The first audit, whose standard they all share."""
        return next(iter(self.audits.values()))

    def stacked(self, name: str) -> pl.DataFrame:
        """One of the audits' tables, for all of them."""
        return _stacked({key: getattr(audit, name) for key, audit in self.audits.items()})

    @property
    def rates(self) -> pl.DataFrame:
        return self.stacked("rates")

    @property
    def gaps(self) -> pl.DataFrame:
        return self.stacked("gaps")

    @property
    def verdicts(self) -> pl.DataFrame:
        return self.stacked("verdicts")

    @property
    def findings(self) -> pl.DataFrame:
        return self.stacked("findings")

    @property
    def view_name(self) -> str:
        return "local_law_144" if self.first.preset else self.kind

    def by_group(self, attribute: str | Sequence[str] | None = None) -> pl.DataFrame:
        """As `Audit.by_group`, for all of them."""
        return _stacked({name: each.by_group(attribute) for name, each in self.audits.items()})

    def for_saving(self) -> Self:
        return replace(self, audits={name: each.for_saving() for name, each in self.audits.items()})

    def for_publishing(self) -> Self:
        own = pl.lit(False)
        for attribute, groups in self.withheld.items():
            own |= (pl.col("attribute") == attribute) & pl.col("group").is_in(list(groups))
        return replace(
            self,
            audits={name: each.for_publishing() for name, each in self.audits.items()},
            accuracy=blanked(self.accuracy, own | (pl.col("total") < FEWEST_SHOWN), ["total"]),
            drift=self.drift.filter(~own),
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        each = {name: audit.tables() for name, audit in self.audits.items()}
        names = dict.fromkeys(name for tables in each.values() for name in tables)
        stacked = {
            name: _stacked({k: of[name] for k, of in each.items() if name in of}) for name in names
        }
        own = {"accuracy": self.accuracy, "drift": self.drift}
        return stacked | {name: table for name, table in own.items() if len(table)}

    @property
    def impact(self) -> pl.DataFrame:
        return self.stacked("impact")

    def unmet(
        self,
        require: str | Sequence[str],
        *,
        intersection: bool = False,
        fail_on: str = "undecided",
    ) -> list[str]:
        """As `Audit.unmet`, over all the audits. A skipped one counts as undefined."""
        unmet = [
            f"{name}: {failure}"
            for name, audit in self.audits.items()
            for failure in audit.unmet(require, intersection=intersection, fail_on=fail_on)
        ]
        if require and "undefined" not in accepted_verdicts(fail_on):
            unmet += [f"{name}: undefined. {why}" for name, why in self.skipped.items()]
        return unmet

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        audits = {name: Audit.from_dict(each) for name, each in document["audits"].items()}
        return super().from_dict({**document, "audits": audits})


def _stacked(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    names = pl.Series("audit", list(tables)).gather(
        np.repeat(np.arange(len(tables)), list(map(len, tables.values())))
    )
    return pl.concat(tables.values(), how="diagonal").select(names, pl.all())
