"""Does `subgroups` find what is there and nothing else, and are audits from probabilities right?

    python benchmarks/harmed.py DATA [--draws 1000] [--only shuffled planted probabilities failing]

DATA is the folder that estimators_data.py describes. Draw i is seeded by i.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import polars as pl
from estimators_data import acs_bands, bank
from sklearn.metrics import roc_auc_score

import evenhand as eh
from evenhand.demos import adult

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from faults import probable_groups


def found_in(rows, wrong, **options):
    table = rows.with_columns(wrong=wrong, right=False)
    features = [name for name in rows.columns if name not in options.values()]
    return eh.subgroups(table, features=features, label="right", decision="wrong", top=1, **options)


def shuffled(data, draws):
    census, (clients, subscribed, _) = adult("test"), bank(data)
    people = census.select(
        "age", "workclass", "education_num", "marital_status", "race", "sex", "hours_per_week"
    )
    homes = pl.int_range(len(census)) // 4
    tables = {
        "ACS": (*acs_bands(data), {}),
        "Adult": (people, census["high_income"] == 1, {}),
        "Bank": (
            clients.select("age", "job", "education", "balance", "housing", "loan"),
            subscribed,
            {},
        ),
        "Adult, with its weights": (
            people.with_columns(census["fnlwgt"]),
            census["high_income"] == 1,
            {"weight": "fnlwgt"},
        ),
        "Adult, four rows a person": (
            people[np.arange(len(census)) // 4].with_columns(home=homes),
            census["high_income"] == 1,
            {"cluster": "home"},
        ),
    }
    for name, (rows, wrong, options) in tables.items():
        unit = rows["home"].to_numpy() if "cluster" in options else np.arange(len(rows))
        orders = (np.random.default_rng(seed).permutation(len(rows))[unit] for seed in range(draws))
        alarms = [len(found_in(rows, wrong[order], **options).table) for order in orders]
        print(f"{name}, shuffled: something is found in {np.mean(alarms):.1%}", flush=True)


def planted(data, draws):
    rows, wrong = acs_bands(data)
    inside = (
        rows.select(
            (pl.col("SEX") == "2") & (pl.col("SCHL") == "bachelor") & (pl.col("AGEP") == "55+")
        )
        .to_series()
        .to_numpy()
    )
    for effect in (0.05, 0.1):
        found, covered, estimates = 0, 0, []
        for seed in range(draws):
            random = np.random.default_rng(seed)
            errors = random.permutation(wrong.to_numpy()) | (
                inside & (random.random(len(rows)) < effect / (1 - wrong.mean()))
            )
            who = found_in(rows, errors)
            if len(who.table) and who.members(rows, 0)[inside].mean() > 0.25:
                row = who.table.row(0, named=True)
                found = found + 1
                covered = covered + (row["difference_low"] <= effect <= row["difference_high"])
                estimates.append((row["observed"] - row["rest"], row["difference"]))
        counted, corrected = np.mean(estimates, axis=0)
        print(
            f"{effect:.0%} added for {inside.sum():,} of {who.candidates:,} candidates: found in "
            f"{found / draws:.1%}, covered in {covered / found:.1%}; mean {counted:.3f}, "
            f"corrected {corrected:.3f}",
            flush=True,
        )


def gap_from(rows, groups):
    """The first group's selection rate less the last's: estimated, its limits, and weighted."""
    audit = eh.audit(
        rows,
        group_probabilities={at: f"p{at}" for at in range(groups)},
        decision="d",
        reference=groups - 1,
    )
    weighted = audit.weighted_rates["value"]
    return *audit.comparisons.select("value", "low", "high").row(0), weighted[0] - weighted[-1]


def probabilities(_, draws):
    for groups, sharpness in ((2, 0.6), (2, 2.6), (4, 0.3), (4, 1.3), (6, 0.2), (6, 1)):
        first = probable_groups(0, 20_000, groups, sharpness)
        auc = roc_auc_score(first["g"] == 0, first["p0"])
        value, low, high, weighted = np.array(
            [
                gap_from(probable_groups(seed, 20_000, groups, sharpness), groups)
                for seed in range(draws)
            ]
        ).T
        print(
            f"{groups} groups, AUC {auc:.2f}: a gap of -0.15 is {value.mean():.4f}, covered in "
            f"{np.mean((low <= -0.15) & (high >= -0.15)):.1%}; weighted {weighted.mean():.3f}",
            flush=True,
        )


def failing(*_):
    for name, leak, power in (
        ("sound", 0, 1),
        ("a leak of 0.05", 0.05, 1),
        ("a leak of -0.05", -0.05, 1),
        ("overconfident", 0, 2),
        ("underconfident", 0, 0.5),
    ):
        rows = probable_groups(0, 4_000_000, 2, 1.2, leak)
        sharpened = rows["p0"] ** power / (rows["p0"] ** power + rows["p1"] ** power)
        value, *_, weighted = gap_from(rows | {"p0": sharpened, "p1": 1 - sharpened}, 2)
        true = rows["d"][rows["g"] == 0].mean() - rows["d"][rows["g"] == 1].mean()
        print(f"{name}: true {true:.3f}, estimated {value:.3f}, weighted {weighted:.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, shuffled, probabilities, failing)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.data, arguments.draws)
