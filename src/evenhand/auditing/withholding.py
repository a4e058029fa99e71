"""What an audit leaves out of a saved file, and what more out of a report."""

from typing import TYPE_CHECKING, Any

import polars as pl

from evenhand.auditing.analyses.regression import ERROR_WORDS
from evenhand.privacy import FEWEST_SHOWN, blanked
from evenhand.results import ESTIMATE

if TYPE_CHECKING:
    from evenhand.auditing.result import Audit

_KEPT = ("people", "total", "bin", "strata")
_CURVES = ("roc", "distribution", "calibration")
_SCORE_METRICS = ("observed_expected", "calibration_slope", *ERROR_WORDS)


def without_amounts(audit: Audit) -> dict[str, Any]:
    """The tables that change when no score or amount may rest on a few people."""
    few = pl.col("total") < FEWEST_SHOWN
    changed: dict[str, Any] = {}
    if (audit.calibration["total"] < FEWEST_SHOWN).any():
        changed["calibration"] = audit.calibration.with_columns(score=pl.when(~few).then("score"))
    if not audit.groups["withheld"].any():
        return changed
    own, among = _withheld(audit), _attribute_has_withheld(audit)
    changed |= {name: changed.get(name, getattr(audit, name)).filter(~own) for name in _CURVES}
    for name in ("auc", "calibration_error", "calibration_fit", "errors"):
        changed[name] = blanked(getattr(audit, name), own, _KEPT)
    # One person's amount is everyone's less the other groups'.
    changed["overall"] = audit.overall.filter(~pl.col("metric").is_in(_SCORE_METRICS))
    if len(audit.attributes) > 1:
        changed |= {name: _coarsened(changed[name]) for name in ("errors", "calibration_fit")}
    changed["error_gaps"] = _without_gaps(audit.error_gaps, among)
    changed["score_sufficiency"] = blanked(audit.score_sufficiency, among, ["verdict"])
    return changed | (_without_comparisons(audit) if audit.subject != "decision" else {})


def without_rates(audit: Audit) -> dict[str, Any]:
    """The tables that change when a few people may have nothing but their head count."""
    few = pl.col("total") < FEWEST_SHOWN
    changed = {
        "calibration": audit.calibration.filter(~few),
        "strata": blanked(audit.strata, few, _KEPT),
    }
    if not audit.groups["withheld"].any():
        return changed
    own, among = _withheld(audit), _attribute_has_withheld(audit)
    either = own | _withheld(audit, "reference")
    rates, impact = blanked(audit.rates, own), blanked(audit.impact, own, _KEPT)
    return (
        changed
        | _without_comparisons(audit)
        | {
            "rates": rates.with_columns(
                reason=pl.when(own).then(pl.lit("withheld")).otherwise("reason")
            ),
            # The law's tables have to give every category's figures.
            "impact": audit.impact
            if audit.preset
            else blanked(impact, _withheld(audit, "highest"), [*_KEPT, "count", "rate"]),
            "overall": audit.overall.clear(),
            "strata": blanked(audit.strata, few | own, _KEPT),
            "standardised": blanked(audit.standardised, either),
            "weighted_rates": blanked(audit.weighted_rates, own),
            "pooled": blanked(audit.pooled, either),
            "standardised_gaps": _without_gaps(audit.standardised_gaps, among),
            "base_rate_gaps": _without_gaps(audit.base_rate_gaps, among),
        }
    )


def _without_comparisons(audit: Audit) -> dict[str, pl.DataFrame]:
    among = _attribute_has_withheld(audit)
    return {
        "comparisons": blanked(audit.comparisons, _withheld(audit) | _withheld(audit, "reference")),
        "gaps": _without_gaps(audit.gaps, among),
        "verdicts": blanked(audit.verdicts, among, ["verdict"]),
    }


def _without_gaps(gaps: pl.DataFrame, where: pl.Expr) -> pl.DataFrame:
    """A gap's ends, and its limits, are mostly those of its smallest group."""
    ends = pl.when(~where).then(pl.col("highest", "lowest")).name.keep()
    return blanked(gaps, where, ["verdict"]).with_columns(ends)


def _coarsened(table: pl.DataFrame) -> pl.DataFrame:
    """Round means to within their own error, so that two attributes' sums cannot be subtracted."""
    unit = 10 ** ((pl.col("high") - pl.col("low")) / 2).log10().floor()
    rounded = ((pl.col(*ESTIMATE) / unit).round() * unit).round_sig_figs(12)
    return table.with_columns(
        pl.when(unit > 0).then(rounded).otherwise(pl.col(*ESTIMATE)).name.keep()
    )


def _withheld(audit: Audit, column: str = "group") -> pl.Expr:
    """Whether a column names a group whose figures are withheld."""
    few = audit.groups.filter("withheld").select(pl.struct("attribute", "group")).to_series()
    return pl.struct("attribute", group=column).is_in(few.implode()).fill_null(False)


def _attribute_has_withheld(audit: Audit) -> pl.Expr:
    return pl.col("attribute").is_in(
        audit.groups.filter("withheld", status="compared")["attribute"].implode()
    )
