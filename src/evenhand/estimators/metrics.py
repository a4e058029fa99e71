"""An estimator's decisions, put through the audit."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from evenhand.auditing.audit import audit
from evenhand.criteria import CRITERIA, RATES
from evenhand.estimators.inputs import Sample
from evenhand.stats.arrays import Flags

# These gaps are the same whichever class is called positive.
SYMMETRIC = ("independence", "separation", "sufficiency")


@dataclass(frozen=True)
class CriterionGap:
    """A criterion's gap and its interval. They are NaN if a group lacks a rate, with the reason."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    undefined: str = ""


def measure(
    sample: Sample, positive: int, decided: Flags, confidence: float = 0.95
) -> dict[str, CriterionGap]:
    """Measure every criterion. `positive` is the index of the positive class."""
    if np.count_nonzero(np.bincount(sample.codes + 1)[1:]) < 2:
        return dict.fromkeys(
            CRITERIA, CriterionGap(undefined="The rows measured hold one group only.")
        )
    columns, options = sample.outcome_columns(positive)
    rows = pl.DataFrame({"group": sample.groups.labels(sample.codes), "decision": decided})
    found = audit(
        rows.with_columns(columns),
        groups="group",
        decision="decision",
        confidence=confidence,
        **options,
    )

    lacking = found.rates.filter(
        pl.col("value").is_null(), pl.col("group").is_in(sample.groups.names)
    )
    reasons = {
        metric: f"{group!r} has {reason}, so its {RATES[metric].words} is undefined."
        for group, metric, reason in lacking.select("group", "metric", "reason").iter_rows()
    }
    gaps = {}
    for name, *figures in found.verdicts.select("criterion", "value", "low", "high").iter_rows():
        why = [reasons[rate.name] for rate in CRITERIA[name].rates if rate.name in reasons]
        gaps[name] = CriterionGap(undefined=why[0]) if why else CriterionGap(*figures)
    return gaps
