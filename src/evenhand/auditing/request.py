"""What an audit was asked for, beyond its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from evenhand.auditing.metrics import Metric
from evenhand.auditing.standard import Standard
from evenhand.criteria import Rate


@dataclass(frozen=True)
class AuditRequest:
    """`references` maps a column to the key of the reference group that the user named."""

    standard: Standard
    references: Mapping[str, str] = field(default_factory=dict)
    metrics: tuple[Rate | Metric, ...] = ()
    decision_name: str | None = None
    intersection: bool = True
    preset: str | None = None
