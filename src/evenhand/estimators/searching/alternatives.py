"""`alternatives`: search for one ordinary model with a smaller gap."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from evenhand.balance import NO_WEIGHT, balance_of
from evenhand.criteria import FOUR_FIFTHS
from evenhand.errors import InputError
from evenhand.estimators.base import check_learner, seed_from
from evenhand.estimators.inputs import Sample, check_paired, positive_class, read_sample
from evenhand.estimators.learners import as_chance, check_refittable
from evenhand.estimators.searching.candidates import MOST_DROPPED, Workshop, droppable
from evenhand.estimators.searching.judging import GroupColumn, Judge
from evenhand.estimators.searching.result import Alternatives
from evenhand.estimators.searching.search import Search
from evenhand.estimators.searching.serving import Serving
from evenhand.estimators.searching.tables import search_tables
from evenhand.estimators.sensitive_features import group_columns, read_groups
from evenhand.estimators.splits import splits_of
from evenhand.groups.encoding import renumbered
from evenhand.groups.reference import named_references
from evenhand.groups.values import value_key
from evenhand.messages import Message, listing, message, rows_are
from evenhand.options import check_jobs, least_people, number, whole_number
from evenhand.privacy import FEWEST_SHOWN
from evenhand.progress import progress_bar
from evenhand.provenance import Origin, given_options
from evenhand.repairing.refusals import nearly_constant
from evenhand.repairing.request import Request, parse_criteria
from evenhand.stats.guarantee import is_nearly_constant

_NOT_RECORDED = {"sample_weight": None, "ids": None, "others": None}
_USUAL_TOLERANCE = 0.05


def alternatives(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    budget: float | None = None,
    criterion: Any = "independence",
    min_ratio: float | None = None,
    tolerance: Any = None,
    max_loss: float | None = None,
    adverse: bool = False,
    reference: object = None,
    costs: Sequence[float] | None = None,
    drop_features: Any = True,
    others: Mapping[str, Any] | None = None,
    refits: int | None = None,
    sample_weight: Any = None,
    ids: Any = None,
    positive: Any = None,
    min_group: int | None = None,
    test_size: float = 0.3,
    confidence: float | None = 0.95,
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Any = 0,
) -> Alternatives:
    """Search for a less discriminatory alternative: one model and one cut-off, with no group.

    It tries refits of the learner on reweighted labels, the learner without each feature, and your
    own candidates. All are compared at one share selected, on held-out rows. The promise assumes
    that new people are drawn as those were, and allows for having chosen among the candidates.

    Args:
        estimator: an unfitted classifier or Pipeline that takes X as it is.
        sensitive_features: each row's group. With several columns, the promise is for each.
        budget: the share of people given a positive decision. Unless given, it is the share that
            the learner itself selects, at `costs`.
        criterion: independence, separation, equal_opportunity or predictive_equality.
        min_ratio: promise that no group's rate is under this share of another's, as in `repair`.
            Given no aim, it is 0.8 for independence; other criteria get a `tolerance` of 0.05.
        tolerance: promise that no gap is wider than this.
        max_loss: in place of a promise, take the fairest candidate that loses at most this much
            accuracy on the held-out rows, or adds at most this much to the mean cost.
        adverse: a positive decision is the harmful one.
        reference: compare each group with this one, in both directions, and not with every other.
        costs: what a false positive and a false negative cost.
        drop_features: try leaving out each feature, if there are up to 40; or these; or none.
        others: more candidates by name: classifiers to fit, or frozen ones.
        refits: the most refits to try. Unless given, it grows with the number of groups.
        sample_weight: survey weights, used in fitting and in judging.
        ids: who each row is. A person's rows stay on one side, and count once.
        positive: the positive label, unless the labels are 0/1, true/false or yes/no.
        min_group: groups with fewer rows are left out of the promise.
        test_size: the share of rows held out to judge on.
        confidence: how sure the promise is. None meets it on the held-out rows alone.
        n_jobs: how many of the candidates other than refits to fit at once.
        progress: draw a progress bar, if a person is watching.
        random_state: fixes the split, and the learner if it has no seed of its own.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import alternatives
        >>> X, y, sex = adult_arrays()
        >>> found = alternatives(LogisticRegression(), X, y, sensitive_features=sex, budget=0.4)
        >>> found.table.filter("chosen")["bound"].item() >= 0.8
        True
    """
    asked = given_options(alternatives, locals() | _NOT_RECORDED)
    request = _request(
        criterion, tolerance, min_ratio, max_loss, confidence, costs, budget, adverse
    )
    max_loss = None if max_loss is None else number("max_loss", max_loss, 0)
    check_jobs(n_jobs)
    check_learner(estimator)
    check_refittable(estimator)
    sample = read_sample(X, y, sensitive_features, sample_weight, ids)
    seed = seed_from(random_state)
    index = positive_class(sample.classes, positive, matters=True)
    dropped = droppable(sample.X, drop_features)
    train, test = map(
        sample.take, splits_of(number("test_size", test_size, 0, 1, ends=False), sample, seed)[0]
    )
    notes: list[Message] = []
    attributes = list(
        _attributes(
            sensitive_features, test, index, request, reference, least_people(min_group), notes
        )
    )
    groups = sum(len(each.groups) - 1 for each in attributes) * request.rates_held
    most = min(3 + 2 * groups, 14) if refits is None else whole_number("refits", refits, 0, 100)

    with progress_bar(progress) as bar:
        task = bar.add_task("Searching", total=1 + most + len(dropped) + len(others or {}))
        workshop = Workshop(estimator, train, test, index, seed)
        judge = Judge(test, index, attributes, request)
        search = Search(workshop, judge, _share(workshop, judge), max_loss)
        jobs = [delayed(workshop.without)(*each) for each in dropped.items()]
        jobs += [delayed(workshop.other)(str(name), each) for name, each in (others or {}).items()]
        bar.advance(task)
        for candidate in Parallel(n_jobs, return_as="generator")(jobs):
            if re.fullmatch(r"Refit \d+", candidate.name) or candidate.name in [
                each.candidate.name for each in search.tried
            ]:
                raise InputError(
                    f"A candidate is already called {candidate.name!r}. Rename it in `others`."
                )
            search.add(candidate)
            bar.advance(task)
        for _ in search.refits(most):
            bar.advance(task)
    z = search.critical()
    chosen, nearest = search.choose(z)
    if drop_features is True and not dropped:
        notes.append(none_dropped())
    return Alternatives.of(
        search_tables(search, chosen, nearest, z),
        chosen=chosen and chosen.candidate.name,
        nearest=nearest.candidate.name,
        estimator=chosen and chosen.candidate.model,
        threshold=chosen and chosen.cutoff,
        features=chosen and chosen.candidate.kept,
        serving=chosen and Serving.of(chosen, index),
        criteria=request.criteria,
        min_ratio=request.min_ratio,
        max_loss=max_loss,
        has_costs=request.costs is not None,
        references={
            each.name: each.groups[each.reference]
            for each in attributes
            if each.reference is not None
        },
        budget=search.budget,
        confidence=request.confidence or 0.0,
        fitted_rows=len(train),
        held_out_rows=len(test),
        options={"groups": [each.name for each in attributes]}
        | ({"adverse": True} if adverse else {}),
        balance=balance_of(len(sample), (), **{NO_WEIGHT: check_paired(X) - len(sample)}),
        notes=tuple(notes),
        origin=Origin().through("alternatives", asked),
    )


def _request(
    criterion: Any,
    tolerance: Any,
    min_ratio: float | None,
    max_loss: float | None,
    confidence: float | None,
    costs: Any,
    budget: float | None,
    adverse: bool,
) -> Request:
    criteria = parse_criteria(criterion, tolerance)
    has_aim = min_ratio is not None or None not in criteria.values()
    if has_aim and max_loss is not None:
        raise InputError(
            "Give either a promise (`min_ratio` or `tolerance`) or `max_loss`, and not both."
        )
    if not has_aim and list(criteria) == ["independence"]:
        min_ratio = FOUR_FIFTHS
    elif not has_aim:
        criteria = dict.fromkeys(criteria, _USUAL_TOLERANCE)
    if budget is not None:
        number("budget", budget, 0, 1, ends=False)
    return Request.of(
        criteria, None, confidence, costs, budget, adverse=adverse, min_ratio=min_ratio
    )


def _attributes(
    sensitive_features: Any,
    test: Sample,
    positive: int,
    request: Request,
    reference: object,
    least: float,
    notes: list[Message],
) -> Iterator[GroupColumn]:
    """Each column's groups, less those too small to judge. `notes` is told who is left out."""
    table = group_columns(sensitive_features)
    read = {column.name: read_groups(column) for column in table}
    named = named_references({name: groups.names for name, (groups, _) in read.items()}, reference)
    for name, (groups, codes) in read.items():
        rows = np.bincount(codes + 1, minlength=len(groups) + 1)
        kept = rows[1:] >= least
        for rate in request.tolerances:
            among = codes[test.positions][np.isin(test.labels == positive, rate.outcomes)]
            if (
                lacking := kept & (np.bincount(among + 1, minlength=len(rows))[1:] < FEWEST_SHOWN)
            ).any():
                raise InputError(
                    f"{listing(np.array(groups.names)[lacking].tolist())} of {name!r} has under "
                    f"{FEWEST_SHOWN} {rate.among} to hold out, so nothing can be promised for it. "
                    "Combine groups, or leave small ones out with "
                    f"`min_group={rows[1:][lacking].max() + 1}`."
                )
        names = [each for each, is_kept in zip(groups.names, kept, strict=True) if is_kept]
        keys = list(map(value_key, names))
        if len(names) < 2 or (name in named and named[name] not in keys):
            raise InputError(f"`min_group` leaves too little of {name!r} to compare. Lower it.")
        if unknown := int(rows[0]):
            notes.append(
                message(
                    "unknown_group",
                    f"{rows_are(unknown)} of unknown {name}, and left out of the promise.",
                    rows=unknown,
                )
            )
        if small := [each for each in groups.names if each not in names]:
            notes.append(
                message(
                    "small_groups",
                    f"Groups under `min_group` are left out of the promise: {listing(small)}.",
                    groups=small,
                )
            )
        yield GroupColumn(
            name, names, renumbered(kept)[codes], keys.index(named[name]) if name in named else None
        )


def _share(workshop: Workshop, judge: Judge) -> float:
    """The share asked for, or else the one that the learner selects."""
    request, baseline = judge.request, workshop.baseline
    if request.budget is not None:
        return request.budget
    selected = float(
        judge.weights @ (as_chance(baseline.model, baseline.scores) >= request.unit_costs[0] / 2)
    )
    if is_nearly_constant(selected, float(judge.weights @ judge.outcome)):
        raise nearly_constant(selected)
    return selected


def none_dropped() -> Message:
    text = (
        f"No feature was dropped: X has to be a table of 2 to {MOST_DROPPED} columns, unless "
        "`drop_features` names some."
    )
    return message("none_dropped", text)
