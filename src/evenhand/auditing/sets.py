"""Several audits side by side: by job, period, model, threshold or class."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from evenhand.auditing.gate import accepted_verdicts
from evenhand.auditing.result import Audit
from evenhand.data.origin import Origin
from evenhand.data.storage import Storable
from evenhand.data.tables import ESTIMATE, restored_fields, stored_fields, table
from evenhand.display import Result
from evenhand.errors import InputError, listing, suggestion


@dataclass(frozen=True, eq=False, repr=False)
class AuditSet(Result, Storable):
    """Audits by name, as in `audits["Sales"]`. Their tables stack, with that name in `audit`.

    Attributes:
        by: what tells the audits apart: a column's name, "model", "threshold" or "class".
        skipped: the sets of people with nothing to compare, and why.
        accuracy: with several classes, how often each group's class is right.
        drift: with periods, the change in each group's difference from the reference, per period.
    """

    kind: ClassVar[str] = "audit_set"
    FORMAT: ClassVar[str] = "evenhand.audits"

    audits: Mapping[str, Audit] = field(compare=False)
    by: tuple[str, ...]
    rows: float
    skipped: Mapping[str, str]
    notes: tuple[str, ...]
    accuracy: pl.DataFrame = table(attribute=str, group=str, count=float, total=float, **ESTIMATE)
    drift: pl.DataFrame = table(
        attribute=str,
        group=str,
        reference=str,
        metric=str,
        first=float,
        last=float,
        **ESTIMATE,
        trend=str,
    )
    origin: Origin = field(default_factory=Origin, compare=False)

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

    def stacked(self, name: str) -> pl.DataFrame:
        """One of the audits' tables, for all of them."""
        tables: list[pl.DataFrame] = [
            getattr(audit, name).select(pl.lit(key).alias("audit"), pl.all())
            for key, audit in self.audits.items()
        ]
        return pl.concat(tables)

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

    def to_dict(self) -> dict[str, Any]:
        audits = {name: audit.to_dict() for name, audit in self.audits.items()}
        return self.header() | stored_fields(self) | {"audits": audits}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "AuditSet":
        audits = {name: Audit.from_dict(each) for name, each in document["audits"].items()}
        return cls(audits, **restored_fields(cls, document))
