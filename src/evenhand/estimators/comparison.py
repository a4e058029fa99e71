"""What `compare` found. This module does not import scikit-learn."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from evenhand.data.origin import Origin
from evenhand.display import Result

BASELINE = "Baseline"

SCHEMA = pl.Schema(
    {
        "method": pl.String,
        "stage": pl.String,
        "needs_group": pl.Boolean,
        "criterion": pl.String,
        "accuracy": pl.Float64,
        "accuracy_low": pl.Float64,
        "accuracy_high": pl.Float64,
        "gap": pl.Float64,
        "gap_low": pl.Float64,
        "gap_high": pl.Float64,
        "unbeaten": pl.Boolean,
        "selection_rate": pl.Float64,
        "seconds": pl.Float64,
        "reason": pl.String,
    }
)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """Each method's accuracy and gaps on rows that none of them was fitted on.

    `table` has one row for each method and criterion. `unbeaten` says that no other method is at
    least as good on both accuracy and that gap, and better on one. `needs_group` says that the
    method needs a person's group to decide. A method that failed or refused has a `reason` and no
    figures.
    """

    kind: ClassVar[str] = "comparison"

    table: pl.DataFrame
    attribute: tuple[str, ...]
    positive: str
    fitted_rows: int
    held_out_rows: int
    confidence: float
    notes: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin, compare=False)

    @property
    def criteria(self) -> list[str]:
        """The criteria whose gaps were measured."""
        return self.table["criterion"].unique(maintain_order=True).to_list()

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as a JSON document."""
        return {
            "format": "evenhand.comparison",
            "version": 1,
            "attribute": list(self.attribute),
            "positive": self.positive,
            "fitted_rows": self.fitted_rows,
            "held_out_rows": self.held_out_rows,
            "confidence": self.confidence,
            "results": self.table.to_dicts(),
            "notes": list(self.notes),
        }
