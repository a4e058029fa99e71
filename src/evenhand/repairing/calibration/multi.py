"""Multicalibration: correct a score wherever its features show it to be wrong.

Small trees are boosted from the score's log-odds, and stopped when held-out rows gain no more. What
no tree can find is, in effect, calibrated in every subgroup (Hébert-Johnson et al. 2018).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from scipy.special import expit, log_expit

from evenhand.applying.additive import AdditiveRule, Split, Term, term_matrix
from evenhand.applying.scale import Scale
from evenhand.counting.observations import Observations
from evenhand.counting.roles import Roles
from evenhand.errors import InputError
from evenhand.io.reading import Reading
from evenhand.options import several
from evenhand.repairing.calibration.multicalibrator import Multicalibrator
from evenhand.repairing.trees import terms_of, trees_of, usual_of
from evenhand.results import Row
from evenhand.stats.arrays import Flags, Floats, Ints, generator, totals
from evenhand.stats.curves import Sigmoid, fit_sigmoid, log_odds
from evenhand.stats.intervals import critical

MOST_ROWS = 10_000_000

_FEWEST = 50  # of each outcome
_FOLDS = 5  # one stops the boosting
_MOST_PASSES = 4
_SMALL_GAIN = 0.005  # of log loss; a pass that gains less was near enough to quadratic
_CLIP = 1e-6


def multicalibrate(
    data: Any,
    options: Mapping[str, Any],
    features: Any,
    categorical: Any,
    confidence: float,
    seed: int,
    asked: Mapping[str, Any],
) -> Multicalibrator:
    given = dict(options)
    reading = Reading.taken_from(given)
    if unused := [
        name
        for name in (
            "groups",
            "bins",
            "merge",
            "unknown",
            "decision",
            "threshold",
            "selected_count",
        )
        if name in given
    ]:
        raise InputError(
            f"`{unused[0]}` has no part in multicalibration. Name every column to calibrate by in "
            "`features`."
        )
    if not (given.get("score") and given.get("label") and (names := several(features))):
        raise InputError(
            "Multicalibration needs a `score`, the outcomes in `label`, and `features` to "
            "calibrate by."
        )
    roles = Roles.of(given, needs_groups=False)
    score = str(roles.score)
    names = [name for name in names if name != score]
    observed = Observations(data, roles, reading, names, several(categorical))
    outcome = observed.outcomes()
    _check_size(observed.rows)

    units = {"unit": nw.col(roles.cluster)} if roles.cluster else {}
    columns = {f"feature{at}": nw.col(name) for at, name in enumerate([score, *names])}
    rows = observed.source.collect(
        observed.frame.select(
            **columns, **units, outcome=outcome, weight=observed.weight, people=observed.people
        )
    )
    if roles.count:  # people are held out, and leaves are filled, one by one
        copies = rows["people"].ceil().cast(pl.Int64)
        _check_size(int(copies.sum()))
        rows = rows.with_columns(pl.col("weight", "people") / copies)
        rows = rows[np.arange(len(rows)).repeat(copies.to_numpy())]
    table = rows.select(
        pl.col(column).alias(name) for column, name in zip(columns, [score, *names], strict=True)
    )
    y, weight, people = (rows[each].to_numpy() for each in ("outcome", "weight", "people"))
    if min(people @ y, people @ (1 - y)) < _FEWEST:
        raise InputError(
            f"Multicalibration needs {_FEWEST} people with each outcome. Give more rows, or use "
            "`method=platt`."
        )
    unit = (
        rows["unit"].rank("dense").to_numpy().astype(np.int64) - 1
        if roles.cluster
        else np.arange(len(y))
    )
    held = (generator(seed).permutation(unit.max() + 1) % _FOLDS == 0)[unit]
    weight = weight * people.sum() / weight.sum()
    terms = terms_of(table, [score, *observed.numbers], baseline=False)
    rule, after = _fitted(table, terms, y, weight, held, seed)
    rule = replace(rule, usual=usual_of(table, [each for each in terms if each.column != score]))
    scores = table[score].to_numpy()
    are_chances = rule.start is not None and rule.start.clip is not None and not roles.reverse
    before = (
        log_odds(scores, _CLIP)
        if are_chances
        else replace(rule, intercept=0.0, trees=()).margins(table)
    )
    return Multicalibrator.of(
        {
            "losses": _loss_rows(
                before[held],
                after[held],
                y[held],
                weight[held],
                people[held],
                unit[held],
                confidence,
                bool(roles.cluster),
            ),
            "corrections": _correction_rows(rule),
        },
        rule=replace(rule, scale=Scale.of_scores(scores, weight)),
        features=tuple(names),
        confidence=confidence,
        rows=float(people.sum()),
        options=roles.to_dict(),
        balance=observed.balance(),
        notes=tuple(observed.notes("Features")),
        origin=observed.origin.through(
            "calibrate", {**asked, **roles.to_dict(), "features": names}
        ),
    )


def _fitted(
    table: pl.DataFrame, terms: Sequence[Term], y: Floats, weight: Floats, held: Flags, seed: int
) -> tuple[AdditiveRule, Floats]:
    """The rule, and its margins on these rows. Each pass is one Newton step, taken by a booster."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    X, scores = term_matrix(terms, table), table.to_series().to_numpy()
    X[:, np.isnan(X).all(axis=0)] = 0
    clip = _CLIP if scores.min() >= 0 and scores.max() <= 1 else None
    x = scores if clip is None else log_odds(scores, clip)
    start = fit_sigmoid(scores[~held], y[~held], weight[~held], clip)
    margins, intercept, trees = start.slope * x + start.intercept, 0.0, list[Split | float]()
    for _ in range(_MOST_PASSES):
        chance = expit(margins)
        curvature = np.maximum(chance * (1 - chance), 1e-3)
        step, mass = (y - chance) / curvature, weight * curvature
        model = HistGradientBoostingRegressor(
            learning_rate=0.2,
            max_iter=150,
            max_leaf_nodes=8,
            min_samples_leaf=50,
            l2_regularization=20.0,
            max_bins=63,
            early_stopping=True,
            n_iter_no_change=8,
            tol=1e-5,
            random_state=seed,
        )
        model.fit(
            X[~held],
            step[~held],
            mass[~held],
            X_val=X[held],
            y_val=step[held],
            sample_weight_val=mass[held],
        )
        rounds = int(np.argmax(model.validation_score_))
        first, own = trees_of(model, rounds)
        moved = margins + AdditiveRule(tuple(terms), first, (), own, Sigmoid(1.0, 0.0)).margins(
            table
        )
        gains = (_losses(margins, y) - _losses(moved, y))[held]
        gain = np.average(gains, weights=weight[held])
        # The best of many rounds gains a little by luck, so a pass has to gain more than its error.
        if not rounds or gain < np.sqrt(np.cov(gains, aweights=weight[held]) / len(gains)):
            break
        margins, intercept, trees = moved, intercept + first, [*trees, *own]
        if gain < _SMALL_GAIN:
            break
    rule = AdditiveRule(
        tuple(terms), intercept, (), tuple(trees), Sigmoid(1.0, 0.0), table.columns[0], start
    )
    return rule, margins


