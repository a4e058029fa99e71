"""A policy's rule, in words."""

from itertools import pairwise

from evenhand.applying.curves import Steps
from evenhand.applying.group_rule import GroupRule
from evenhand.formatting import percent
from evenhand.stats.arrays import single_precision


def rule_in_words(rule: GroupRule) -> dict[str, str]:
    """For each group's name, who gets a positive decision."""
    say = _for_scores if rule.yes is None else _for_decisions
    return {
        group.name: say(rule, steps)
        for group, steps in rule.curves.items()
        if isinstance(steps, Steps)
    }


def _share(chance: float) -> str:
    if chance in (0, 1):
        return "everyone" if chance else "no one"
    return f"a random {percent(min(max(chance, 0.001), 0.999))}"


def _for_scores(rule: GroupRule, steps: Steps) -> str:
    if not steps.edges:
        return f"select {_share(steps.values[0])}, whatever the score."
    onward, short = ("or less", "above") if rule.reverse else ("or more", "under")
    edges = [_as_typed(rule.direction * edge + 0.0) for edge in steps.edges]
    bands = [f"with a score {short} {edges[0]}"]
    bands += [f"from {start} to {short} {end}" for start, end in pairwise(edges)]
    bands.append(f"with a score of {edges[-1]} {onward}")
    said = [
        f"{_share(chance)} {band}"
        for chance, band in zip(steps.values, bands, strict=True)
        if chance
    ]
    return f"select {'; '.join(reversed(said))}."


def _for_decisions(rule: GroupRule, steps: Steps) -> str:
    no, yes = steps.values[0], steps.values[-1]
    if (no, yes) == (0, 1):
        return "keep every decision."
    return f"among those selected now, select {_share(yes)}; among the others, {_share(no)}."


def _as_typed(edge: float) -> str:
    """An edge that is 0.7 in single precision reads as 0.7."""
    short = f"{edge:.6g}"
    return f"{float(short) if single_precision(float(short)) == edge else edge:.15g}"
