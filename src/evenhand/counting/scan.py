"""The one aggregation, written in Narwhals and run by the engine that holds the data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import polars as pl

from evenhand.balance import MISSING_VALUE, NO_WEIGHT, Balance, balance_of
from evenhand.counting.grid import Grid, with_level_edges
from evenhand.counting.limits import glance
from evenhand.counting.roles import Roles
from evenhand.counting.validation import SOUND, VALIDITY, WEIGHTLESS, droppable_cells, validity_key
from evenhand.io.frames import as_text
from evenhand.io.reading import Reading
from evenhand.io.sources import Source, open_source

OTHER = "other_"  # marks the second cell of a link
# The errors of a prediction, summed by squared weights. Tallies by 0.1.0 lack them.
OPTIONAL_SUMS = ("error2", "absolute2", "square2", "fourth2")


@dataclass(frozen=True)
class Counted:
    cells: pl.DataFrame
    links: pl.DataFrame | None
    exact: bool
    dropped: float
    balance: Balance


def open_columns(
    data: Any,
    roles: Roles,
    reading: Reading,
    others: Sequence[str] = (),
    other_numbers: Sequence[str] = (),
) -> Source:
    """Open the columns that have a role, and any others."""
    numbers = [
        roles.ranked,
        roles.count,
        roles.selected_count,
        roles.weight,
        *roles.bins,
        *other_numbers,
    ]
    numbers += [roles.label] if roles.prediction else []
    texts = [*roles.splits.values(), roles.label, roles.decision, roles.cluster, *others]
    columns = list(dict.fromkeys(filter(None, [*texts, *numbers])))
    counts = list(filter(None, [roles.count, roles.selected_count]))
    labels = list(filter(None, [roles.label, roles.decision]))
    return open_source(
        data,
        columns,
        numbers=list(filter(None, numbers)),
        counts=counts,
        labels=labels,
        reading=reading,
    )


def count_cells(source: Source, roles: Roles, keep: tuple[float, float] | None = None) -> Counted:
    """Count the rows in each cell. Scores in the range `keep` stay exact, however many."""
    keys = _keys(source, roles)
    exact = glance(source, roles, keys) or not roles.ranked
    keys |= validity_key(roles, source)
    grid = None if exact else Grid(roles.threshold, roles.reverse)
    cells = _aggregate(source, roles, keys, grid, keep)
    droppable = droppable_cells(cells, roles, source)
    if grid and (finer := grid.refined(cells)):
        cells = _aggregate(source, roles, keys, finer, keep)
        droppable = droppable_cells(cells, roles, source)
    gone = {}
    if droppable is not None:
        gone[MISSING_VALUE], cells = cells.filter(droppable), cells.filter(~droppable)
    if VALIDITY in keys:
        weightless = cells[VALIDITY] == WEIGHTLESS
        gone[NO_WEIGHT], cells = cells.filter(weightless), cells.filter(~weightless).drop(VALIDITY)
    dropped = sum(float(each["people" if roles.count else "rows"].sum()) for each in gone.values())
    left_out = {why: float(each["rows"].sum()) for why, each in gone.items()}
    balance = balance_of(float(cells["rows"].sum()), source.notes, **left_out)
    links = _links(source, roles, keys) if roles.cluster else None
    return Counted(cells, links, exact, float(dropped), balance)


def _keys(source: Source, roles: Roles) -> dict[str, nw.Expr]:
    keys = {name: roles.grouping.expression(column) for name, column in roles.splits.items()}
    if roles.label and roles.has_outcomes:
        keys["label"] = nw.col(roles.label)
    if roles.decision:
        keys["decision"] = nw.col(roles.decision)
    kind = roles.period and source.frame.collect_schema()[roles.period]
    if kind == nw.Datetime:
        keys["period"] = keys["period"].dt.date()
    elif kind == nw.String:
        # Dropping the time of day keeps the tally small.
        keys["period"] = keys["period"].str.replace_all("[T ][0-9][0-9]?:[0-9][0-9].*", "")
    return keys


def row_weight(roles: Roles) -> nw.Expr | None:
    """What a row adds to a rate, where that is not 1."""
    if roles.count and roles.weight:
        return nw.col(roles.count) * nw.col(roles.weight)
    return nw.col(column) if (column := roles.count or roles.weight) else None


def summands(roles: Roles) -> dict[str, nw.Expr]:
    weight = row_weight(roles)
    sums = {"people": nw.col(roles.count)} if roles.count else {}
    if roles.weight and weight is not None:
        sums |= {"weight": weight, "weight2": weight * nw.col(roles.weight)}
    if roles.selected_count:
        chosen = nw.col(roles.selected_count)
        sums["chosen_people"] = chosen
        if roles.weight:
            chosen = chosen * nw.col(roles.weight)
            sums |= {"chosen_weight": chosen, "chosen_weight2": chosen * nw.col(roles.weight)}
    if roles.prediction:
        moments = {"prediction": nw.col(roles.prediction)}
        if roles.label:
            error = nw.col(roles.prediction) - nw.col(roles.label)
            square = error * error
            moments |= {"error": error, "absolute": error.abs()}
            moments |= {"square": square, "fourth": square * square}
        sums |= {name: each if weight is None else each * weight for name, each in moments.items()}
        if roles.weight:
            errors = (name for name in moments if name != "prediction")
            sums |= {f"{name}2": sums[name] * nw.col(roles.weight) for name in errors}
    return sums


def _aggregate(
    source: Source,
    roles: Roles,
    keys: Mapping[str, nw.Expr],
    grid: Grid | None,
    keep: tuple[float, float] | None,
) -> pl.DataFrame:
    inputs = summands(roles)
    measures = [nw.len().alias("rows"), *(nw.col(name).sum() for name in inputs)]
    levels: dict[str, nw.Expr] = {}
    frame = source.frame
    if roles.ranked:
        frame = frame.with_columns(nw.col(roles.ranked).fill_nan(None))
        score = nw.col(roles.ranked)
        levels = grid.keys(score) if grid else {"low": score}
        if grid:
            inputs["score"] = score
            measures += [nw.col("score").min().alias("low"), nw.col("score").max().alias("high")]
            if keep:
                levels["kept"] = nw.when(score.is_between(*keep)).then(score)
    grouped = frame.select(**keys, **levels, **inputs).group_by(*keys, *levels).agg(measures)
    cells = _typed(source.collect(grouped), keys)
    if inputs.keys() - {"score"}:
        # Fractions summed in another order differ in the last bit, and engines pick any order.
        cells = cells.sort(*levels, *keys)
    if grid:
        return with_level_edges(cells, list(levels))
    return cells.with_columns(high="low") if roles.ranked else cells


def _links(source: Source, roles: Roles, keys: Mapping[str, nw.Expr]) -> pl.DataFrame:
    """For each two cells, the sum over clusters of the product of their weights in the two.

    That is all that a cluster-robust variance needs, and it is as small as the tally. `clusters`
    counts those that are in both cells, and `cluster_share` splits each among its links.
    """
    frame, keys = source.frame, dict(keys)
    if roles.ranked:
        frame = frame.filter(~nw.col(roles.ranked).fill_nan(None).is_null())
        if sides := Grid(roles.threshold, roles.reverse).passed(nw.col(roles.ranked)):
            keys["passed"] = sum(sides[1:], sides[0])
    weight = row_weight(roles)
    rows = frame.select(
        **keys, cluster=nw.col(str(roles.cluster)), part=nw.lit(1.0) if weight is None else weight
    )
    del keys[VALIDITY]
    parts = (
        rows.filter(nw.col(VALIDITY) == SOUND).group_by("cluster", *keys).agg(nw.col("part").sum())
    )
    others = parts.rename({name: OTHER + name for name in [*keys, "part"]})
    both = [*keys, *(OTHER + name for name in keys)]
    products = parts.join(others, on="cluster").select(
        *both,
        product=nw.col("part") * nw.col(OTHER + "part"),
        cluster_share=1 / nw.len().over("cluster").cast(nw.Float64),
    )
    sums = products.group_by(both).agg(nw.col("product", "cluster_share").sum(), clusters=nw.len())
    return _typed(source.collect(sums), both)


def _typed(cells: pl.DataFrame, keys: Collection[str]) -> pl.DataFrame:
    """Give every engine's answer the same types: text for values, floats for sums."""

    def typed(column: pl.Series) -> pl.Series:
        if column.name in keys and not column.name.endswith((VALIDITY, "passed")):
            return as_text(column)
        return column.cast(pl.Float64)

    return pl.DataFrame([typed(column) for column in cells])
