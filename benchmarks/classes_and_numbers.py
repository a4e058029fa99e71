"""Do the promises for several classes and for a number hold on the population?

    python benchmarks/classes_and_numbers.py DATA [--draws 500]

Draw i is seeded by `--first-seed` + i, and taken with replacement.
"""

import argparse
from pathlib import Path

import numpy as np
from estimators_data import EDUCATION, acs_education, acs_hours, class_gap, distribution_gap

import evenhand as eh
from evenhand.demos import mortgages, triage

NEEDS = {each: f"p_{each}" for each in ("low", "medium", "high")}


def classes(people, groups, label, score, criterion):
    codes = people[groups].rank("dense").to_numpy() - 1
    truth = people[label].replace_strict({name: at for at, name in enumerate(score)}).to_numpy()

    def judge(policy):
        return class_gap(
            policy.probability(people), codes, None if criterion == "independence" else truth
        )

    return people, {"groups": groups, "label": label, "score": score, "criterion": criterion}, judge


def numbers(people, groups, prediction):
    codes = people[groups].rank("dense").to_numpy()
    options = {"groups": groups, "prediction": prediction, "criterion": "independence"}
    return people, options, lambda policy: distribution_gap(policy.transform(people), codes)


def cases(folder):
    education, patients = acs_education(folder), triage(200_000)
    yield (
        "ACS, education by race, independence",
        20_000,
        0.08,
        classes(education, "race", "band", EDUCATION, "independence"),
    )
    yield (
        "Simulated triage, equal opportunity",
        8_000,
        0.08,
        classes(patients, "sex", "need", NEEDS, "equal_opportunity"),
    )
    yield "ACS, weekly hours by sex", 20_000, 0.05, numbers(acs_hours(folder), "SEX", "hours")
    yield (
        "Simulated mortgage rates, four groups",
        20_000,
        0.1,
        numbers(mortgages(200_000), "race", "rate"),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Population, rows, tolerance | Promise held | Refused | Mean gap |\n|---|---|---|---|")
    for name, size, tolerance, (people, options, judge) in cases(arguments.data):
        gaps = []
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.draws):
            rows = people[np.random.default_rng(seed).integers(len(people), size=size)]
            try:
                gaps.append(judge(eh.repair(rows, **options, tolerance=tolerance)))
            except eh.RefusalError:
                continue
        held = sum(gap <= tolerance for gap in gaps) / arguments.draws
        print(
            f"| {name}, {size:,}, {tolerance} | {held:.1%} | {arguments.draws - len(gaps)} | "
            f"{np.mean(gaps):.3f} |",
            flush=True,
        )
