"""Does the search's promise hold on the population, and what does it cost?

    python benchmarks/alternatives.py DATA [--draws 100] [--drop-features]

The population is ACS's Black and White people. Draw i is 50,000 of them, seeded by
`--first-seed` + i.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from estimators_data import ACS_FEATURES
from lightgbm import LGBMClassifier

from evenhand.estimators import alternatives

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--drop-features", action="store_true")
    arguments = parser.parse_args()
    people = pl.read_parquet(arguments.data / "acs" / "acs_income.parquet").filter(
        pl.col("RAC1P") < 2
    )
    X = people[ACS_FEATURES].to_pandas()
    y = people["PINCP"].to_numpy()
    race = people["RAC1P"].to_numpy()
    results = []
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.draws):
        rows = np.random.default_rng(seed).integers(len(y), size=50_000)
        learner = LGBMClassifier(verbose=-1, n_jobs=1)
        found = alternatives(
            learner,
            X.iloc[rows],
            y[rows],
            sensitive_features=race[rows],
            budget=0.4,
            min_ratio=0.8,
            drop_features=arguments.drop_features,
        )
        if found.chosen:
            decided = found.predict(X)
            white, black = (decided[race == each].mean() for each in (0, 1))
            changes = dict(
                found.changes.filter(candidate=found.chosen).select("measure", "value").rows()
            )
            results.append((min(black / white, white / black), changes["accuracy"], changes["auc"]))
    ratios, accuracy, auc = np.array(results).T
    print(
        f"Held in {(ratios >= 0.8).sum()} of {arguments.draws}; none chosen in "
        f"{arguments.draws - len(ratios)}. Mean ratio {ratios.mean():.3f}, accuracy "
        f"{accuracy.mean():+.4f}, AUC {auc.mean():+.4f}."
    )
