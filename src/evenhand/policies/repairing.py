"""`repair`: from a table to a Policy."""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

import numpy as np

from evenhand.auditing.ranking import moved, roc_points
from evenhand.data.answers import NO_KEYS, YES_KEYS, positive_keys
from evenhand.data.checks import number
from evenhand.data.grouping import value_key
from evenhand.data.origin import changed_arguments
from evenhand.data.roles import ColumnOptions
from evenhand.data.tables import Row, build_tables, rows_of
from evenhand.errors import InputError
from evenhand.policies.effects import Effects
from evenhand.policies.fitting import Fit, Fitter
from evenhand.policies.policy import Policy
from evenhand.policies.problem import Problem
from evenhand.policies.refusals import check_not_constant, check_rates_defined, unsupported
from evenhand.policies.request import Criteria, Floors, Request, Tolerances, parse_criteria
from evenhand.policies.rule import Rule, Steps
from evenhand.policies.sample import Sample

_ROC_POINTS = 50
_DIGITS = 8  # of a probability; the programme is no more exact


def repair(
    data: Any,
    *,
    criterion: Criteria | None = None,
    tolerance: Tolerances = None,
    confidence: float | None = 0.95,
    costs: Sequence[float] | None = None,
    budget: float | None = None,
    floor: Floors = None,
    deterministic: bool = False,
    min_group: float | None = None,
    force: bool = False,
    seed: int = 0,
    **options: Unpack[ColumnOptions],
) -> Policy:
    """Find the cheapest thresholds, for each group, that meet a criterion.

    Args:
        data: anything that `audit` takes. The rows must not have been used to train the model.
        criterion: independence, separation, equal_opportunity or predictive_equality; or several,
            as a list, or as a dict that gives each its tolerance.
        tolerance: a promise that the gap among new people is at most this. Without it, the rates
            are made as equal as the data allow, and `Policy.bound` says what can be vouched for.
        confidence: how sure the promise is. None gives the textbook solution, which meets the
            tolerance on these rows alone.
        costs: what a false positive and a false negative cost.
        budget: the share of people to select. With neither this nor `costs`, the current rule's
            share is kept, if there is one.
        floor: the least that every group's rate may be: a number for the criterion's own rate, or
            a dict with keys among selection_rate, negative_rate, tpr and tnr.
        deterministic: use one plain threshold for each group, and no draws.
        min_group: smaller groups keep one common cut-off, and are left out of the promise.
        force: return the rule even if it is nearly constant, or mostly a lottery.
        seed: with a person's id, it fixes their draw.
        **options: `groups`, a `score` or a `decision`, and the rest, as for `audit`.

    Raises:
        RefusalError: if the data cannot support the request. It says what they can support.
    """
    asked = changed_arguments(repair, locals())
    parse_criteria(criterion, tolerance)  # a slip here should not wait for a long scan
    if (whole_seed := int(number("seed", seed, 0))) != seed:
        raise InputError(f"`seed` must be a whole number, not {seed!r}.")
    sample = Sample.of(data, options, min_group)
    roles = sample.cells.roles
    request = Request.of(roles, criterion, tolerance, confidence, costs, budget, floor)
    problem = Problem(sample, request)
    check_rates_defined(problem)
    if not force:
        sample.check_direction()
    fit = Fitter(problem, deterministic=deterministic).fit()
    if fit and not force:
        # An unsupported promise is constant for want of data, so the textbook rule is judged.
        check_not_constant(problem, fit.blend if fit.supported else fit.textbook or fit.blend)
    if fit is None or not (fit.supported or force):
        raise unsupported(problem, deterministic=deterministic)
    effects = Effects(fit)
    tables = effects.tables() | {"roc": _roc_rows(sample)}
    bounds = [row["bound"] for row in tables["gaps"] if row["criterion"] in request.criteria]
    return Policy(
        rule=_rule(problem, fit),
        seed=whole_seed,
        criteria=request.criteria,
        mode=request.mode,
        confidence=request.level,
        bound=round(max(bounds, default=1.0), 8),
        costs=problem.costs,
        budget=problem.target_share,
        floors=request.floors,
        deterministic=bool(deterministic),
        already_met=effects.already_met(),
        rows=float(sample.attribute.people.sum()),
        options=roles.to_dict(),
        notes=(*_notes(effects), *sample.notes("the repair")),
        **build_tables(Policy, tables),
        origin=sample.origin.through("repair", roles.to_dict() | asked),
    )


