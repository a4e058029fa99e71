"""The arguments of `fit` and `predict`, checked once for every estimator."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing, check_array, column_or_1d, indexable
from sklearn.utils.multiclass import check_classification_targets

from evenhand.applying.draws import id_checks
from evenhand.counting.labels import NO_KEYS, YES_KEYS
from evenhand.errors import InputError
from evenhand.estimators.sensitive_features import Groups, read_groups
from evenhand.groups.encoding import renumbered
from evenhand.groups.values import value_key
from evenhand.io.frames import as_text, to_series
from evenhand.io.sources import Source
from evenhand.io.validation import refuse_cells, validate
from evenhand.messages import listing
from evenhand.options import least_people
from evenhand.repairing.trees import MOST_DENSE_CELLS
from evenhand.stats.arrays import Floats, Ints


@dataclass(frozen=True)
class Sample:
    """Rows to fit on. `labels` index `classes`, and `codes` index `groups`, with −1 for unknown."""

    X: Any
    labels: Ints
    classes: NDArray[Any]
    codes: Ints
    groups: Groups
    weights: Floats
    positions: Ints  # where each row stood in the caller's arrays
    ids: pl.Series | None
    persons: Ints | None  # codes for the ids, if some are shared by several rows
    fit_params: Mapping[str, Any] = field(default_factory=dict)  # the user's, for the learner
    amounts: Floats | None = None  # a regressor's y, beside which `labels` are all one

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def y(self) -> NDArray[Any]:
        return self.classes[self.labels] if self.amounts is None else self.amounts

    @property
    def cells(self) -> Ints:
        """Each row's (group, label) as one index. Unknown groups come last."""
        return self.codes % (len(self.groups) + 1) * len(self.classes) + self.labels

    def design_columns(self) -> tuple[list[pl.Series], dict[str, Any]]:
        """Any weights and persons for `audit` or `repair`, and the options that name them."""
        roles = {
            "weight": self.weights if (self.weights != 1).any() else None,
            "cluster": self.persons,
        }
        names = {role: f"_{role}" for role, values in roles.items() if values is not None}
        return [pl.Series(name, roles[role]) for role, name in names.items()], names

    def outcome_columns(self, positive: int) -> tuple[list[pl.Series], dict[str, Any]]:
        """Those, and the outcomes."""
        columns, names = self.design_columns()
        return [pl.Series("_label", self.labels == positive), *columns], {
            "label": "_label",
            **names,
        }

    def places(self, min_group: float | None) -> Ints:
        """Each group's code once those under `min_group` count as unknown; then unknown's own."""
        rows = np.bincount(self.codes + 1, minlength=len(self.groups) + 1)[1:]
        large = rows >= least_people(min_group)
        if large.sum() < 2:
            raise InputError(
                f"`min_group={min_group}` leaves fewer than two groups, so there is nothing to "
                f"compare. The second largest has {np.sort(rows)[-2]:,} rows."
            )
        return renumbered(large)

    def relabelled(self, worth: Floats, positive: int) -> Sample:
        """Each row labelled with its better decision, and weighted by how much better that is."""
        weights = np.abs(worth) * self.weights
        # The same total weight keeps the learner's regularisation as strong as the user set it.
        weights *= self.weights.sum() / weights.sum()
        return replace(self, labels=np.where(worth > 0, positive, 1 - positive), weights=weights)

    def without_groups_under(self, min_group: float | None) -> Sample:
        places = self.places(min_group)
        members = tuple(compress(self.groups.members, places >= 0))
        return replace(self, groups=replace(self.groups, members=members), codes=places[self.codes])

    def take(self, rows: Ints) -> Sample:
        return replace(
            self,
            X=_safe_indexing(self.X, rows),
            labels=self.labels[rows],
            codes=self.codes[rows],
            weights=self.weights[rows],
            positions=self.positions[rows],
            ids=None if self.ids is None else self.ids.gather(rows),
            persons=None if self.persons is None else self.persons[rows],
            amounts=None if self.amounts is None else self.amounts[rows],
            fit_params=_at_rows(self.fit_params, len(self), rows),
        )


def read_sample(
    X: Any,
    y: Any,
    sensitive_features: Any,
    sample_weight: Any,
    ids: Any = None,
    *,
    labelled: bool = True,
    fit_params: Mapping[str, Any] | None = None,
) -> Sample:
    """Check and pair the arguments of `fit`. A row of weight 0 is as good as absent."""
    if labelled and y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    fit_params = fit_params or {}
    count = check_paired(
        X,
        y=y,
        sensitive_features=sensitive_features,
        sample_weight=sample_weight,
        ids=ids,
        groups=fit_params.get("groups"),
    )
    weights = read_weights(sample_weight, count)
    values = _read_labels(y) if labelled else np.zeros(count)
    kept = np.flatnonzero(weights)
    classes, labels = np.unique(values[kept], return_inverse=True)
    if labelled and len(classes) < 2:
        raise InputError(f"y has one class only, {listing(classes.tolist())}. Give two or more.")
    groups, codes = read_groups(sensitive_features, kept)
    (X,) = indexable(X)
    X = X if len(kept) == count else _safe_indexing(X, kept)
    ids = None if ids is None else read_ids(ids).gather(kept)
    fit_params = _at_rows(fit_params, count, kept)
    persons = _persons(ids, fit_params.get("groups"))
    return Sample(X, labels, classes, codes, groups, weights[kept], kept, ids, persons, fit_params)


