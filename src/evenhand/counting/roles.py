"""The options that say what each column is, and how its values are read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from typing import Any, Self

from evenhand.errors import InputError
from evenhand.groups.grouping import UNKNOWN_VALUES, Grouping
from evenhand.groups.values import spelling
from evenhand.io.reading import Reading
from evenhand.messages import listing
from evenhand.options import number, several
from evenhand.provenance import given_options
from evenhand.schema import checked

MOST_THRESHOLDS = 50

Bins = Mapping[str, Sequence[float]]
Merges = Mapping[str, Mapping[str, Sequence[object]]]


@dataclass(frozen=True)
class Roles:
    """The column options, checked and in one form."""

    groups: tuple[str, ...] = ()
    label: str | None = None
    decision: str | None = None
    score: str | None = None
    prediction: str | None = None
    threshold: tuple[float, ...] = ()
    reverse: bool = False
    positive: tuple[str, ...] = ()
    selected: tuple[str, ...] = ()
    adverse: bool = False
    multiclass: bool = False
    unknown: tuple[str, ...] = UNKNOWN_VALUES
    bins: Mapping[str, Sequence[float]] = field(default_factory=dict)
    merge: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    count: str | None = None
    selected_count: str | None = None
    weight: str | None = None
    cluster: str | None = None
    by: str | None = None
    control: tuple[str, ...] = ()
    period: str | None = None
    drop_missing: bool = False
    drop_unlabelled: bool = False

    @classmethod
    def of(
        cls, options: Mapping[str, Any], *, needs_model: bool = True, needs_groups: bool = True
    ) -> Self:
        """Check the options as a user gave them. A model still to be trained needs no column."""
        given = {name: _normal(name, value) for name, value in options.items() if value is not None}
        roles = cls(**given)
        if needs_groups or roles.groups:
            roles._check_groups()
        if needs_model:
            roles._check_model()
        return roles

    @classmethod
    def restored(cls, saved: Mapping[str, Any]) -> Self:
        """The reverse of `to_dict`. Each value has to be of its own type."""
        listed = {"control": several(saved["control"])} if "control" in saved else {}
        checked({**saved, **listed}, cls, "options")
        return cls.of(saved)

    def to_dict(self) -> dict[str, Any]:
        """The options that differ from their defaults, as `of` reads them."""
        values = {each.name: (getattr(self, each.name), each.default) for each in fields(self)}
        options = {
            name: list(value) if isinstance(value, tuple) else value
            for name, (value, default) in values.items()
            if (value if default is MISSING else value != default)
        }
        return options | {"control": self.control[0]} if len(self.control) == 1 else options

    @cached_property
    def grouping(self) -> Grouping:
        return Grouping(self.groups, self.bins, self.merge, self.unknown)

    @property
    def ranked(self) -> str | None:
        """The column of numbers that rows are ordered by."""
        return self.score or self.prediction

    @property
    def direction(self) -> int:
        """What scores are multiplied by, so that higher always means more positive."""
        return -1 if self.reverse else 1

    @property
    def has_outcomes(self) -> bool:
        return bool(self.label and not self.prediction)

    @property
    def controls(self) -> dict[str, str]:
        """The columns whose values make the strata, under their names in a tally."""
        return {f"control{place or ''}": column for place, column in enumerate(self.control)}

    @property
    def splits(self) -> dict[str, str]:
        """The columns that divide people into sets, under their names in a tally."""
        groups = {f"group{place}": column for place, column in enumerate(self.groups)}
        others = {"by": self.by, **self.controls, "period": self.period}
        return groups | {name: column for name, column in others.items() if column}

    def _check_groups(self) -> None:
        if not self.groups:
            raise InputError("Name at least one sensitive column with `groups`.")
        if len(set(self.groups)) < len(self.groups):
            raise InputError("`groups` names a column twice. Name each once.")
        others = (self.label, self.decision, self.ranked, self.by, *self.control, self.period)
        if any(column in self.groups for column in others):
            raise InputError(
                "A column in `groups` also has another role. Give each role its own column."
            )
        dividing = set(self.splits.values())
        if stray := sorted({*self.bins, *self.merge} - dividing):
            raise InputError(
                f"`bins` or `merge` names {listing(stray)}, which is not in `groups`. Add it "
                "there, spelt the same way."
            )
        if self.bins.keys() >= dividing and self.unknown not in (UNKNOWN_VALUES, ()):
            raise InputError(
                "`unknown` does not apply to a column that `bins` cuts. Leave those cells empty."
            )

    def _check_model(self) -> None:
        rules = [each for each in (self.decision, self.threshold, self.selected_count) if each]
        if not (self.ranked or rules):
            raise InputError("Name what the model gave: a `decision` column, or a `score` column.")
        if (self.threshold or self.reverse) and not self.score:
            raise InputError(
                "`threshold` and `reverse` apply to a score. Name its column with `score`."
            )
        if len(rules) > 1:
            raise InputError(
                "Give the current rule once: `decision`, `threshold` or `selected_count`."
            )
        if self.prediction and (self.score or rules):
            raise InputError(
                "`prediction` is for a predicted number. Leave out `score` and `decision`."
            )
        if self.selected_count and not self.count:
            raise InputError("`selected_count` needs `count`, the column of how many applied.")
        if self.selected_count and self.cluster:
            raise InputError("`cluster` needs one row for each record. Leave out `selected_count`.")
        if self.positive and not self.has_outcomes:
            raise InputError(
                "`positive` names values of the outcome. Name its column with `label`; for "
                "decisions, use `selected`."
            )
        if self.selected and not self.decision:
            raise InputError(
                "`selected` names values of a decision. Name its column with `decision`."
            )
        if self.multiclass and (not self.decision or self.score or self.positive or self.selected):
            raise InputError(
                "`multiclass` audits every class of a `decision` column. Name one, and leave out "
                "`score`, `positive` and `selected`."
            )
        if len(self.threshold) > MOST_THRESHOLDS:
            raise InputError(
                f"Give at most {MOST_THRESHOLDS} values of `threshold`; `frontier` with "
                "`one_cutoff` sweeps them all."
            )


COLUMN_OPTIONS = (*(each.name for each in fields(Roles)), *Reading._fields)


def split_options(
    function: Callable[..., Any], arguments: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that a call was given: those about its columns, and the others."""
    others = given_options(function, arguments)
    return {name: others.pop(name) for name in COLUMN_OPTIONS if name in others}, others


