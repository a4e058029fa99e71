"""`alternatives` on a table, with learners whose models save as JSON and export as SQL."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evenhand.applying.additive import AdditiveRule, Slope, Term, term_matrix
from evenhand.counting.roles import Bins, Merges
from evenhand.errors import InputError
from evenhand.estimators.comparing.features import LEARNERS
from evenhand.estimators.searching.alternatives import alternatives, none_dropped
from evenhand.estimators.searching.candidates import droppable
from evenhand.estimators.searching.result import Alternatives
from evenhand.estimators.tables import TrainingTable
from evenhand.messages import listing
from evenhand.options import checks_option_names, choice
from evenhand.provenance import given_options
from evenhand.repairing.trees import terms_of, trees_of, usual_of
from evenhand.stats.curves import Sigmoid, log_odds


@checks_option_names
def alternatives_table(
    data: Any,
    *,
    groups: str | Sequence[str],
    label: str,
    features: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    learner: str = "boosting",
    budget: float | None = None,
    criterion: Any = "independence",
    min_ratio: float | None = None,
    tolerance: Any = None,
    max_loss: float | None = None,
    adverse: bool = False,
    reference: object = None,
    costs: Sequence[float] | None = None,
    drop_features: Any = True,
    refits: int | None = None,
    positive: object = None,
    id: str | None = None,
    weight: str | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    drop_unlabelled: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    min_group: int | None = None,
    test_size: float = 0.3,
    confidence: float | None = 0.95,
    n_jobs: int | None = None,
    progress: bool = True,
    seed: int = 0,
) -> Alternatives:
    """Search a table for a less discriminatory model, to save, apply and export as SQL.

    The options for columns are those of `compare_table`, and the rest are those of `alternatives`.
    A value that the model never saw counts as the commonest.

    Args:
        features: the columns that the model may see. Unless named, they are all with no other role.
        learner: "boosting" or "logistic".

    Examples:
        >>> from evenhand.demos import adult
        >>> from evenhand.estimators import alternatives_table
        >>> options = {"groups": "sex", "label": "high_income", "id": "person", "budget": 0.3}
        >>> rows = adult("test")
        >>> found = alternatives_table(rows, **options, learner="logistic", drop_features=False)
        >>> found.apply(rows).columns[-2:]
        ['calibrated', 'decision']
    """
    asked = given_options(alternatives_table, locals())
    learner, table = choice("learner", learner, LEARNERS), TrainingTable.of(data, locals())
    if table.dates:
        raise InputError(
            f"{listing(table.dates)} holds dates. Give a number in its place, or leave it out "
            "with `ignore`."
        )
    numbers = [each.name for each in table.features if each.dtype.is_numeric()]
    terms = terms_of(table.features, numbers, baseline=True)
    places = {
        name: [at for at, each in enumerate(terms) if each.column == name]
        for name in droppable(table.features, drop_features)
    }
    if drop_features is True and not places:
        table.notes.append(none_dropped())
    model = LEARNERS[learner]()
    if learner == "logistic":
        model = make_pipeline(
            SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler(), model
        )
    found = alternatives(
        model,
        term_matrix(terms, table.features),
        table.outcome,
        **table.arguments,
        budget=budget,
        criterion=criterion,
        min_ratio=min_ratio,
        tolerance=tolerance,
        max_loss=max_loss,
        adverse=adverse,
        reference=reference,
        costs=costs,
        drop_features=places,
        refits=refits,
        min_group=min_group,
        test_size=test_size,
        confidence=confidence,
        n_jobs=n_jobs,
        progress=progress,
        random_state=seed,
    )
    found = table.cited_in(
        replace(found, options={**found.options, "label": label, "positive": [table.positive]}),
        "alternatives",
        asked,
    )
    if found.threshold is None:
        return found
    kept = terms if found.features is None else [terms[at] for at in found.features]
    calibration = found.serving.calibration
    rule = _rule(found.estimator, tuple(kept), Sigmoid(calibration.slope, calibration.intercept))
    rule = replace(rule, usual=usual_of(table.features, kept))
    return replace(found, rule=rule, cutoff=float(log_odds(np.array(found.threshold), 1e-15)))


def _rule(model: Any, terms: tuple[Term, ...], link: Sigmoid) -> AdditiveRule:
    if not hasattr(model, "steps"):
        intercept, trees = trees_of(model)
        return AdditiveRule(terms, intercept, (), trees, link)
    imputer, scaler, linear = (step for _, step in model.steps)
    slopes = linear.coef_[0] / scaler.scale_
    if_missing = slopes[: len(terms)] * imputer.statistics_
    if_missing[imputer.indicator_.features_] += slopes[len(terms) :]
    parts = (Slope(at, float(slopes[at]), float(if_missing[at])) for at in range(len(terms)))
    return AdditiveRule(
        terms, float(linear.intercept_[0] - slopes @ scaler.mean_), tuple(parts), (), link
    )
