"""What `explain` found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from evenhand.results import ESTIMATE, Result, columns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(Result):
    """Each group's gap from the reference, before and after controls, and what drives it.

    A gap is the group's mean less the reference's: of a positive decision, a score, an amount, or
    its logarithm. In every table, `part` is a value of `by`, or null for everyone.

    Attributes:
        gaps: the `raw` gap, and the adjusted `value` with its interval and test; or a `reason`.
            `coefficient` and `standard_error` are the model's own, in log-odds for a logit. For
            amounts, `percent` is the gap in percent of the reference's. `overlap` is the share of
            the group that has people like it in the reference. `flagged` says that the gap is at
            least `tolerance`.
        drivers: each control's part of the raw gap. With the adjusted gap they add up to it. A null
            `column` is what a logit or boosting explains beyond the linear model.
        proxies: the held-out AUC with which a control tells the group from the reference. A null
            `column` is all of them together.
        amounts: means and medians, their gaps in units and in percent, and the standardised mean
            difference.
        quartiles: each group's `share` of each quarter of all amounts, from the lowest.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import payroll
        >>> why = eh.explain(payroll(), groups="sex", amount="pay", controls=["grade", "years"])
        >>> why.drivers["column"].to_list()
        ['grade', 'years']
    """

    kind = "explanation"
    FORMAT = "evenhand.explanation"

    gaps: pl.DataFrame = columns(
        part=str,
        group=str,
        people=float,
        mean=float,
        reference_mean=float,
        raw=float,
        raw_low=float,
        raw_high=float,
        **ESTIMATE,
        p_value=float,
        coefficient=float,
        standard_error=float,
        odds_ratio=float,
        odds_ratio_low=float,
        odds_ratio_high=float,
        percent=float,
        percent_low=float,
        percent_high=float,
        overlap=float,
        flagged=bool,
        reason=str,
    )
    drivers: pl.DataFrame = columns(part=str, group=str, column=str, **ESTIMATE)
    proxies: pl.DataFrame = columns(group=str, column=str, auc=float, low=float, high=float)
    amounts: pl.DataFrame = columns(
        part=str,
        group=str,
        mean=float,
        median=float,
        mean_gap=float,
        mean_percent=float,
        median_gap=float,
        median_low=float,
        median_high=float,
        median_percent=float,
        smd=float,
    )
    quartiles: pl.DataFrame = columns(group=str, quartile=int, share=float)
    attribute: str
    reference: str
    subject: str
    model: str
    controls: tuple[str, ...]
    tolerance: float
    confidence: float
    rows: float
    options: Mapping[str, Any]
