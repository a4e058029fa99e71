"""`calibrate`: from a table to a Calibrator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from evenhand.applying.curves import Steps, steps_for_ties
from evenhand.applying.group_rule import EVERYONE, GroupRule
from evenhand.applying.scale import Scale
from evenhand.auditing.analyses.score_outcomes import ScoreOutcomes
from evenhand.auditing.request import AuditRequest
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import Standard
from evenhand.counting.arrays import prepare_input
from evenhand.counting.labels import NO, YES
from evenhand.counting.notes import reading_notes
from evenhand.counting.roles import Bins, Merges, split_options
from evenhand.counting.score_strata import ScoreStrata
from evenhand.errors import InputError
from evenhand.groups.grouping import Grouping
from evenhand.messages import message
from evenhand.options import MOST_SEED, checks_option_names, choice, confidence_level, whole_number
from evenhand.repairing.calibration.calibrator import Calibrator
from evenhand.repairing.calibration.multicalibrator import Multicalibrator
from evenhand.repairing.counts import ScoreCounts
from evenhand.results import Row, rows_of
from evenhand.stats.arrays import Floats, Ints, share
from evenhand.stats.curves import Sigmoid, fit_isotonic, fit_logistic, log_odds, logistic
from evenhand.stats.guarantee import POOL_ROWS

METHODS = ("platt", "isotonic")

_POOL_POINTS = 20
_ISOTONIC_POOL_ROWS = 50  # a step function has more to learn than a sigmoid
_LEAST_CLIP, _MOST_CLIP = 1e-15, 0.25


@overload
def calibrate(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | None = None,
    score: str | None = None,
    threshold: float | None = None,
    reverse: bool | None = None,
    positive: object = None,
    selected: object = None,
    adverse: bool | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    selected_count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    method: str | None = None,
    shared: bool = False,
    min_group: float | None = None,
    confidence: float = 0.95,
) -> Calibrator: ...
@overload
def calibrate(
    data: Any = None,
    *,
    features: str | Sequence[str],
    categorical: str | Sequence[str] | None = None,
    label: str | None = None,
    score: str | None = None,
    reverse: bool | None = None,
    positive: object = None,
    count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    method: str | None = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> Multicalibrator: ...
@checks_option_names
def calibrate(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | None = None,
    score: str | None = None,
    threshold: float | None = None,
    reverse: bool | None = None,
    positive: object = None,
    selected: object = None,
    adverse: bool | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    selected_count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    method: str | None = None,
    shared: bool = False,
    min_group: float | None = None,
    confidence: float = 0.95,
    features: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    seed: int = 0,
) -> Calibrator | Multicalibrator:
    """Map a score to the chance of a positive outcome. Done by group, this repairs sufficiency.

    The result estimates P(Y = 1 | score, group), and assumes that this rises with the score. The
    options for columns are those of `audit`.

    Args:
        data: anything that `audit` takes. The rows must not have been used to train the model.
        method: "platt" fits a sigmoid; "isotonic" fits rising steps, and suits large groups;
            "multi" corrects the score by `features`, in every subgroup that small trees can find.
            Unless named, it is "multi" with `features`, and otherwise "platt".
        shared: fit one curve for everyone, which needs no group when it is applied.
        min_group: smaller groups get the shared curve, as do those of fewer than 5 people. Larger
            ones lean on it while they are small.
        confidence: the level of the intervals in the result's tables.
        features: the columns to multicalibrate by, in place of `groups`.
        categorical: features that hold numbers which are codes, not amounts.
        seed: fixes the rows that stop the boosting.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> columns = {"groups": "sex", "label": "high_income", "score": "score"}
        >>> eh.calibrate(adult_scores(), **columns).groups["mean_fitted"].round(2).to_list()
        [0.11, 0.3]
    """
    options, asked = split_options(calibrate, locals())
    method = choice(
        "method", method or ("platt" if features is None else "multi"), (*METHODS, "multi")
    )
    if method == "multi":
        if shared or min_group is not None:
            raise InputError(
                "`shared` and `min_group` have no part in multicalibration. Leave them out."
            )
        from evenhand.repairing.calibration.multi import multicalibrate

        data, options = prepare_input(data, options | {"control": features})
        seed, names = whole_number("seed", seed, 0, MOST_SEED), options.pop("control")
        return multicalibrate(
            data, options, names, categorical, confidence_level(confidence), seed, asked
        )
    if features is not None or categorical is not None:
        raise InputError(
            "`features` and `categorical` are for `method=multi`. Name that, or give `groups`."
        )
    data, options = prepare_input(data, options)
    standard = Standard.of(confidence, min_group=min_group)
    counts = ScoreCounts.of(data, options, min_group)
    roles, members = counts.cells.roles, counts.attribute.groups
    if not (roles.score and roles.has_outcomes):
        raise InputError("Calibration needs a `score`, and the outcomes in `label`.")
    if not shared:
        counts.attribute.require_two()
    # A curve fitted to a few people would give their scores and outcomes away.
    own = counts.compared[~(counts.attribute.few[counts.compared] | bool(shared))]
    pooled, *fitted = _platt(counts, own) if method == "platt" else _isotonic(counts, own)
    curves = dict.fromkeys(members, pooled) | {
        members[g]: curve for g, curve in zip(own, fitted, strict=True)
    }
    rule = GroupRule(roles.grouping, roles.score, curves, roles.reverse and method == "isotonic")
    rule = replace(rule, scale=Scale.of(counts.levels, roles.direction))
    tables = _tables(counts, rule, standard)
    return Calibrator.of(
        tables,
        rule=replace(rule, grouping=Grouping(()), curves={EVERYONE: pooled}) if shared else rule,
        method=method,
        shared=bool(shared),
        confidence=standard.confidence,
        rows=float(counts.attribute.people.sum()),
        options=roles.to_dict(),
        balance=counts.balance,
        notes=tuple(_notes(counts, shared)),
        origin=counts.origin.through("calibrate", roles.to_dict() | asked),
    )


def _notes(counts: ScoreCounts, shared: bool) -> list[str]:
    if shared or len(counts.compared) == counts.levels.groups:
        return list(reading_notes(counts.cells, counts.rows_read))
    shared_curve = message("shared_curve", "Those who are left out get the shared curve.")
    return [*counts.notes("the separate fits"), shared_curve]


def _platt(counts: ScoreCounts, own: Ints) -> Sequence[Sigmoid | Steps]:
    """The pooled sigmoid, then one for each of these groups."""
    levels = counts.levels
    score = counts.cells.roles.direction * levels.score
    clip = None
    if score.min() >= 0 and score.max() <= 1:
        # A score of exactly 0 or 1 is placed just beyond the most extreme of the others.
        distance = np.minimum(score, 1 - score)
        clip = float(np.clip(distance[distance > 0].min(initial=1) / 2, _LEAST_CLIP, _MOST_CLIP))
    x = score if clip is None else log_odds(score, clip)
    sizes = counts.confusion.least_sizes([NO, YES])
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


def _isotonic(counts: ScoreCounts, own: Ints) -> Sequence[Sigmoid | Steps]:
    """The pooled steps, then each of these groups' own, blended with them."""
    counts.check_direction()
    levels, sizes = counts.levels, counts.confusion.least_sizes([NO, YES])
    pool_starts, pool_values = fit_isotonic(levels.pooled[YES], levels.pooled.sum(axis=0))

    def steps(starts: Ints, values: Floats) -> Steps:
        return steps_for_ties(list(map(levels.edge, starts[1:].tolist())), values.round(8).tolist())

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