def parse_bins(bins: Any) -> dict[str, list[float]]:
    return {column: _edges(edges) for column, edges in _by_column("bins", bins).items()}


def _normal(name: str, value: Any) -> Any:
    match name:
        case "groups" | "control":
            return tuple(_column(name, column) for column in several(value))
        case "threshold":
            return tuple(dict.fromkeys(number(name, each) for each in several(value)))
        case "positive" | "selected" | "unknown":
            return tuple(map(spelling, several(value)))
        case "reverse" | "adverse" | "multiclass" | "drop_missing" | "drop_unlabelled":
            return bool(value)
        case "bins":
            return parse_bins(value)
        case "merge":
            return {
                column: {
                    spelling(new): list(map(spelling, several(old)))
                    for new, old in _by_column(name, names).items()
                }
                for column, names in _by_column(name, value).items()
            }

    return _column(name, value)


def _column(option: str, value: Any) -> str:
    if isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    if not isinstance(value, str) or not value:
        raise InputError(
            f"`{option}` takes the name of one column, or an array of its values, not "
            f"{type(value).__name__} data."
        )
    return value


def _edges(edges: Any) -> list[float]:
    if not (found := sorted({number("bins", edge) for edge in several(edges)})):
        raise InputError("`bins` needs at least one edge for each column, such as 25 and 45.")
    return found


def _by_column(option: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        example = '{"age": [25, 45]}' if option == "bins" else '{"race": {"Other": ["A", "B"]}}'
        raise InputError(f"`{option}` takes a dict such as {example}.")
    return value
