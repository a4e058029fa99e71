"""`calibrate`: from a table to a Calibrator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from evenhand.auditing.calibration import Calibration
from evenhand.auditing.notes import reading_notes
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import Standard
from evenhand.data.answers import NO, YES
from evenhand.data.checks import choice
from evenhand.data.grouping import Grouping
from evenhand.data.origin import changed_arguments
from evenhand.data.roles import ColumnOptions
from evenhand.data.strata import Strata
from evenhand.data.tables import Row, build_tables, rows_of
from evenhand.errors import InputError
from evenhand.policies.calibrator import Calibrator
from evenhand.policies.rule import EVERYONE, Rule, Steps
from evenhand.policies.sample import Sample
from evenhand.stats.arrays import Floats, Ints, share
from evenhand.stats.curves import Sigmoid, fit_isotonic, fit_logistic, log_odds, logistic
from evenhand.stats.promise import POOL_ROWS

METHODS = ("platt", "isotonic")

_POOL_POINTS = 20
_ISOTONIC_POOL_ROWS = 50  # a step function has more to learn than a sigmoid
_LEAST_CLIP, _MOST_CLIP = 1e-15, 0.25


def calibrate(
    data: Any,
    *,
    method: str = "platt",
    shared: bool = False,
    min_group: float | None = None,
    confidence: float = 0.95,
    **options: Unpack[ColumnOptions],
) -> Calibrator:
    """Map a score to the chance of a positive outcome. Done by group, this repairs sufficiency.

    Args:
        data: anything that `audit` takes. The rows must not have been used to train the model.
        method: "platt" fits a sigmoid; "isotonic" fits rising steps, and suits large groups.
        shared: fit one curve for everyone, which needs no group when it is applied.
        min_group: smaller groups get the shared curve. Larger ones lean on it while they are small.
        confidence: the level of the intervals in the result's tables.
        **options: `groups`, `label`, `score` and the rest, as for `audit`.
    """
    asked = changed_arguments(calibrate, locals())
    method = choice("method", method, METHODS)
    standard = Standard.of(None, confidence, min_group, None)
    sample = Sample.of(data, options, min_group)
    roles, groups = sample.cells.roles, sample.attribute.groups
    if not (roles.score and roles.has_outcomes):
        raise InputError("Calibration needs a `score`, and the outcomes in `label`.")
    if not shared:
        sample.attribute.require_two()
    own = sample.compared[:0] if shared else sample.compared
    pooled, *fitted = _platt(sample, own) if method == "platt" else _isotonic(sample, own)
    curves = dict.fromkeys(groups, pooled) | {
        groups[g]: curve for g, curve in zip(own, fitted, strict=True)
    }
    rule = Rule(roles.grouping, roles.score, curves, roles.reverse and method == "isotonic")
    tables = _tables(sample, rule, standard)
    return Calibrator(
        rule=replace(rule, grouping=Grouping(()), curves={EVERYONE: pooled}) if shared else rule,
        method=method,
        shared=bool(shared),
        confidence=standard.confidence,
        rows=float(sample.attribute.people.sum()),
        options=roles.to_dict(),
        notes=tuple(_notes(sample, shared)),
        **build_tables(Calibrator, tables),
        origin=sample.origin.through("calibrate", roles.to_dict() | asked),
    )


def _notes(sample: Sample, shared: bool) -> list[str]:
    if shared or len(sample.compared) == sample.levels.groups:
        return list(reading_notes(sample.cells, sample.rows_read))
    return [*sample.notes("the separate fits"), "Those who are left out get the shared curve."]


def _platt(sample: Sample, own: Ints) -> Sequence[Sigmoid | Steps]:
    """The pooled sigmoid, then one for each of these groups."""
    levels = sample.levels
    score = sample.cells.roles.direction * levels.score
    clip = None
    if score.min() >= 0 and score.max() <= 1:
        # A score of exactly 0 or 1 is placed just beyond the most extreme of the others.
        distance = np.minimum(score, 1 - score)
        clip = float(np.clip(distance[distance > 0].min(initial=1) / 2, _LEAST_CLIP, _MOST_CLIP))
    x = score if clip is None else log_odds(score, clip)
    sizes = sample.confusion.least_sizes([NO, YES])
    positive, total = levels.pooled[YES], levels.pooled.sum(axis=0)
    # One row at the base rate keeps the slope finite when the score separates the outcomes.
    lean = 1 / (sizes.sum() + 1)
    positive = (1 - lean) * positive + lean * total * positive.sum() / total.sum()
    slope, intercept = fit_logistic(x, positive, total, np.zeros(len(x), dtype=np.int64), 1)
    if len(own):
        entries = np.isin(levels.group, own)
        owner = np.searchsorted(own, levels.group[entries])
        weight = levels.weight[:, entries] * (sizes / levels.whole.sum(axis=0))[own][owner]
        marks = total.sum() * (np.arange(_POOL_POINTS) + 0.5) / _POOL_POINTS
        pool_x = np.tile(x[np.searchsorted(np.cumsum(total), marks)], len(own))
        pool_total = np.full(len(pool_x), POOL_ROWS / _POOL_POINTS)
        slopes, intercepts = fit_logistic(
            np.append(x[levels.level[entries]], pool_x),
            np.append(weight[YES], pool_total * logistic(slope * pool_x + intercept)),
            np.append(weight.sum(axis=0), pool_total),
            np.append(owner, np.repeat(np.arange(len(own)), _POOL_POINTS)),
            len(own),
        )
        slope, intercept = np.append(slope, slopes), np.append(intercept, intercepts)
    if clip is not None and score.min() > 0 and score.max() < 1:
        clip = _LEAST_CLIP
    return [Sigmoid(*each, clip) for each in zip(slope.tolist(), intercept.tolist(), strict=True)]


def _isotonic(sample: Sample, own: Ints) -> Sequence[Sigmoid | Steps]:
    """The pooled steps, then each of these groups' own, blended with them."""
    sample.check_direction()
    levels, sizes = sample.levels, sample.confusion.least_sizes([NO, YES])
    pool_starts, pool_values = fit_isotonic(levels.pooled[YES], levels.pooled.sum(axis=0))

    def steps(starts: Ints, values: Floats) -> Steps:
        return Steps(tuple(map(levels.edge, starts[1:].tolist())), tuple(values.round(8).tolist()))

    curves = [steps(pool_starts, pool_values)]
    for group in own:
        entries = slice(*levels.bounds[group : group + 2])
        weight = levels.weight[:, entries]
        firsts, values = fit_isotonic(weight[YES], weight.sum(axis=0))
        starts = levels.halfway[entries][firsts]
        both = np.union1d(starts, pool_starts)
        mine = values[np.searchsorted(starts, both, "right") - 1]
        pool = pool_values[np.searchsorted(pool_starts, both, "right") - 1]
        lean = _ISOTONIC_POOL_ROWS / (_ISOTONIC_POOL_ROWS + sizes[group])
        curves.append(steps(both, mine + lean * (pool - mine)))
    return curves


