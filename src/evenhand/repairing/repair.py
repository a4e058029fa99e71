"""`repair`: from a table to a Policy."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import polars as pl

from evenhand.applying.curves import Steps, steps_for_ties
from evenhand.applying.group_rule import GroupRule
from evenhand.applying.scale import Scale
from evenhand.auditing.analyses.ranking import moved, roc_points
from evenhand.counting.arrays import prepare_input
from evenhand.counting.labels import NO_KEYS, YES_KEYS, positive_keys
from evenhand.counting.roles import Bins, Merges, split_options
from evenhand.counting.tally import Tally
from evenhand.groups.values import value_key
from evenhand.messages import Message, message
from evenhand.options import checks_option_names, least_people, whole_number
from evenhand.repairing.counts import ScoreCounts
from evenhand.repairing.driver import Driver
from evenhand.repairing.policy import Policy
from evenhand.repairing.refusals import forced_note
from evenhand.repairing.request import Criteria, Floors, Request, Tolerances
from evenhand.repairing.thresholds.candidates import Blend
from evenhand.repairing.thresholds.effects import Effects
from evenhand.repairing.thresholds.objective import Objective
from evenhand.repairing.thresholds.pool import ThresholdPool

if TYPE_CHECKING:
    from evenhand.repairing.classes.policy import ClassPolicy
    from evenhand.repairing.numbers.policy import NumberPolicy

_ROC_POINTS = 50
_DIGITS = 8  # of a probability; the programme is no more exact


@overload
def repair(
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
    criterion: Criteria | None = None,
    tolerance: Tolerances = None,
    min_ratio: float | None = None,
    confidence: float | None = 0.95,
    costs: Sequence[float] | None = None,
    budget: float | None = None,
    floor: Floors = None,
    deterministic: bool = False,
    min_group: float | None = None,
    force: bool = False,
    seed: int = 0,
) -> Policy: ...
@overload
def repair(
    data: Any = None,
    *,
    score: Mapping[Any, Any],
    groups: str | Sequence[str] | None = None,
    label: str | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    criterion: Criteria | None = None,
    tolerance: Tolerances = None,
    confidence: float | None = 0.95,
    min_group: float | None = None,
    force: bool = False,
    drop_unlabelled: bool | None = None,
    deterministic: bool = False,
    seed: int = 0,
) -> "ClassPolicy": ...  # noqa: UP037
@overload
def repair(
    data: Any = None,
    *,
    prediction: str,
    groups: str | Sequence[str] | None = None,
    label: str | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    criterion: Criteria | None = None,
    tolerance: Tolerances = None,
    confidence: float | None = 0.95,
    min_group: float | None = None,
    force: bool = False,
) -> "NumberPolicy": ...  # noqa: UP037
@checks_option_names
def repair(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | None = None,
    score: str | Mapping[Any, Any] | None = None,
    prediction: str | None = None,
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
    criterion: Criteria | None = None,
    tolerance: Tolerances = None,
    min_ratio: float | None = None,
    confidence: float | None = 0.95,
    costs: Sequence[float] | None = None,
    budget: float | None = None,
    floor: Floors = None,
    deterministic: bool = False,
    min_group: float | None = None,
    force: bool = False,
    seed: int = 0,
) -> "Policy | ClassPolicy | NumberPolicy":  # noqa: UP037
    """Find the cheapest thresholds, for each group, that meet a criterion.

    It minimises the expected cost over mixtures of thresholds, with each gap held within its
    tolerance (Hardt, Price and Srebro 2016). A promise holds the rates' confidence limits there,
    and assumes that new people are drawn as these rows were. The options for columns are those of
    `audit`.

    Args:
        data: anything that `audit` takes. The rows must not have been used to train the model.
        score: the column of scores. Or, for several classes, each one's column of probabilities, as
            in `{"low": "p0", "high": "p1"}`; that gives a ClassPolicy, for independence or
            equal_opportunity.
        prediction: the column of a predicted number. That gives a NumberPolicy, which moves each
            group's predictions as little as independence needs.
        criterion: independence, separation, equal_opportunity or predictive_equality; or several,
            as a list, or as a dict that gives each its tolerance.
        tolerance: a promise that the gap among new people is at most this. Without it, the rates
            are made as equal as the data allow, and `Policy.bound` says what can be vouched for.
        min_ratio: a promise that no group's rate is under this share of another's: 0.8 is
            four-fifths. For independence, which it implies if no criterion is named, it is the
            impact ratio; any other rate is held on its rarer side.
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

    Raises:
        RefusalError: if the data cannot support the request. It says what they can support.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> columns = {"groups": "sex", "label": "high_income", "score": "score"}
        >>> policy = eh.repair(adult_scores(), **columns, criterion="independence", tolerance=0.05)
        >>> policy.bound <= 0.05
        True
    """
    options, asked = split_options(repair, locals())
    seed = whole_number("seed", seed, 0)
    aim: Any = {
        "floor": floor,
        "deterministic": deterministic,
        "force": force,
        "min_ratio": min_ratio,
    }
    # A slip here should not wait for a long scan. Only a tally can yet change `adverse`.
    request = Request.of(criterion, tolerance, confidence, costs, budget, **aim)
    if isinstance(score, Mapping):
        from evenhand.repairing.classes.repair import class_pool, repair_classes

        return repair_classes(
            class_pool(data, options, request, least_people(min_group)), seed, asked
        )
    data, options = prepare_input(data, options)
    if prediction is not None or (isinstance(data, Tally) and data.roles.prediction):
        from evenhand.repairing.numbers.repair import repair_numbers

        return repair_numbers(data, options, request, least_people(min_group), asked)
    counts = ScoreCounts.of(data, options, min_group)
    roles = counts.cells.roles
    request = Request.of(
        criterion, tolerance, confidence, costs, budget, **aim, adverse=roles.adverse
    )

    pool = ThresholdPool(counts, request)
    if not force:
        counts.check_direction()
    effects, objective = Effects(pool, Driver(pool).fit_or_refuse()), pool.objective
    tables = effects.tables()
    curves = {"roc": _roc_table(counts)} if counts.cells.roles.has_outcomes else {}
    bounds = [row["bound"] for row in tables["gaps"] if row["criterion"] in request.criteria]
    return Policy.of(
        tables | curves,
        rule=_rule(objective, effects.blend),
        seed=seed,
        criteria=request.criteria,
        min_ratio=request.min_ratio,
        mode=request.mode,
        confidence=request.level,
        bound=round(max(bounds, default=1.0), 8),
        costs=objective.costs,
        budget=objective.target_share,
        floors=request.floors,
        deterministic=request.deterministic,
        already_met=effects.already_met(),
        rows=float(counts.attribute.people.sum()),
        options=roles.to_dict(),
        balance=counts.balance,
        notes=(*_notes(effects), *counts.notes("the repair")),
        origin=counts.origin.through("repair", roles.to_dict() | asked),
    )


def _rule(objective: Objective, blend: Blend) -> GroupRule:
    counts = objective.counts
    roles, levels = counts.cells.roles, counts.levels
    current = {objective.cutoff: roles.direction * roles.threshold[0]} if roles.threshold else {}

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
        return steps_for_ties(edges, values)

    kept = (
        steps_for_ties([current[objective.cutoff]], [0.0, 1.0])
        if current
        else steps([objective.cutoff], [1.0])
    )
    curves = dict.fromkeys(counts.attribute.groups, kept)
    for owner, group in enumerate(counts.compared):
        own = slice(*blend.thresholds.bounds[owner : owner + 2])
        chosen, weights = blend.thresholds.level[own].tolist(), blend.weights[own].tolist()
        curves[counts.attribute.groups[group]] = steps(chosen, weights)
    if roles.score:
        return GroupRule(
            roles.grouping,
            roles.score,
            curves,
            roles.reverse,
            scale=Scale.of(levels, roles.direction),
        )
    yes = positive_keys(roles.selected)
    no = set(map(value_key, counts.cells.names["decision_no"]))
    no |= {YES_KEYS: NO_KEYS, NO_KEYS: YES_KEYS}.get(yes, set())
    column = roles.decision or str(roles.selected_count)
    return GroupRule(roles.grouping, column, curves, False, tuple(sorted(yes)), tuple(sorted(no)))


def _roc_table(counts: ScoreCounts) -> pl.DataFrame:
    fpr, tpr = roc_points(counts.levels, counts.levels.quantiles(_ROC_POINTS))
    group, point = np.nonzero(moved(fpr, tpr))
    rates = {"fpr": fpr[group, point].round(4), "tpr": tpr[group, point].round(4)}
    return pl.DataFrame({"group": pl.Series(counts.attribute.names)[group], **rates}).fill_nan(None)


def _notes(effects: Effects) -> Iterator[Message]:
    fit, counts = effects.fit, effects.counts
    if not fit.supported:
        yield forced_note()
    for rate in effects.objective.request.tolerances:
        for group in counts.compared[counts.sizes(rate)[counts.compared] == 0]:
            name = counts.attribute.names[group]
            text = (
                f"{name!r} has no {rate.among}, so its {rate.words} is borrowed from the pool, "
                "and the bound allows for it to be anything."
            )
            yield message("borrowed_rate", text, group=name, metric=rate.name)
    if fit.randomised:
        yield _price_of_no_draws(effects, effects.pool.blend(fit.randomised))
    if len(counts.compared) < counts.levels.groups:
        text = "Those who are left out are decided by one cut-off: the current rule, if it is one."
        yield message("common_cutoff", text)


def _price_of_no_draws(effects: Effects, randomised: Blend) -> Message:
    request = effects.objective.request
    own, drawn = map(effects.overall, (effects.stages["fitted"], effects.fitted(randomised)))
    measure = "accuracy" if request.costs is None else "cost"
    said = []
    if measure in own:
        said.append(f"the {measure} is {own[measure]:.4f} against {drawn[measure]:.4f}")
    for rate in (each for each in request.tolerances if each not in request.ratios):
        gap = effects.gap(rate, "fitted")
        with_draws = np.ptp(randomised.mean(randomised.thresholds.rate(rate)))
        said.append(f"the gap in {rate.words} is {gap:.3f} against {with_draws:.3f}")
    said.append(f"{own['selection_rate']:.1%} are selected against {drawn['selection_rate']:.1%}")
    text = f"The price of having no draws, on these rows: {'; '.join(said)}."
    return message("price_of_no_draws", text, deterministic=own, randomised=drawn)
