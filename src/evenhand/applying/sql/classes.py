"""A rule for several classes in SQL."""

from collections.abc import Mapping

from evenhand.applying.classes import Choice, ClassRule
from evenhand.applying.sql.cells import LARGEST, as_number
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.group_rule import GroupRuleCompiler
from evenhand.applying.sql.syntax import PROBABILITY, Lines, Stage, case, double

_PLACE = "evenhand_place"


def class_stages(rule: ClassRule, sql: Dialect, names: Mapping[str, str]) -> list[Stage]:
    """The last stage holds each class's chance."""
    stages, place = GroupRuleCompiler(rule.groups, sql, names).located()
    scores, checked = [f"evenhand_score{at}" for at in range(len(rule.scores))], Stage()
    for name, column in zip(scores, rule.scores, strict=True):
        own = sql.identifier(names.get(column, column))
        stages[0][f"{name}_cell"] = as_number(sql, own, gaps=False)
        error = sql.error(f"column {column!r} is not a finite number", own)
        checked[name] = case([(f"ABS({name}_cell) <= {LARGEST}", [f"{name}_cell"])], [error])

    def best(choice: Choice) -> Lines:
        values = [
            f"{name} * {double(scale)} + {double(offset)}"
            for name, scale, offset in zip(scores, choice.scale, choice.offset, strict=True)
        ]
        firsts = [
            (f"{value} >= GREATEST({', '.join([*values[at + 1 :], value])})", [str(at)])
            for at, value in enumerate(values[:-1])
        ]
        return case(firsts, [str(len(values) - 1)])

    votes, turns = Stage(), range(max(map(len, rule.choices)))
    for turn in turns:
        own_choices = [
            (f"{_PLACE} = {at}", each[turn])
            for at, each in enumerate(rule.choices)
            if turn < len(each)
        ]
        votes[f"evenhand_class{turn}"] = case((test, best(each)) for test, each in own_choices)
        votes[f"evenhand_chance{turn}"] = case(
            (test, [sql.as_double(double(each.chance))]) for test, each in own_choices
        )
    chances = {
        f"{PROBABILITY}{at}": [
            " + ".join(
                f"CASE WHEN evenhand_class{turn} = {at} THEN evenhand_chance{turn} ELSE 0 END"
                for turn in turns
            )
        ]
        for at in range(len(scores))
    }
    return [*stages, checked | {_PLACE: place}, votes, chances]
