"""From a Tally to Cells: spellings merged, and outcomes and decisions made yes or no."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evenhand.balance import NO_OUTCOME, NO_WEIGHT, Balance, leaving_out
from evenhand.counting.cells import Cells
from evenhand.counting.labels import NO, NO_KEYS, YES, YES_KEYS, is_missing, read_labels
from evenhand.counting.limits import MOST_CLASSES, MOST_STRATA, MOST_SUBSETS, check_distinct
from evenhand.counting.periods import period_names
from evenhand.counting.roles import Roles
from evenhand.counting.scan import OPTIONAL_SUMS, OTHER
from evenhand.counting.tally import Tally
from evenhand.errors import InputError
from evenhand.groups.encoding import MOST_GROUPS, Distinct, encode_names, encode_values
from evenhand.groups.values import positions_in, spelling, value_key
from evenhand.messages import listing, suggestion
from evenhand.stats.arrays import Floats, Ints

_ERRORS = ("error", "absolute", "square", "fourth", *OPTIONAL_SUMS)
_MOMENTS = ("rows", "clusters", "cluster_share", "prediction", *_ERRORS)


def read_cells(tally: Tally, every: str | None = None) -> Cells:
    """Interpret a tally by its roles. `every` is the span that dates are gathered into."""
    roles, table, links = tally.roles, tally.cells, tally.links
    if roles.selected_count:
        table = _split_summary(table)
    if roles.count or roles.weight:
        table = table.filter(pl.col("weight" if roles.weight else "people") > 0)
    if table.is_empty():
        raise InputError("There are no rows, so nothing to compare. Check the data and any filter.")
    reader = _Reader(roles, table, every)
    cells = reader.cells(table, "")
    if links is not None:
        ends = reader.cells(links, ""), reader.cells(links, OTHER)
        cells = replace(cells, links=ends)
    if len(roles.threshold) == 1:
        cells = cells.at_threshold(roles.threshold[0])
    return _labelled(cells) if roles.drop_unlabelled else cells


def rows_used(tally: Tally, cells: Cells) -> Balance | None:
    """A tally's balance, less the rows that reading its cells left out."""
    if not (balance := tally.balance):
        return None
    roles, table = tally.roles, tally.cells
    if roles.count or roles.weight:  # a tally by 0.1.0 still holds such rows
        weightless = table.filter(pl.col("weight" if roles.weight else "people") <= 0)
        balance = leaving_out(balance, NO_WEIGHT, float(weightless["rows"].sum()))
    return leaving_out(balance, NO_OUTCOME, balance["used"] - cells.moments["rows"].sum())


def _labelled(cells: Cells) -> Cells:
    kept, label = cells.where(lambda each: ~each.unlabelled), cells.roles.label
    if not len(kept.people):
        raise InputError(f"No row has an outcome in {label!r}. Check the column.")
    if cells.decisions_vary and not kept.decisions_vary:
        raise InputError(
            f"{label!r} is known for only one kind of decision, so `drop_unlabelled` would leave "
            "nothing to judge. Leave it out; for independence alone, leave out `label` too."
        )
    return kept


def _split_summary(table: pl.DataFrame) -> pl.DataFrame:
    """Turn each cell of applicants and selected into one cell for each decision."""
    sums: list[str] = [name for name in ("people", "weight", "weight2") if name in table.columns]
    chosen = {name: pl.col(f"chosen_{name}") for name in sums}
    others = {name: pl.col(name) - part for name, part in chosen.items()}
    chosen["rows"] = pl.when(pl.col("chosen_people") > 0).then("rows").otherwise(0.0)
    others["rows"] = pl.col("rows") - chosen["rows"]
    return pl.concat(
        table.with_columns(**parts, decision=pl.lit(answer))
        for parts, answer in ((chosen, "yes"), (others, "no"))
    )


