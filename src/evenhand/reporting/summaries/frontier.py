"""What a frontier says."""

from collections.abc import Iterator

from evenhand.data.grouping import joined
from evenhand.policies.frontiers import Frontier
from evenhand.reporting.blocks import Block, Paragraph, Table
from evenhand.reporting.figures import figure, percent
from evenhand.reporting.wording import level, notes_section, spoken, words


def summarise(frontier: Frontier) -> Iterator[Block]:
    yield Paragraph(answer(frontier))
    yield table(frontier)
    yield Paragraph(key(frontier))
    yield from notes_section(frontier.notes, frontier.origin)


def measure(frontier: Frontier) -> str | None:
    """What the tolerance is traded against."""
    if "accuracy" not in frontier.before:
        return None
    return "accuracy" if tuple(frontier.costs) == (1, 1) else "cost"


def answer(frontier: Frontier) -> str:
    aim = f"{spoken(map(words, frontier.criteria))} by {joined(frontier.options['groups'])}"
    supported, name = frontier.table.filter(supported=True), measure(frontier)
    if supported.is_empty():
        return f"These data cannot promise {aim} at any of these tolerances. Try looser ones."
    tightest = supported.row(0, named=True)
    what = "that these data can promise" if frontier.mode == "promise" else "tried"
    said = f"For {aim}, the tightest tolerance {what} is {tightest['tolerance']:g}"
    before = f"Unrepaired, the gap is {figure(frontier.before['gap'])}"
    if name is None:
        return f"{said}. {before}."
    now, then = figure(frontier.before[name], 4), figure(tightest[name], 4)
    return f"{said}, at an expected {name} of {then}. {before} and {name} is {now}."


def table(frontier: Frontier) -> Table:
    names = list(filter(None, [measure(frontier)]))
    rows = [
        [
            f"{row['tolerance']:g}{'' if row['supported'] else ' (refused)'}",
            *(figure(row[name], 4) for name in names),
            figure(row["gap"]),
            figure(row["bound"]),
            percent(row["selection_rate"]),
            percent(row["left_to_chance"]),
        ]
        for row in frontier.table.iter_rows(named=True)
    ]
    return Table(["tolerance", *names, "gap", "at most", "selected", "left to chance"], rows)


def key(frontier: Frontier) -> str:
    said = (
        "Figures are what to expect on new people; the gap is at most the figure beside it, with "
        f"{level(frontier.confidence)} confidence. Left to chance is the most of any group."
    )
    if frontier.table["supported"].all():
        return said
    return f"{said} A refused tolerance could be promised only by a lottery."
