"""What a policy says."""

from collections.abc import Iterator, Sequence

import polars as pl

from evenhand.criteria import CRITERIA, MAIN_CRITERIA
from evenhand.formatting import figure, people, percent, span
from evenhand.groups.grouping import joined
from evenhand.messages import spoken
from evenhand.repairing.policy import Policy
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table
from evenhand.reporting.glossary import FIXED_DRAWS
from evenhand.reporting.views.policy.rule_words import rule_in_words
from evenhand.reporting.wording import (
    GROUP_RULES_AND_THE_LAW,
    SHORT,
    criteria_in_words,
    largest_groups,
    repaired_for,
    with_rest_noted,
    words,
)

_NOTICEABLE = 0.005  # of a group's people


def summary(policy: Policy) -> Iterator[Block]:
    shown = largest_groups(policy.groups)
    yield from map(Paragraph, answer(policy))
    yield Heading("The rule")
    yield Bullets(rules(policy, shown))
    yield from map(Paragraph, cautions(policy))
    yield Heading("Before and after")
    yield stage_table(policy)
    yield Paragraph(stage_key(policy))
    yield Heading("Who gains and who loses, on these rows")
    yield from with_rest_noted(change_table(policy, shown), len(shown), len(policy.groups))
    yield from [rate_table(policy, shown)] if policy.options.get("label") else []
    yield Paragraph(changes(policy))


def answer(policy: Policy) -> list[str]:
    """What is vouched for, and what it costs."""
    asked = criteria_in_words(policy.criteria)
    floors = [
        f"{SHORT.get(name, words(name))} at least {least:g}"
        for name, least in policy.floors.items()
    ]
    asked += f" at a ratio of {policy.min_ratio:g}" if policy.min_ratio else ""
    aim = spoken(filter(None, [asked, *floors]))
    by = joined(policy.rule.grouping.columns)
    ratio = f"the ratio is at least {figure(policy.ratio_bound)} and " if policy.min_ratio else ""
    said = repaired_for(policy, aim, f"{ratio}the gap is at most {figure(policy.bound)}")
    if not policy.criteria:
        said = f"Every group by {by} is held to: {aim}."
    if left_out := policy.groups.filter(pl.col("status") != "compared")["group"].to_list():
        said += f" That leaves out {spoken(left_out)}."
    overall = {row["measure"]: row for row in policy.overall.iter_rows(named=True)}
    if accuracy := overall.get("accuracy"):
        said += f" Expect accuracy to go from {span(accuracy['before'], accuracy['after'])}."
    selection = policy.gaps.filter(criterion="independence").row(0, named=True)
    said += (
        f" It selects {percent(overall['selection_rate']['fitted'])} of people, and a gap of about "
        f"{figure(selection['after'])} in selection rates remains."
    )
    if policy.already_met:
        return ["The current rule already meets this request, so you may not need a repair.", said]
    return [said]


def rules(policy: Policy, groups: Sequence[str]) -> list[str]:
    said = rule_in_words(policy.rule)
    return [f"{group}: {said[group]}" for group in groups]


def cautions(policy: Policy) -> list[str]:
    adverse = policy.options.get("adverse")
    said = [f"Being selected is taken as the {'harmful' if adverse else 'favourable'} decision."]
    if policy.rule.needs_draws:
        said[0] += f" {FIXED_DRAWS}"
    if len(set(policy.rule.curves.values())) > 1:
        said.append(GROUP_RULES_AND_THE_LAW)
    return said


def stage_table(policy: Policy) -> Table:
    stages = ("before", "fitted", "after")
    asked = {rate.name for name in policy.criteria for rate in CRITERIA[name].rates}
    rows = [
        [SHORT.get(row["measure"], row["measure"]), *(figure(row[stage]) for stage in stages), ""]
        for row in policy.overall.iter_rows(named=True)
        if row["measure"] != "cost" or tuple(policy.costs) != (1, 1)
    ]
    bounds = policy.gaps.filter(pl.col("criterion").is_in(list(policy.criteria)))
    bound = dict(bounds.select("metric", "bound").rows())
    for row in policy.gaps.filter(pl.col("criterion").is_in(MAIN_CRITERIA)).iter_rows(named=True):
        metric = row["metric"]
        name = "selection" if metric == "selection_rate" else SHORT[metric]
        most = figure(bound[metric]) if metric in asked else ""
        rows.append(
            [f"{name} gap ({row['criterion']})", *(figure(row[stage]) for stage in stages), most]
        )
    for row in policy.ratios.to_dicts():
        rows.append(
            [
                f"least ratio ({row['metric']})",
                *(figure(row[stage]) for stage in (*stages, "bound")),
            ]
        )
    return Table(
        ["", "before", "these rows", "new people", "bound" if policy.min_ratio else "at most"], rows
    )


def stage_key(policy: Policy) -> str:
    current = {"decision", "threshold", "selected_count"} & policy.options.keys()
    return (
        f"Before is {'the current rule' if current else 'the best single cut-off'} on these "
        f"{people(policy.rows)} people. New people is what to expect of the repair on others like "
        "them, allowing for the luck of the fit."
    )


def change_table(policy: Policy, groups: Sequence[str]) -> Table:
    selected = policy.rates.filter(metric="selection_rate")
    rows = [
        [
            row["group"],
            people(row["people"]),
            f"{percent(row['before'])} to {percent(row['fitted'])}",
            people(row["gained"]),
            people(row["lost"]),
            percent(row["left_to_chance"]),
        ]
        for row in policy.groups.join(selected, on="group", maintain_order="left")
        .filter(pl.col("group").is_in(groups))
        .iter_rows(named=True)
    ]
    return Table(["group", "people", "selected", "gain", "lose", "left to chance"], rows)


def rate_table(policy: Policy, groups: Sequence[str]) -> Table:
    metrics = ("tpr", "fpr", "accuracy")
    moves = {
        (row["group"], row["metric"]): f"{figure(row['before'])} to {figure(row['fitted'])}"
        for row in policy.rates.filter(pl.col("group").is_in(groups)).iter_rows(named=True)
    }
    rows = [[group, *(moves[group, metric] for metric in metrics)] for group in groups]
    return Table(["group", *(SHORT[metric] for metric in metrics)], rows)


def changes(policy: Policy) -> str:
    """Name the groups that gain and lose on balance, so that levelling down is plain."""
    net = (pl.col("gained") - pl.col("lost")) / pl.col("people")
    gainers, losers = (
        policy.groups.filter(test)["group"].to_list()
        for test in (net > _NOTICEABLE, net < -_NOTICEABLE)
    )
    if not gainers and not losers:
        return "No group's share of favourable decisions moves by much."
    if not gainers:
        return (
            f"This levels down: favourable decisions fall for {spoken(losers)}, and rise for no "
            "group. A `floor` levels up instead."
        )
    fall = f"fall for {spoken(losers)}" if losers else "fall for no group"
    return f"Favourable decisions rise for {spoken(gainers)}, and {fall}."
