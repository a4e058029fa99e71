"""Calibration of a score: whether each group's outcome rate is what its scores predict."""

import math

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.score_outcomes import ScoreOutcomes, judge_distances
from evenhand.auditing.analyses.sufficiency import sufficiency_tables
from evenhand.auditing.finding import Finding, best_place, compared
from evenhand.auditing.pairs import RARER, Pairs
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import EXCEEDS, UNDECIDED, WITHIN, verdict_names
from evenhand.auditing.verdicts import JUDGED
from evenhand.counting.labels import MISSING, NO, YES
from evenhand.criteria import RATES
from evenhand.results import Row, Tables
from evenhand.stats.arrays import share
from evenhand.stats.curves import fit_logistic, log_odds, refine_slopes
from evenhand.stats.intervals import Limits, critical, normal_p, wilson
from evenhand.stats.outcome_gaps import LEAST_STRETCH, distance_ratio

_METRIC = "outcome_rate"
_CLIP = 1e-6  # a score of 0 or 1 has no log-odds
_LEAST_FOR_A_SLOPE = 5  # of each outcome


@analysis(
    "calibration",
    "calibration_error",
    "calibration_fit",
    "score_sufficiency",
    *JUDGED,
    when=lambda cells: cells.roles.score and cells.roles.has_outcomes,
)
def score_calibration(scope: Scope) -> Tables:
    outcomes = ScoreOutcomes(scope, scope.score_strata)
    tables = sufficiency_tables(outcomes) | {"calibration": outcomes.curve_rows()}
    if has_probabilities(scope):
        tables["calibration_error"], findings = _judged(outcomes)
        tables["findings"] += findings
        tables["calibration_fit"] = fit_rows(scope)
    return tables


def has_probabilities(scope: Scope) -> bool:
    return not scope.cells.roles.reverse and scope.levels.are_probabilities


def fit_rows(scope: Scope) -> list[Row]:
    """Observed over expected outcomes, and the slope of their log-odds on the score's."""
    levels, strata, z = scope.levels, scope.score_strata, critical(scope.standard.confidence)
    sizes = scope.confusion.least_sizes([NO, YES])
    scale = share(sizes, levels.whole[:MISSING].sum(axis=0), 0.0)[levels.group]
    weight = levels.weight[:MISSING] * scale
    positive = weight[YES]
    total = weight.sum(axis=0)
    x = log_odds(levels.score, _CLIP)[levels.level]
    seen, people, expected, odds = (
        strata.summed(each)
        for each in (positive, total, total * levels.score[levels.level], total * x)
    )
    rate, mean_score = (share(each.sum(axis=1), sizes) for each in (seen, expected))
    base_sizes = np.minimum(sizes, scope.confusion.estimate([RATES["base_rate"]]).sizes[0, 0])
    observed = share(np.array([rate, *wilson(rate, base_sizes, z)]), mean_score)

    # The fit is made on strata, and finished on the scores themselves.
    fitted = np.minimum(seen.sum(axis=1), (people - seen).sum(axis=1)) >= _LEAST_FOR_A_SLOPE
    slope, margin = np.full((2, levels.groups), np.nan)
    if (used := (people > 0) & fitted[:, None]).any():
        counts = odds[used] / people[used], seen[used], people[used]
        rough = fit_logistic(*counts, np.nonzero(used)[0], levels.groups)
        squares = None if levels.weight2 is None else levels.weight2[:MISSING] * scale**2
        slope, variance = refine_slopes(x, weight, squares, levels.group, *rough)
        margin = z * np.sqrt(np.where(fitted & (variance < 1e4), variance, np.nan))
    slopes = slope + np.outer([0, -1, 1], margin)
    value, low, high = np.stack([observed, slopes], axis=-1)
    metrics = np.array(["observed_expected", "calibration_slope"])
    return scope.rows_by_group(metric=metrics, value=value, low=low, high=high)


def _judged(outcomes: ScoreOutcomes) -> tuple[list[Row], list[Row]]:
    """Each group's distance from its scores, with a verdict; and a finding about the worst."""
    scope, curves = outcomes.scope, outcomes.bounded
    standard, groups = scope.standard, len(scope.compared)
    z = critical(standard.confidence, groups)
    distances = curves.from_diagonal().distance(z)
    distances[0] = outcomes.seen.from_diagonal().distance(z)[0]

    seen, expected = curves.stretches_from_diagonal()
    z = critical(standard.confidence, groups * expected.shape[1])
    limits = (
        Limits.of_rates(seen.value, seen.size, z, seen.slack),
        Limits.around(expected, expected, expected),
    )
    stretches = Pairs(standard, (seen.value, expected), limits)
    objections = np.where(curves.held >= LEAST_STRETCH, stretches.objection, WITHIN)
    by_difference, by_ratio = judge_distances(standard, distances)
    # Noise inflates a distance, so to pass on the ratio a group needs only its own interval.
    alone = judge_distances(
        standard, curves.from_diagonal().distance(critical(standard.confidence))
    )
    by_ratio[alone[1] == WITHIN] = WITHIN
    verdicts = np.min([by_difference, by_ratio, objections.min(axis=1)], axis=0)
    rows = scope.rows(
        group=scope.attribute.names,
        value=distances[0],
        low=distances[1],
        high=distances[2],
        ratio=distance_ratio(distances[0], distances[3]),
        verdict=verdict_names(verdicts),
    )

    verdict = int(verdicts[scope.compared].min())
    nameable = scope.attribute.compared & ~scope.attribute.few
    allowed = nameable[:, None] & (objections == verdict) & (verdict != WITHIN)
    if not allowed.any() and verdict in (UNDECIDED, WITHIN):
        allowed[:, 0] = nameable & (verdicts == verdict)
    if not (place := best_place(stretches.evidence, allowed)):
        return rows, []
    name = scope.attribute.names[place[0]]
    finding = Finding(
        kind="calibration", criterion="calibration", metric=_METRIC, group=name, verdict=verdict
    )
    if curves is outcomes.seen:
        error = math.sqrt(share(expected[place] * (1 - expected[place]), seen.size[place], 0.0))
        p = normal_p(float(share(stretches.difference[place], error, 0.0)))
        finding = finding._replace(p_value=min(p * (expected.shape[1] if place[1] else 1), 1.0))
    finding = outcomes.in_stretch(finding, curves.stretches[:, place[1]])
    finding = compared(finding, standard, *stretches.at(place), RARER)
    return rows, [scope.finding_row(finding, leads=verdict == EXCEEDS)]
