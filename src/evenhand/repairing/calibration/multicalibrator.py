"""The Multicalibrator: a score corrected by a person's features."""

from dataclasses import dataclass

import polars as pl

from evenhand.applying.additive import AdditiveRule
from evenhand.repairing.rule_result import Transforming
from evenhand.results import ESTIMATE, columns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Multicalibrator(Transforming[AdditiveRule]):
    """A map from a score and features to the chance of a positive outcome.

    It assumes that new scores come from the model that it was fitted to. `transform` gives the
    chance, and `apply` adds it as `calibrated`.

    Attributes:
        losses: the log loss and Brier score before and after, on the fifth of the rows that stopped
            the boosting; and the change, with its interval.
        corrections: how many of the trees' splits each column has.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> rows, columns = adult_scores(), {"label": "high_income", "score": "score"}
        >>> fixed = eh.calibrate(rows, **columns, features=["age", "race"], method="multi")
        >>> fixed.corrections["column"][0]
        'age'
    """

    kind = "multicalibrator"
    FORMAT = "evenhand.multicalibrator"
    RULE = AdditiveRule

    features: tuple[str, ...]
    losses: pl.DataFrame = columns(measure=str, before=float, after=float, **ESTIMATE)
    corrections: pl.DataFrame = columns(column=str, splits=int)
