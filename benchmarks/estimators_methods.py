"""Every method on Adult, ACS and law school: the table in docs/comparing.md.

    python benchmarks/estimators_methods.py DATA [--jobs N]

DATA is the folder that estimators_data.py describes. ACS is sampled down to 50,000 rows.
"""

import argparse
from pathlib import Path

import estimators_data as data
import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.pipeline import make_pipeline

from evenhand.estimators import compare
from evenhand.estimators.comparing.features import encoder
from evenhand.formatting import figure


def tables(folder):
    yield "Adult, by sex", data.adult_part("train"), {}
    X, y, groups = data.acs(folder)
    rows = np.random.default_rng(0).choice(len(y), 50_000, replace=False)
    yield "ACS, by sex", (X[rows], y[rows], groups["SEX"][rows]), {}
    # Nine in ten pass, so with equal costs the cheapest fair rule passes almost everyone.
    yield "Law school, by race", data.law_school(folder), {"budget": 0.95}


def cell(rows):
    found = {row["criterion"]: row for row in rows.to_dicts()}
    if found["independence"]["reason"]:
        return "refused"
    gaps = [
        f"**{figure(row['gap'])}**" if row["unbeaten"] else figure(row["gap"])
        for row in (found["independence"], found["separation"])
    ]
    return " / ".join([figure(found["independence"]["accuracy"]), *gaps])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    learner = make_pipeline(encoder(), LGBMClassifier(n_jobs=1, verbose=-1))
    results = {
        title: compare(
            learner, X, y, sensitive_features=groups, n_jobs=arguments.jobs, **options
        ).table
        for title, (X, y, groups), options in tables(arguments.data)
    }
    print("| Method | Needs the group |", " | ".join(results), "|")
    print("|---" * (len(results) + 2) + "|")
    first = next(iter(results.values()))
    for method, needs_group in (
        first.select("method", "needs_group").unique(maintain_order=True).rows()
    ):
        cells = (cell(table.filter(method=method)) for table in results.values())
        print(f"| {method} | {'yes' if needs_group else 'no'} |", " | ".join(cells), "|")
    for title, table in results.items():
        margin = (table["accuracy_high"] - table["accuracy"]).median()
        reach = table.group_by("criterion", maintain_order=True).agg(
            reach=pl.col("gap_high").sub("gap").median()
        )
        print(f"\n{title}: accuracy ±{margin:.3f};", *(f"{c} +{r:.3f}" for c, r in reach.rows()))


if __name__ == "__main__":
    main()