def _tables(counts: ScoreCounts, rule: GroupRule, standard: Standard) -> dict[str, list[Row]]:
    levels, attribute, roles = counts.levels, counts.attribute, counts.cells.roles
    score = roles.direction * levels.score[levels.level]
    pieces = np.split(rule.direction * score, levels.bounds[1:-1])
    calibrated = np.concatenate(
        [rule.curves[g](piece) for g, piece in zip(attribute.groups, pieces, strict=True)]
    )
    scope = Scope(counts.cells, attribute, AuditRequest(standard))
    strata = ScoreStrata.of(levels, np.ones(levels.groups, dtype=bool))
    before, fitted = (ScoreOutcomes(scope, strata, each) for each in (None, calibrated))

    def means(calibration: ScoreOutcomes) -> Floats:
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
            withheld=attribute.few,
            base_rate=counts.whole[YES] / counts.whole.sum(axis=0),
            mean_before=roles.direction * means(before),
            mean_fitted=means(fitted),
            error_before=before.seen.from_diagonal().distance(0)[0] if probabilities else None,
            error_fitted=fitted.seen.from_diagonal().distance(0)[0],
        ),
        "calibration": [
            row | {"calibrated": round(after, 4)}
            for row, after in zip(before.curve_rows(), bin_means[sizes > 0].tolist(), strict=True)
        ],
    }
