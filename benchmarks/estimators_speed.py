"""Constrained training against fairlearn, and fair representations against AIF360, on Adult.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/estimators_speed.py \
        [--aif360-python PYTHON] [--data DATA] [--only NAME ...]

Times are CPU seconds of `fit`. Accuracy and gaps are expected values over the draws, on both sides.
DATA is the folder that estimators_data.py describes.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import estimators_data as data
import numpy as np
from estimators_data import accuracy, gap
from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from evenhand.estimators import ConstrainedClassifier, FairRepresentation, PolicyClassifier
from evenhand.estimators.comparing.features import encoder

LEARNERS = {
    "logistic": LogisticRegression(max_iter=1000),
    "LightGBM": LGBMClassifier(n_jobs=1, verbose=-1),
}
MOMENTS = {"independence": DemographicParity, "separation": EqualizedOdds}


def timed_fit(model, X, y, groups):
    start = time.process_time()
    model.fit(X, y, sensitive_features=groups)
    return time.process_time() - start


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print(
        "|",
        " | ".join(f"{c:.4f}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def constrained(train, test, arguments):
    """fairlearn runs at its defaults. evenhand is asked for the training gap that it reached."""
    header(
        "Learner, criterion",
        "Library",
        "Seconds",
        "Fits",
        "Training gap",
        "Test gap",
        "Test accuracy",
    )

    def figures(chances_of):
        on_train, on_test = chances_of(train[0]), chances_of(test[0])
        gaps = gap(criterion, on_train, *train[1:]), gap(criterion, on_test, *test[1:])
        return *gaps, accuracy(on_test, test[1])

    for name, learner in LEARNERS.items():
        for criterion, moment in MOMENTS.items():
            peer = ExponentiatedGradient(learner, moment())
            theirs = timed_fit(peer, *train)
            reached = figures(lambda X, peer=peer: peer._pmf_predict(X)[:, 1])
            row(
                f"{name}, {criterion}", "fairlearn", f"{theirs:.2f}", peer.n_oracle_calls_, *reached
            )
            model = ConstrainedClassifier(
                learner, criterion=criterion, tolerance=reached[0], confidence=None
            )
            ours = timed_fit(model, *train)
            seconds = f"{ours:.2f} ({theirs / ours:.1f}× faster)"
            row("", "evenhand", seconds, model.n_iter_, *figures(model.decision_probability))


def blind(train, test, arguments):
    header("Criterion", "Policy", "Test gap", "Test accuracy")
    for criterion in MOMENTS:
        for name in ("By group", "Blind"):
            model = PolicyClassifier(
                LEARNERS["LightGBM"],
                criterion=criterion,
                tolerance=0.02,
                confidence=None,
                blind=name == "Blind",
            )
            timed_fit(model, *train)
            chances = model.decision_probability(test[0], sensitive_features=test[2])
            row(criterion, name, gap(criterion, chances, *test[1:]), accuracy(chances, test[1]))


def representation(train, test, arguments):
    header("Data", "Library", "Seconds", "Selection gap", "Accuracy", "Selects", "AUC")

    def report(name, library, seconds, chances, held_out):
        decided, (_, y, groups) = chances > 0.5, held_out
        figures = gap("independence", decided, y, groups), np.mean(decided == y), decided.mean()
        row(name, library, seconds, *figures, roc_auc_score(y, chances))

    def ours(name, fitted, held_out):
        seconds = timed_fit(model := FairRepresentation(force=True), *fitted)
        report(name, "evenhand", f"{seconds:.2f}", model.predict_proba(held_out[0])[:, 1], held_out)

    ours("Adult", train, test)
    if arguments.aif360_python:
        with tempfile.TemporaryDirectory() as folder:
            given, taken = Path(folder, "given.npz"), Path(folder, "taken.npz")
            np.savez(
                given,
                *(each == "Male" if each.dtype == object else each for each in (*train, *test)),
            )
            script = Path(__file__).with_name("estimators_aif360.py")
            subprocess.run([arguments.aif360_python, script, given, taken], check=True)
            with np.load(taken) as found:
                report("Adult", "AIF360", f"{found['seconds']:.2f}", found["chances"], test)
    for load in (data.german, data.law_school, data.bank) if arguments.data else ():
        X, y, groups = load(arguments.data)
        parts = train_test_split(X, y.to_numpy(), groups.to_numpy(), test_size=0.3, random_state=1)
        prepare = encoder().fit(parts[0])
        parts[:2] = map(prepare.transform, parts[:2])
        ours(load.__name__.replace("_", " "), parts[::2], parts[1::2])


def main():
    jobs = {job.__name__: job for job in (constrained, blind, representation)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aif360-python", help="an interpreter that has aif360 0.6.1")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    arguments = parser.parse_args()
    train, test = data.encoded_adult()
    for name in arguments.only:
        jobs[name](train, test, arguments)


if __name__ == "__main__":
    main()
