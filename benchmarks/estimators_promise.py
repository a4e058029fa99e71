"""Do the group-blind promises hold? Draw samples from ACS, fit, and measure on all of ACS.

    python benchmarks/estimators_promise.py DATA [--draws 60] [--only NAME ...]

Draw i is seeded by `--first-seed` + i. The gap is that of the decisions really made.
"""

import argparse
from pathlib import Path

import numpy as np
from estimators_data import accuracy, acs, gap
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from evenhand import RefusalError
from evenhand.estimators import ConstrainedClassifier, PolicyClassifier
from evenhand.estimators.comparing.features import encoder

LEARNERS = {
    "logistic": LogisticRegression(max_iter=1000),
    "LightGBM": LGBMClassifier(n_estimators=20, learning_rate=0.3, verbose=-1),
}
CASES = {
    "sex": ("logistic", "sex", "independence", 20_000, 0.04),
    "trees": ("LightGBM", "sex", "independence", 20_000, 0.04),
    "race": ("logistic", "race 4", "separation", 100_000, 0.12),
}


def population(folder):
    features, y, groups = acs(folder)
    prepare = encoder().set_params(remainder__sparse_output=True, sparse_threshold=1)
    race = groups["RAC1P"].to_numpy()
    largest = np.argsort(np.bincount(race))[-3:]
    return (
        {
            "logistic": sparse.csr_array(prepare.fit_transform(features)),
            "LightGBM": features.cast(int).to_numpy(order="c").astype(np.float32),
        },
        y.to_numpy(),
        {
            "sex": groups["SEX"].to_numpy(),
            "race 4": np.where(np.isin(race, largest), race, -1),
        },
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=60)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    features, y, attributes = population(arguments.data)
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)

    print(
        "| Case | Method | Held | Refused | Mean gap | Mean accuracy |\n|---|---|---|---|---|---|"
    )
    for case in arguments.only:
        name, attribute, criterion, size, tolerance = CASES[case]
        X, groups, learner = features[name], attributes[attribute], LEARNERS[name]
        draws = [np.random.default_rng(seed).integers(0, len(y), size) for seed in seeds]
        title = f"{name}, {attribute}, {criterion}, {size:,} rows, {tolerance}"
        plain = learner.fit(X[draws[0]], y[draws[0]]).predict(X)
        figures = f"{gap(criterion, plain, y, groups):.3f} | {accuracy(plain, y):.4f}"
        print(f"| {title} | No repair (one draw) | | | {figures} |")
        options = {"criterion": criterion, "tolerance": tolerance}
        for method, model in {
            "Constrained": ConstrainedClassifier(learner, **options),
            "Blind policy": PolicyClassifier(learner, blind=True, **options),
        }.items():
            results = []
            for rows in draws:
                try:
                    model.fit(X[rows], y[rows], sensitive_features=groups[rows])
                except RefusalError:
                    continue
                decided = model.predict(X)
                results.append((gap(criterion, decided, y, groups), accuracy(decided, y)))
            gaps, accuracies = np.reshape(results, (-1, 2)).T
            means = f"{gaps.mean():.3f} | {accuracies.mean():.4f}" if results else " | "
            held = f"{(gaps <= tolerance).sum()} of {len(draws)}"
            print(f"| | {method} | {held} | {len(draws) - len(gaps)} | {means} |", flush=True)


if __name__ == "__main__":
    main()