def _tables(sample: Sample, rule: Rule, standard: Standard) -> dict[str, list[Row]]:
    levels, attribute, roles = sample.levels, sample.attribute, sample.cells.roles
    score = roles.direction * levels.score[levels.level]
    pieces = np.split(rule.direction * score, levels.bounds[1:-1])
    calibrated = np.concatenate(
        [rule.curves[g](piece) for g, piece in zip(attribute.groups, pieces, strict=True)]
    )
    scope = Scope(sample.cells, attribute, standard, {})
    strata = Strata.of(levels, np.ones(levels.groups, dtype=bool))
    before, fitted = (Calibration(scope, strata, each) for each in (None, calibrated))

    def means(calibration: Calibration) -> Floats:
        seen = calibration.seen
        return share((seen.score * seen.total).sum(axis=1), seen.total.sum(axis=1))

    sizes = fitted.seen.binned(fitted.seen.total)
    bin_means = share(fitted.seen.binned(fitted.seen.score * fitted.seen.total), sizes)
    probabilities = levels.are_probabilities and not roles.reverse
    return {
        "groups": rows_of(
            group=attribute.names,
            people=attribute.people,
            status=attribute.statuses,
            base_rate=sample.whole[YES] / sample.whole.sum(axis=0),
            mean_before=roles.direction * means(before),
            mean_fitted=means(fitted),
            error_before=before.seen.miscalibration(0)[0] if probabilities else None,
            error_fitted=fitted.seen.miscalibration(0)[0],
        ),
        "calibration": [
            row | {"calibrated": round(after, 4)}
            for row, after in zip(before.curve_rows(), bin_means[sizes > 0].tolist(), strict=True)
        ],
    }