def check_paired(X: Any, **others: Any) -> int:
    """Refuse arguments whose rows cannot be paired, and return how many rows there are."""
    given = {"X": X}
    for name, value in others.items():
        columns = value.items() if isinstance(value, Mapping) else [(name, value)]
        given |= {key: column for key, column in columns if column is not None}
    lengths = {name: _length(name, value) for name, value in given.items()}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"`{name}` has {length:,}" for name, length in lengths.items())
        raise InputError(f"The numbers of rows differ: {found}. Give one value a row in each.")
    indexed = [name for name, v in given.items() if is_pandas_series(v) or is_pandas_dataframe(v)]
    for name in indexed[1:]:
        if not given[name].index.equals(given[indexed[0]].index):
            raise InputError(
                f"`{indexed[0]}` and `{name}` have different indexes, so their rows cannot be "
                "paired safely. Align them, or pass .to_numpy() to pair by position."
            )
    return lengths["X"]


def read_weights(sample_weight: Any, count: int) -> Floats:
    if not count:
        raise InputError("There are no rows, so there is nothing to compare.")
    if sample_weight is None:
        return np.ones(count)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.ndim != 1 or (weights < 0).any() or not weights.any():
        raise InputError(
            "`sample_weight` must hold one weight a row: none negative, and not all zero."
        )
    return weights


def read_ids(ids: Any) -> pl.Series:
    column = to_series("ids", ids)
    source = Source(column.to_frame())
    validate(source, id_checks("ids", source.frame.collect_schema()["ids"]))
    return column


def positive_class(classes: NDArray[Any], positive: Any, *, matters: bool) -> int:
    """Find which of two classes is positive. It may go unnamed where the result is the same."""
    values = classes.tolist()
    if len(values) != 2:
        raise InputError(
            f"Only binary classification is supported. y has the values {listing(values)}: "
            "turn it into yes and no."
        )
    keys = [value_key(value) for value in values]
    if positive is not None:
        if positive in values:
            return int(values.index(positive))
        if value_key(positive) in keys:
            return keys.index(value_key(positive))
        raise InputError(f"y never is {positive!r}. Set `positive` to one of: {listing(values)}.")
    for index in (1, 0):
        if keys[index] in YES_KEYS and keys[1 - index] in NO_KEYS | {"-1"}:
            return index
    if matters:
        raise InputError(
            f"y has the values {listing(values)}. Say which counts as positive with `positive`."
        )
    return 1


def dense(rows: Any) -> Floats:
    """Fill a sparse matrix in, for a repair that moves its zeros."""
    if not sparse.issparse(rows):
        return np.asarray(rows)
    if rows.shape[0] * rows.shape[1] > MOST_DENSE_CELLS:
        raise InputError(
            f"This repair makes X dense, and {rows.shape[0]:,} × {rows.shape[1]:,} is past the "
            f"limit of {MOST_DENSE_CELLS:,} cells. Reduce the columns first, as TruncatedSVD does."
        )
    return np.asarray(rows.toarray())


def _at_rows(fit_params: Mapping[str, Any], count: int, rows: Ints) -> dict[str, Any]:
    """Those arguments that have a value for each row, such as offsets, follow their rows."""

    def is_by_row(value: Any) -> bool:
        if isinstance(value, list):
            return len(value) == count and np.isscalar(value[0])
        return getattr(value, "shape", ())[:1] == (count,)

    return {
        name: _safe_indexing(value, rows) if is_by_row(value) else value
        for name, value in fit_params.items()
    }


def _persons(ids: pl.Series | None, split_groups: Any) -> Ints | None:
    """Codes that tie rows together: a splitter's `groups`, unless they part someone's rows."""
    ties = ids
    if split_groups is not None:
        larger = to_series("groups", split_groups)
        refuse_cells(larger, larger.is_null(), "missing")
        if ids is None or pl.DataFrame([ids, larger]).n_unique() == ids.n_unique():
            ties = larger
    if ties is None or ties.n_unique() == len(ties):
        return None
    return as_text(ties).rank("dense").to_numpy().astype(np.int64)


def _length(name: str, value: Any) -> int:
    if getattr(value, "shape", None):
        return int(value.shape[0])
    sized = value if isinstance(value, list | tuple | range) else np.asarray(value)
    if getattr(sized, "ndim", 1) == 0:
        raise InputError(f"`{name}` is one {type(value).__name__}. Give it one value a row.")
    return len(sized)


def _read_labels(y: Any) -> NDArray[Any]:
    values: NDArray[Any] = column_or_1d(y, warn=True)
    if values.dtype.kind in "Of":
        column = to_series("y", values)
        remedy = "Drop those rows, if the rest can stand for them."
        refuse_cells(column, column.is_null(), "missing (NaN)", remedy)
        check_array(values, ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(values)
    return values
