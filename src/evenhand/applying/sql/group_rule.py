"""A `GroupRule` as SQL expressions, which give each row exactly what Python does."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from evenhand.applying.sql.cells import LARGEST, as_key, as_number, as_text, is_one_of
from evenhand.applying.sql.curves import bands, is_large, searched, written_out
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.syntax import Lines, Stage, case, double
from evenhand.groups.grouping import joined
from evenhand.groups.values import value_key

if TYPE_CHECKING:
    from evenhand.applying.group_rule import GroupRule

_INPUT = "evenhand_input"


class GroupRuleCompiler:
    """Writes a rule in one dialect. `names` gives the table's own spelling of any column."""

    def __init__(self, rule: GroupRule, sql: Dialect, names: Mapping[str, str]) -> None:
        self.rule, self.sql, self.names, self.grouping = rule, sql, names, rule.grouping
        self.groups = [f"evenhand_group{at + 1}" for at in range(len(self.grouping.columns))]

    def stages(self) -> tuple[list[Stage], Lines]:
        """Columns to add in turn, each stage reading only the table and the stages before it."""
        curves, (stages, position) = list(self.rule.curves.values()), self.located()
        if not is_large(curves):
            return stages, self._by_group([written_out(curve, _INPUT) for curve in curves])
        steps, value = searched(self.sql, curves, position, _INPUT)
        return [*stages, *steps], value

    def located(self) -> tuple[list[Stage], Lines]:
        """The stages that read a row, and the place of its curve."""
        texts, cleaned, meant = {}, {}, {}
        roles = [*zip(self.grouping.columns, self.groups, strict=True), (self.rule.column, _INPUT)]
        for column, name in roles:
            text, cell = f"{name}_text", f"{name}_cell"
            if column in self.rule.numbers:
                cleaned[cell] = as_number(self.sql, self._column(column), gaps=name != _INPUT)
            else:
                texts[text] = as_text(self.sql, self._column(column), fractions=True)
                cleaned[cell] = as_key(self.sql, text, self._keys(column))
            meant[name] = self._input(cell) if name == _INPUT else self._part(column, cell)
        return [texts, cleaned, meant], self._by_group(
            [[str(at)] for at in range(len(self.rule.curves))]
        )

    def _column(self, name: str) -> str:
        return self.sql.identifier(self.names.get(name, name))

    def _keys(self, column: str) -> set[str]:
        """Every key that means something in a column."""
        keys = set(self.rule.answers or ()) if column == self.rule.column else set()
        if column in self.grouping.columns:
            at = self.grouping.columns.index(column)
            keys |= {group[at] for group in self.rule.positions if group is not None}
            keys |= self._renamed(column).keys()
        return keys

    def _renamed(self, column: str) -> dict[str, str | None]:
        """The keys that do not stand for themselves: those merged, and those that mean unknown."""
        merged = (
            value for values in self.grouping.merge.get(column, {}).values() for value in values
        )
        keys = map(value_key, ["", *self.grouping.unknown, *merged])
        return {key: self.grouping.part(column, key) for key in keys}

    def _name(self, part: str | None) -> Lines:
        return ["NULL" if part is None else self.sql.key(value_key(part))]

    def _part(self, column: str, cell: str) -> Lines:
        """The key of a row's group in one column, or NULL when it is unknown."""
        if column in self.grouping.bins:
            edges = self.grouping.bins[column]
            names = [self._name(self.grouping.part(column, at))[0] for at in range(len(edges) + 1)]
            return case(
                [
                    (f"{cell} IS NULL", self._name(self.grouping.part(column, None))),
                    (f"ABS({cell}) <= {LARGEST}", bands(cell, edges, names)),
                ],
                ["''"],  # no group has this key
            )
        parts: dict[str | None, list[str]] = {}
        for key, part in self._renamed(column).items():
            parts.setdefault(part, []).append(key)
        renamed = [(is_one_of(self.sql, cell, keys), self._name(to)) for to, keys in parts.items()]
        return case(renamed, [cell])

    def _input(self, cell: str) -> Lines:
        """The number that the curves take, or NULL when there is none."""
        if (answers := self.rule.answers) is None:
            return case(
                [(f"ABS({cell}) <= {LARGEST}", [f"-{cell}" if self.rule.reverse else cell])]
            )
        return case(
            (is_one_of(self.sql, cell, keys), [double(answer)])
            for answer in (1, 0)
            if (keys := [key for key in answers if answers[key] == answer])
        )

    def _by_group(self, results: Sequence[Lines]) -> Lines:
        """The result for a row's group, or an error if the rule does not cover the row."""
        column = self.rule.column
        fault = "a finite number" if self.rule.answers is None else "a known decision"
        error = self.sql.error(f"column {column!r} is not {fault}", self._column(column))
        branches = [(f"{_INPUT} IS NULL", [error])]
        if not self.groups:
            return case(branches, results[0])
        for group, result in zip(self.rule.curves, results, strict=True):
            if group.keys is None:
                test = " OR ".join(f"{name} IS NULL" for name in self.groups)
            else:
                pairs = zip(self.groups, group.keys, strict=True)
                test = " AND ".join(f"{name} = {self.sql.key(key)}" for name, key in pairs)
            branches.append((test, result))
        columns = self.grouping.columns
        unseen = f"the rule has never seen this group of {joined(map(repr, columns))}"
        error = self.sql.error(unseen, *map(self._column, columns))
        # An infinite number is at fault even if another column makes the row's group unknown.
        binned = zip(columns, self.groups, strict=True)
        branches[1:1] = [(f"{name} = ''", [error]) for c, name in binned if c in self.grouping.bins]
        return case(branches, [error])
