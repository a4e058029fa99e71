"""Every analysis. A new one is a module beside this, its tables in the result, and a line here."""

from evenhand.auditing.analyses.calibration import score_calibration
from evenhand.auditing.analyses.classes import class_accuracy
from evenhand.auditing.analyses.custom_metrics import custom_metrics
from evenhand.auditing.analyses.distributions import gaps_over_thresholds
from evenhand.auditing.analyses.drift import drift
from evenhand.auditing.analyses.groups import group_sizes
from evenhand.auditing.analyses.overall import overall
from evenhand.auditing.analyses.ranking import ranking_quality, score_histogram
from evenhand.auditing.analyses.rates import group_rates
from evenhand.auditing.analyses.regression import prediction_errors
from evenhand.auditing.analyses.strata import within_strata
from evenhand.auditing.analyses.unknown_group import unknown_group

OF_ONE_AUDIT = (
    group_sizes,
    group_rates,
    gaps_over_thresholds,
    custom_metrics,
    score_calibration,
    ranking_quality,
    score_histogram,
    prediction_errors,
    within_strata,
    unknown_group,
    overall,
)
ACROSS_AUDITS = (class_accuracy, drift)