class _Reader:
    """Learns each column's values from the cells, then codes the cells and their links."""

    def __init__(self, roles: Roles, table: pl.DataFrame, every: str | None) -> None:
        self.roles, self.names = roles, dict[str, Sequence[str]]()
        self._table = table
        self._people = table["people" if roles.count else "rows"].to_numpy()
        self._distinct = {each.name: Distinct.of(each) for each in table if each.dtype == pl.String}
        self._codes: dict[str, Ints] = {}
        for key, column in roles.splits.items():
            self._learn_split(key, column, every)
        if roles.multiclass:
            self._learn_classes()
        else:
            self._learn_labels("label", "positive")
            self._learn_labels("decision", "selected")

    def cells(self, table: pl.DataFrame, prefix: str) -> Cells:
        def coded(key: str) -> Ints:
            if table is self._table:
                return self._codes[key][self._distinct[key].places]
            return self._codes[key][positions_in(table[prefix + key], self._distinct[key].values)]

        columns = {column.name: column.to_numpy() for column in table if column.dtype.is_float()}
        people = columns.get("people", columns.get("rows", columns.get("product")))
        assert people is not None
        low, high = self._scores(columns, prefix, len(table))
        return Cells(
            self.roles,
            self.names,
            {key: coded(key) for key in self.roles.splits},
            coded("label") if "label" in self._codes else np.full(len(table), NO),
            coded("decision") if "decision" in self._codes else None,
            low,
            high,
            people,
            columns.get("weight", people),
            columns.get("weight2", people),
            {name: columns[name] for name in _MOMENTS if name in columns},
        )

    def _scores(
        self, columns: Mapping[str, Floats], prefix: str, size: int
    ) -> tuple[Floats, Floats]:
        if "passed" in columns:
            # A link only knows which thresholds it passed; the last of them stands for its score.
            passed, count = columns[prefix + "passed"].astype(int), len(self.roles.threshold)
            edges = np.sort(self.roles.direction * np.array(self.roles.threshold))
            score = np.append(-np.inf, edges)[count - passed if self.roles.reverse else passed]
            return score, score
        if "low" not in columns:
            return np.zeros(size), np.zeros(size)
        low, high = columns["low"], columns["high"]
        return (-high, -low) if self.roles.reverse else (low, high)

    def _learn_split(self, key: str, column: str, every: str | None) -> None:
        grouping, values = self.roles.grouping, self._distinct[key].values
        if key == "period":
            values = period_names(pl.Series(values, dtype=pl.String), column, every).to_list()
        sizes = self._distinct[key].sizes(self._people)
        self.names[key], self._codes[key] = encode_values(grouping, column, values, sizes)
        most = MOST_GROUPS if column in self.roles.groups else MOST_SUBSETS
        most = MOST_STRATA if key in self.roles.controls else most
        check_distinct(column, len(self.names[key]), self._people.sum(), most)
        if column not in grouping.bins:
            check_merged(column, grouping.merge.get(column, {}), values)

    def _learn_labels(self, key: str, option: str) -> None:
        if key in self._distinct:
            column, named = getattr(self.roles, key), getattr(self.roles, option)
            codes = read_labels(self._distinct[key].values, named, column=column, option=option)
            self._codes[key] = np.array(codes)
            for answer, side in ((YES, "yes"), (NO, "no")):
                values = zip(self._distinct[key].values, codes, strict=True)
                spelt = sorted(spelling(value) for value, code in values if code == answer)
                self.names[f"{key}_{side}"] = list({name.lower(): name for name in spelt}.values())

    def _learn_classes(self) -> None:
        columns = {key: of for key, of in self._distinct.items() if key in ("label", "decision")}
        values = [value for each in columns.values() for value in each.values]
        spellings = [None if is_missing(value, ()) else spelling(value) for value in values]
        for synonyms in (YES_KEYS, NO_KEYS):
            # True in one column is 1 in the other, unless a column tells them apart itself.
            if all(
                len(synonyms & set(map(value_key, each.values))) <= 1 for each in columns.values()
            ):
                alike = [name for name in spellings if value_key(name) in synonyms]
                spellings = [alike[0] if name in alike else name for name in spellings]
        names, codes = encode_names(
            spellings,
            np.concatenate([each.sizes(self._people) for each in columns.values()]),
        )
        self.names["class"] = names
        if len(names) > MOST_CLASSES:
            raise InputError(
                f"There are {len(names):,} classes, and the limit is {MOST_CLASSES}. Pass "
                "predicted numbers as `prediction`, or name the values that are `selected`."
            )
        for key, each in columns.items():
            self._codes[key], codes = np.split(codes, [len(each.values)])


def check_merged(
    column: str, merges: Mapping[str, Sequence[str]], values: Sequence[str | None]
) -> None:
    """Refuse a merge of a value that does not occur, when it looks like a misspelling."""
    merged = {value_key(old): old for olds in merges.values() for old in olds}
    present = {value_key(value): spelling(value) for value in values if value}
    unmerged = [present[key] for key in sorted(present.keys() - merged.keys())]
    for key in sorted(merged.keys() - present.keys()):
        hint = suggestion(merged[key], unmerged)
        if hint or not merged.keys() & present.keys():
            raise InputError(
                f"`merge` names {merged[key]!r}, which column {column!r} never has.{hint} Its "
                f"values are {listing(sorted(present.values()))}."
            )
