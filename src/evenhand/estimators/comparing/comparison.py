"""What `compare` found. This module does not import scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from evenhand.results import Result, columns

BASELINE = "Baseline"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """Each method's accuracy and gaps on rows that none of them was fitted on.

    `table` has one row for each method and criterion. `unbeaten` says that no other method is at
    least as good on both accuracy and that gap, and better on one. `needs_group` says that the
    method needs a person's group to decide. A method that failed or refused has a `reason` and no
    figures.

    Examples:
        >>> from evenhand.demos import adult
        >>> from evenhand.estimators import compare_table
        >>> options = {"groups": "sex", "label": "high_income", "methods": []}
        >>> compare_table(adult("test")[:2000], **options, id="person").criteria
        ['independence', 'separation', 'sufficiency']
    """

    kind = "comparison"
    FORMAT = "evenhand.comparison"

    table: pl.DataFrame = columns(
        method=str,
        stage=str,
        needs_group=bool,
        criterion=str,
        accuracy=float,
        accuracy_low=float,
        accuracy_high=float,
        gap=float,
        gap_low=float,
        gap_high=float,
        unbeaten=bool,
        selection_rate=float,
        seconds=float,
        reason=str,
    )
    attribute: tuple[str, ...]
    positive: str
    fitted_rows: int
    held_out_rows: int
    confidence: float

    @property
    def criteria(self) -> list[str]:
        """The criteria whose gaps were measured."""
        return self.table["criterion"].unique(maintain_order=True).to_list()

    def document(self) -> dict[str, Any]:
        document = super().document()
        document["results"] = document.pop("table")
        return document

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return super().from_dict({**document, "table": document["results"]})
