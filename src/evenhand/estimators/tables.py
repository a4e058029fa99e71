"""A table's columns sorted into groups, outcome and features, for a model to be trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from evenhand.balance import NO_OUTCOME, Balance, balance_of, summed_balance
from evenhand.counting.labels import MISSING, YES, read_labels
from evenhand.counting.roles import Roles
from evenhand.errors import InputError
from evenhand.estimators.comparing.features import usable_features
from evenhand.groups.encoding import Distinct, encode_column
from evenhand.groups.grouping import UNKNOWN_VALUES, Grouping
from evenhand.groups.values import spelling, value_key
from evenhand.io.numbers import parse_numbers
from evenhand.io.reading import Reading
from evenhand.io.sources import open_table
from evenhand.io.validation import refuse_cells
from evenhand.messages import message, rows_are
from evenhand.options import several
from evenhand.provenance import Origin
from evenhand.results import Result
from evenhand.stats.arrays import Ints


@dataclass(frozen=True)
class TrainingTable:
    """`arguments` are the groups, weights and ids, as the functions on arrays take them."""

    features: pl.DataFrame
    outcome: Ints
    arguments: Mapping[str, Any]
    positive: str
    dates: list[str]
    named: Mapping[str, Any]
    balance: Balance
    notes: list[str]
    origin: Origin

    @classmethod
    def of(cls, data: Any, options: Mapping[str, Any]) -> Self:
        """`options` holds every argument of the call, by name."""
        named = {
            name: options[name]
            for name in ("groups", "label", "positive", "weight", "unknown", "bins", "merge")
        }
        roles, id = Roles.of(named, needs_model=False), options["id"]
        if (label := roles.label) is None:
            raise InputError("Name the column of outcomes with `label`.")
        taken = [
            each
            for each in (*roles.groups, label, roles.weight, id, *several(options["ignore"]))
            if each
        ]
        codes = several(options["categorical"])
        reading = Reading(options["sheet"], options["encoding"])
        chosen = several(options.get("features"))
        table, paths, remarks = open_table(
            data, required=[*taken, *codes, *chosen], labels=[label], reading=reading
        )
        if table.is_empty():
            raise InputError("The table has no rows, so there is nothing to compare.")
        if twice := [name for name in chosen if name in taken]:
            raise InputError(
                f"`features` names {twice[0]!r}, which has another role. Leave it out."
            )
        outcome = _outcomes(table[label], roles.positive, options["drop_unlabelled"])
        notes = list(remarks)
        if dropped := int((outcome == MISSING).sum()):
            table, outcome = table.filter(outcome != MISSING), outcome[outcome != MISSING]
            notes.append(
                message(
                    "dropped",
                    f"{rows_are(dropped)} left out for a missing outcome, as asked.",
                    rows=dropped,
                )
            )
        sensitive = _groups(table, roles.grouping)
        features = usable_features(
            table[chosen] if chosen else table.drop(taken), codes, sensitive, outcome, notes
        )
        arguments = {
            "sensitive_features": sensitive,
            "sample_weight": _weights(table[roles.weight]) if roles.weight else None,
            "ids": table[id] if id else None,
        }
        yes = table[label].filter(outcome == YES)
        return cls(
            features,
            outcome,
            arguments,
            " or ".join(roles.positive) or (spelling(yes[0]) if len(yes) else ""),
            [name for name in features.columns if table[name].dtype.is_temporal()],
            {"groups": list(roles.groups), "label": label},
            balance_of(0, remarks, **{NO_OUTCOME: dropped}),
            notes,
            Origin.of(paths, (), reading),
        )

    def cited_in[Found: Result](self, result: Found, call: str, asked: Mapping[str, Any]) -> Found:
        """A result on these arrays, with what it has to say of the table."""
        return replace(
            result,
            balance=summed_balance(filter(None, [result.balance, self.balance])),
            notes=(*self.notes, *result.notes),
            origin=self.origin.through(call, {**asked, **self.named}),
        )


def _outcomes(column: pl.Series, positive: tuple[str, ...], drop_unlabelled: bool) -> Ints:
    values, places = Distinct.of(column)
    outcome = np.array(read_labels(values, positive, column=column.name, option="positive"))[places]
    if not drop_unlabelled:
        remedy = "If the rest can stand for the rows with no outcome, pass `drop_unlabelled`."
        refuse_cells(column, pl.Series(outcome == MISSING), "missing", remedy)
    return outcome


def _groups(table: pl.DataFrame, grouping: Grouping) -> pl.DataFrame:
    """The group columns, cut and merged, with null for unknown."""
    columns = {}
    for name in grouping.columns:
        column = table[name]
        if name in grouping.bins:
            column = parse_numbers(column)
            refuse_cells(table[name], column.is_infinite(), "not a number for `bins` to cut")
        names, codes = encode_column(column, grouping)
        # An estimator would take a real group of such a name for the unknown one.
        names = [repr(each) if value_key(each) in UNKNOWN_VALUES else each for each in names]
        columns[name] = pl.Series([*names, None], dtype=pl.String).gather(codes)
    return pl.DataFrame(columns)


def _weights(column: pl.Series) -> pl.Series:
    weights = parse_numbers(column)
    usable = (weights.is_finite() & (weights >= 0)).fill_null(False)
    refuse_cells(column, ~usable, "not a weight of 0 or more")
    return weights
