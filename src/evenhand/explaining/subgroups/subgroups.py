"""`subgroups`: where a model does worst, among groups that nobody named."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from scipy.special import ndtri

from evenhand.counting.arrays import prepare_input
from evenhand.counting.observations import Observations
from evenhand.counting.roles import Bins, Roles, parse_bins, split_options
from evenhand.counting.tally import is_counted
from evenhand.errors import InputError
from evenhand.explaining.subgroups.conditions import (
    MOST_VALUES,
    Feature,
    category_feature,
    number_feature,
)
from evenhand.explaining.subgroups.counts import Candidates
from evenhand.explaining.subgroups.evidence import Cases
from evenhand.explaining.subgroups.metrics import (
    METRIC_WORDS,
    OF_DECISIONS,
    Metric,
    metric_named,
    metric_of,
)
from evenhand.explaining.subgroups.result import Subgroups
from evenhand.explaining.subgroups.search import Found, Search
from evenhand.io.reading import Reading
from evenhand.io.sources import Source
from evenhand.messages import Message, listing, message
from evenhand.options import (
    MOST_SEED,
    checks_option_names,
    confidence_level,
    least_people,
    number,
    several,
    whole_number,
)
from evenhand.privacy import FEWEST_SHOWN
from evenhand.results import Row
from evenhand.stats.searching import after_selection

MOST_CANDIDATES = 2_000_000
MOST_FEATURE_SETS = 5_000  # of features, each of which takes a pass over some counts

_MOST_HELD_BYTES = 600_000_000
_POWER = 0.8


@checks_option_names
def subgroups(
    data: Any = None,
    *,
    features: str | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | None = None,
    score: str | None = None,
    prediction: str | None = None,
    metric: str | None = None,
    depth: int = 3,
    top: int = 3,
    min_share: float = 0.01,
    min_group: float = 30,
    categorical: str | Sequence[str] | None = None,
    bins: Bins | None = None,
    threshold: float | None = None,
    reverse: bool | None = None,
    positive: object = None,
    selected: object = None,
    adverse: bool | None = None,
    count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> Subgroups:
    """Search conjunctions of conditions on features for where a model does worst.

    Each subgroup is tested against everyone else. If none is really worse, the chance that any is
    reported is at most 1 − `confidence`, over the whole search. It assumes that rows are
    independent, unless `cluster` ties them. The options that are not listed here are those of
    `audit`.

    Args:
        data: a path, a dict of arrays, or a pandas, Polars, Arrow, DuckDB or Spark table.
        features: the columns to build subgroups from: numbers, categories, or both.
        metric: error_rate, fpr, fnr or selection_rate, for decisions; miscalibration, for a score;
            mae or mean_error, for a prediction. Unless given, it is the first that the columns
            allow.
        depth: the most conditions in a rule, from 1 to 3.
        top: the most subgroups to give.
        min_share: the least share of the cases that a subgroup may hold.
        min_group: the fewest cases that it may hold.
        categorical: features that hold numbers which are codes, not amounts.
        bins: edges to cut a number at, as in `{"age": [25, 45]}`, in place of its quantiles.
        seed: fixes the simulation that sets the bar for the search.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> columns = {"label": "high_income", "score": "score", "threshold": 0.5}
        >>> who = eh.subgroups(adult_scores(), features=["sex", "race", "age"], **columns)
        >>> who.table["rule"][0]
        'sex is Male and age is 34 or more'
    """
    options, asked = split_options(subgroups, locals())
    data, options = prepare_input(data, options | {"control": features})
    if is_counted(data) or not (names := several(options.pop("control"))):
        raise InputError("Give rows, and name the columns to build subgroups from with `features`.")
    if len(several(threshold)) > 1:
        raise InputError("Give one `threshold`, whose decisions are to be searched.")
    reading = Reading.taken_from(options)
    edges = parse_bins(options.pop("bins", None) or {})
    roles = Roles.of(options, needs_groups=False)
    name, depth = metric_named(metric, roles), whole_number("depth", depth, 1, 3)
    top, confidence = whole_number("top", top, 1, 20), confidence_level(confidence)
    _check_size(
        sum(math.comb(len(names), size + 1) for size in range(depth)),
        MOST_FEATURE_SETS,
        "sets of features",
    )
    observed = Observations(data, roles, reading, names, several(categorical))
    if stray := [column for column in edges if column not in observed.numbers]:
        raise InputError(
            f"`bins` names {listing(stray)}, which is not one of the `features` that hold numbers."
        )
    measured = metric_of(name, observed)
    by_case = dict(observed.people_by(measured.among, 2).rows())
    people, cases = sum(by_case.values()), by_case.get(1, 0.0)

    least = max(
        number("min_share", min_share, 0, 0.5) * cases, least_people(min_group), FEWEST_SHOWN
    )
    steps = 5 if len(observed.numbers) <= 8 else 4
    built = [
        number_feature(observed, each, edges.get(each), steps)
        if each in observed.numbers
        else category_feature(observed, each, least)
        for each in names
    ]
    candidates = Candidates(built, depth)
    _check_size(candidates.starts[-1], MOST_CANDIDATES, "candidate subgroups")

    source, frame = _coded(observed, built, measured)
    own = Cases(
        source,
        frame.filter(nw.col("among") > 0),
        measured.signs,
        name in OF_DECISIONS,
        bool(roles.weight),
    )
    search = Search(
        own, candidates, observed.rows, least, confidence, whole_number("seed", seed, 0, MOST_SEED)
    )
    if not search.tested.any():
        raise InputError(
            f"No subgroup has {least:,.0f} of the {cases:,.0f} cases that the "
            f"{METRIC_WORDS[name]} is taken over, and leaves as many. Lower `min_group` or "
            "`min_share`, or give more rows or other `features`."
        )
    found = list(search.found(top))
    conditions = [
        vars(each) | {"subgroup": at, "is_number": each.column in observed.numbers}
        for at, one in enumerate(found)
        for each in candidates.conditions(one.rule)
    ]
    columns = roles.to_dict() | ({"bins": edges} if edges else {})
    return Subgroups.of(
        {
            "table": _rows(search, found, frame, confidence),
            "conditions": conditions,
            "sensitivity": _sensitivity(search),
        },
        metric=name,
        overall=own.mean,
        candidates=int(search.tested.sum()),
        features=tuple(names),
        depth=depth,
        confidence=confidence,
        rows=people,
        options=columns,
        balance=observed.balance(),
        notes=(*_unsearched(names, built), *observed.notes("Features")),
        origin=observed.origin.through("subgroups", asked | columns | {"features": names}),
    )


def _check_size(count: int, most: int, what: str) -> None:
    if count > most:
        text = (
            f"That is {count:,} {what}, and the limit is {most:,}. Name fewer `features`, give "
            "fewer `bins`, or lower `depth`."
        )
        raise InputError(message("too_many_candidates", text, count=count, limit=most))


def _coded(
    observed: Observations, features: Sequence[Feature], metric: Metric
) -> tuple[Source, nw.LazyFrame[Any]]:
    """The rows as codes and values. They are small, so they are kept in memory if they can be."""
    columns = {f"code{at}": each.code.cast(nw.Int16) for at, each in enumerate(features)}
    columns |= {
        "value": metric.value,
        "among": metric.among,
        "people": observed.people,
        "weight": observed.weight,
    }
    columns |= {} if metric.variance is None else {"variance": metric.variance}
    columns |= {"cluster": nw.col(observed.roles.cluster)} if observed.roles.cluster else {}
    source, frame = observed.source, observed.frame.select(**columns)
    if observed.is_local and observed.rows * (2 * len(features) + 32) <= _MOST_HELD_BYTES:
        source = Source(source.collect(frame))
        frame = source.frame
    return source, frame


def _rows(
    search: Search, found: Sequence[Found], everyone: nw.LazyFrame[Any], confidence: float
) -> Iterator[Row]:
    if not found:
        return
    cases, candidates = search.cases, search.candidates
    marks = [candidates.holds(each.rule) for each in found]
    sums = cases.measure(marks)
    members = {
        f"people{at}": (nw.col("people") * mark.cast(nw.Float64)).sum()
        for at, mark in enumerate(marks)
    }
    people = cases.source.collect(everyone.select(**members)).row(0)
    contrast = cases.contrast(sums)
    values = cases.mean + sums["excess"] / sums.get("weight", sums["people"])
    for at, each in enumerate(found):
        value, difference, error = values[at], contrast.difference[at], contrast.error[at]
        rest = value - difference
        if cases.is_binary:  # the error was that of everyone's rate, and the subgroup's is its own
            error *= max(
                math.sqrt(max(value * (1 - value), 0) / (cases.mean * (1 - cases.mean))), 1
            )
        # The correction is in standard errors, so it also fits one found among fewer people.
        estimate, low, high = (
            np.array(after_selection(each.score, search.critical, confidence)) - each.score
        )
        sign = cases.signs[0] if len(cases.signs) == 1 else math.copysign(1, difference)
        shifts = np.array([estimate * contrast.error[at], low * error, high * error])
        if sign * difference > 0:
            shifts = np.maximum(shifts, -abs(difference))
        ends = value + sign * shifts[[0, 1, 2] if sign > 0 else [0, 2, 1]]
        ends = ends.clip(0, 1) if cases.is_binary else ends
        row = {
            "rule": " and ".join(one.words for one in candidates.conditions(each.rule)),
            "people": people[at],
            "cases": sums["people"][at],
        }
        row |= {"observed": value, "rest": rest, "p_value": search.p_value(each.score)}
        row |= dict(zip(("value", "low", "high"), ends, strict=True))
        yield row | dict(
            zip(("difference", "difference_low", "difference_high"), ends - rest, strict=True)
        )


def _sensitivity(search: Search) -> Iterator[Row]:
    """What would be found in a subgroup that is a fair slice of everyone, or of every cluster."""
    cases = search.cases
    whole, smallest = cases.whole, search.least / cases.whole["people"]
    for share in [smallest, *(each for each in (0.05, 0.2) if each > 1.5 * smallest)]:
        sums = {
            name: np.full(400, each * share)
            for name, each in whole.items()
            if name in cases.summands or cases.is_clustered
        }
        error = cases.contrast(sums).error[0]
        differences = cases.signs[0] * error * np.linspace(0, 20, 400)
        scores = cases.contrast(
            sums | {"excess": differences * whole["weight"] * share * (1 - share)}
        ).score
        needed = (
            np.interp(search.critical + ndtri(_POWER), scores, np.abs(differences))
            if error
            else math.nan
        )
        yield {"share": share, "cases": share * whole["people"], "difference": needed}


def _unsearched(names: Sequence[str], features: Sequence[Feature]) -> Iterator[Message]:
    pairs = list(zip(names, features, strict=True))
    if idle := [name for name, each in pairs if not each.conditions]:
        yield message(
            "unsearched",
            f"Not searched, as no value is common enough or all are alike: {listing(idle)}.",
            columns=idle,
        )
    if cut := [name for name, each in pairs if each.values_left_out]:
        yield message(
            "values_left_out",
            f"Only the {MOST_VALUES} commonest values were searched in {listing(cut)}.",
            columns=cut,
        )
