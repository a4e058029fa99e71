"""Small tables that many tests share. All but the published counts are simulated."""

import numpy as np
import polars as pl

import evenhand as eh

HIRING_1 = {"F": (5, 18, 5, 72), "M": (45, 2, 45, 8)}
HIRING_2 = {"F": (8, 2, 2, 88), "M": (72, 0, 18, 10)}

DECIDED = {"groups": "g", "label": "y", "decision": "d"}
SCORED = {"groups": "g", "label": "y", "score": "s"}
NEEDS = {each: f"p_{each}" for each in ("low", "medium", "high")}


def counts(groups):
    """One row for each of a group's (TP, FP, FN, TN), with its count in `n`."""
    cells = [(1, 1), (0, 1), (1, 0), (0, 0)]
    rows = [
        (name, y, d, n)
        for name, four in groups.items()
        for (y, d), n in zip(cells, four, strict=True)
    ]
    return pl.DataFrame(rows, ["g", "y", "d", "n"], orient="row")


def written_out(table):
    """Repeat each row `n` times."""
    return table[np.repeat(np.arange(len(table)), table["n"])].drop("n")


def people(groups):
    return written_out(counts(groups))


def selections(groups):
    """Counts with no outcomes, from each group's (selected, total)."""
    return counts(
        {g: (chosen, 0, total - chosen, 0) for g, (chosen, total) in groups.items()}
    ).drop("y")


def scored(rows, base_rates=(0.25, 0.45), skills=(1.2, 1.7), shares=None, seed=0):
    """Scores that are calibrated in every group, with a decision at 0.5 and an id."""
    random = np.random.default_rng(seed)
    group = random.choice(len(base_rates), rows, p=shares)
    base, skill = np.array(base_rates)[group], np.array(skills)[group]
    y = (random.random(rows) < base).astype(int)
    odds = skill * random.normal(y * skill) - skill**2 / 2 + np.log(base / (1 - base))
    s = 1 / (1 + np.exp(-odds))
    names = np.array([f"g{each}" for each in range(len(base_rates))])
    return pl.DataFrame(
        {"id": np.arange(rows), "g": names[group], "y": y, "s": s, "d": (s >= 0.5).astype(int)}
    )


def one(table, **where):
    """The one row of a table with these values."""
    return table.filter(**where).row(by_predicate=pl.lit(True), named=True)


def outcome_of(policy, rows):
    """A policy's rates by group and its accuracy, from its probabilities alone."""
    p, y = pl.col("p"), pl.col("y")
    rows = rows.with_columns(p=policy.probability(rows))
    rates = rows.group_by("g").agg(
        selection_rate=p.mean(), tpr=p.filter(y == 1).mean(), fpr=p.filter(y == 0).mean()
    )
    gaps = rates.select(pl.exclude("g").max() - pl.exclude("g").min()).row(0, named=True)
    overall = rows.select(accuracy=(p * y + (1 - p) * (1 - y)).mean(), share=p.mean())
    return gaps | overall.row(0, named=True) | {"rates": rates.sort("g")}


def selected(groups, **options):
    """The audit of `selections`."""
    return eh.audit(selections(groups), groups="g", decision="d", count="n", **options)


def verdict(audit, criterion="independence"):
    return one(audit.verdicts, criterion=criterion)["verdict"]


def said(result, **options):
    """A summary, without its line breaks."""
    return " ".join(result.summary(**options).split())