def _rule(problem: Problem, fit: Fit) -> Rule:
    sample, blend = problem.sample, fit.blend
    roles, levels = sample.cells.roles, sample.levels
    current = {problem.cutoff: roles.direction * roles.threshold[0]} if roles.threshold else {}

    def steps(chosen: list[int], weights: list[float]) -> Steps:
        edges, values = [], [0.0]
        for level, chance in zip(
            chosen, np.cumsum(weights).round(_DIGITS).clip(0, 1).tolist(), strict=True
        ):
            if level == 0:
                values[0] = chance
            elif level < len(levels.low) and chance > values[-1]:
                edges.append(current[level] if level in current else levels.edge(level))
                values.append(chance)
        return Steps(tuple(edges), tuple(values))

    kept = (
        Steps((current[problem.cutoff],), (0.0, 1.0)) if current else steps([problem.cutoff], [1.0])
    )
    curves = dict.fromkeys(sample.attribute.groups, kept)
    for owner, group in enumerate(sample.compared):
        own = slice(*blend.thresholds.bounds[owner : owner + 2])
        chosen, weights = blend.thresholds.level[own].tolist(), blend.weights[own].tolist()
        curves[sample.attribute.groups[group]] = steps(chosen, weights)
    if roles.score:
        return Rule(roles.grouping, roles.score, curves, roles.reverse)
    yes = positive_keys(roles.selected)
    no = set(map(value_key, sample.cells.names["decision_no"]))
    no |= {YES_KEYS: NO_KEYS, NO_KEYS: YES_KEYS}.get(yes, set())
    column = roles.decision or str(roles.selected_count)
    return Rule(roles.grouping, column, curves, False, tuple(sorted(yes)), tuple(sorted(no)))


def _roc_rows(sample: Sample) -> list[Row]:
    if not sample.cells.roles.has_outcomes:
        return []
    fpr, tpr = roc_points(sample.levels, sample.levels.quantiles(_ROC_POINTS))
    group, point = np.nonzero(moved(fpr, tpr))
    names = np.array(sample.attribute.names, dtype=object)
    return rows_of(
        group=names[group], fpr=fpr[group, point].round(4), tpr=tpr[group, point].round(4)
    )


def _notes(effects: Effects) -> Iterator[str]:
    fit, sample = effects.fit, effects.sample
    if not fit.supported:
        yield "This promise is kept mostly by chance, because the data are too few. It was forced."
    for rate in effects.problem.request.tolerances:
        for group in sample.compared[sample.sizes(rate)[sample.compared] == 0]:
            yield (
                f"{sample.attribute.groups[group].name!r} has no {rate.among}, so its {rate.words} "
                "is borrowed from the pool, and the bound allows for it to be anything."
            )
    if fit.randomised:
        drawn = effects.fitted(fit.randomised)
        plain, other = effects.overall(effects.stages["fitted"]), effects.overall(drawn)
        prices = [
            f"the {name} is {plain[name]:.4f} against {other[name]:.4f}"
            for name in ("accuracy", "cost")
            if name in plain and (name == "cost") == (effects.problem.request.costs is not None)
        ]
        for rate in effects.problem.request.tolerances:
            with_draws = np.ptp(fit.randomised.mean(fit.randomised.thresholds.rate(rate)))
            prices.append(
                f"the gap in {rate.words} is {effects.gap(rate, 'fitted'):.3f} "
                f"against {with_draws:.3f}"
            )
        prices.append(
            f"{plain['selection_rate']:.1%} are selected against {other['selection_rate']:.1%}"
        )
        yield f"The price of having no draws, on these rows: {'; '.join(prices)}."
    if len(sample.compared) < sample.levels.groups:
        yield "Those who are left out are decided by one cut-off: the current rule, if it is one."