def _losses(margins: Floats, y: Floats) -> Floats:
    return np.asarray(-log_expit((2 * y - 1) * margins))


def _check_size(people: float) -> None:
    if people > MOST_ROWS:
        raise InputError(
            f"Multicalibration works in memory, on up to {MOST_ROWS:,} people. Give a sample."
        )


def _loss_rows(
    before: Floats,
    after: Floats,
    y: Floats,
    weight: Floats,
    people: Floats,
    unit: Ints,
    confidence: float,
    clustered: bool,
) -> Iterator[Row]:
    for measure, loss in (
        ("log_loss", _losses),
        ("brier", lambda margins, y: (expit(margins) - y) ** 2),
    ):
        old, new = loss(before, y), loss(after, y)
        change = np.average(new - old, weights=weight)
        influence = weight * (new - old - change) / weight.sum()
        parts = (
            totals(unit, influence, int(unit.max()) + 1)
            if clustered
            else influence / np.sqrt(people)
        )
        reach = critical(confidence) * np.linalg.norm(parts)
        figures = {
            "before": np.average(old, weights=weight),
            "after": np.average(new, weights=weight),
        }
        yield {
            "measure": measure,
            **figures,
            "value": change,
            "low": change - reach,
            "high": change + reach,
        }


def _correction_rows(rule: AdditiveRule) -> list[Row]:
    used = [rule.terms[each.term].column for each in rule.splits]
    return [
        {"column": column, "splits": used.count(column)}
        for column in sorted(rule.columns, key=used.count, reverse=True)
    ]
