"""Do promises and intervals hold with survey weights, repeated people and panels?

    python benchmarks/designs.py [--draws 1000] [--only weights alarms people]

All the data are simulated, and draw i is seeded by i.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier
from scipy.special import logit
from scipy.stats import norm
from sklearn.model_selection import GroupKFold, ShuffleSplit

import evenhand as eh
from evenhand.estimators import ConstrainedClassifier, PolicyClassifier

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from faults import panel, repeated_people, stratified_sample

DESIGNS = ("high scores thinned", "falling with the score", "cases and controls")
MEANS = {"a": 0, "b": -0.4}


def true_gap(policy):
    """The gap in selection rates, from the policy's bands and the population's normal curves."""
    rates = []
    for rule in policy.rule.to_dict()["rules"]:
        edges = np.clip([0, *(band["from"] for band in rule["bands"][1:]), 1], 0, 1)
        shares = np.diff(norm.cdf(logit(edges), MEANS[rule["group"][0]]))
        rates.append(shares @ [band["probability"] for band in rule["bands"]])
    return np.ptp(rates)


def report(title, tolerance, found, draws):
    gaps, bounds = np.reshape(found, (-1, 2)).T
    print(
        f"{title}: promise held {np.mean(gaps <= tolerance):.1%}, bound held "
        f"{np.mean(gaps <= bounds):.1%}, refused {draws - len(gaps)}",
        flush=True,
    )


def weights(draws):
    options = {"groups": "g", "label": "y", "score": "s", "weight": "w", "budget": 0.1}
    for design in DESIGNS:
        found = []
        for seed in range(draws):
            rows = stratified_sample(seed, design=design)
            policy = eh.repair(
                rows, **options, criterion="independence", tolerance=0.03, force=True
            )
            found.append((true_gap(policy), policy.bound))
        report(design, 0.03, found, draws)


def alarms(draws):
    for design in DESIGNS:
        scores, means = [], []
        for seed in range(draws):
            rows = stratified_sample(seed, shift=0, design=design)
            for role, found in (("score", scores), ("prediction", means)):
                audit = eh.audit(rows, groups="g", weight="w", **{role: "s"})
                gaps = audit.gaps if role == "score" else audit.error_gaps
                found.append((gaps["low"] > 0).any())
        print(
            f"{design}: false alarms, scores {np.mean(scores):.1%}, mean prediction "
            f"{np.mean(means):.1%}",
            flush=True,
        )
    options = {"groups": "g", "decision": "d", "period": "period", "cluster": "person"}
    drifts = [eh.audit(panel(seed), **options).drift for seed in range(draws)]
    alarmed = [(each["low"] * each["high"] > 0).any() or each["changed"].any() for each in drifts]
    print(f"panel: false alarms of drift {np.mean(alarmed):.1%}")


def people(draws):
    # Deep trees with small leaves memorise a person, as a forest does, in a fraction of its time.
    learner = LGBMClassifier(
        n_estimators=8, learning_rate=0.5, num_leaves=255, min_child_samples=2, verbose=-1, n_jobs=1
    )
    aim = {"criterion": "equal_opportunity", "tolerance": 0.1, "force": True}
    split = ShuffleSplit(1, test_size=1 / 3, random_state=0)
    models = {
        "PolicyClassifier, ShuffleSplit": PolicyClassifier(learner, cv=split, **aim),
        "PolicyClassifier, GroupKFold": PolicyClassifier(learner, cv=GroupKFold(3), **aim),
        "ConstrainedClassifier, ShuffleSplit": ConstrainedClassifier(
            learner, cv=split, max_iter=3, **aim
        ),
    }
    X, y, groups, _ = repeated_people(10**6, people=150_000, each=1)
    X, groups = X[y == 1], groups[y == 1]
    for name, model in models.items():
        found = []
        for seed in range(draws):
            rows, outcomes, own, ids = repeated_people(seed)
            model.fit(rows, outcomes, sensitive_features=own, ids=ids)
            decided = model.predict(X, sensitive_features=groups, ids=np.arange(len(X)))
            found.append(
                (np.ptp([decided[groups == each].mean() for each in (0, 1)]), model.bound_)
            )
        report(name, 0.1, found, draws)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (weights, alarms, people)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.draws)
