"""A network on Adult, by sex: plain, with `FairnessConstraint`, with fairret, and with fairlearn.

    python benchmarks/networks.py [--validation]

Each has 64 hidden units, and takes 10 epochs of Adam in batches of 256. The peers take a weight, so
several are tried. `--validation` judges on a quarter of the training rows, and not on the test set.
"""

import argparse
import time

import numpy as np
import polars as pl
import torch
from estimators_data import encoded_adult
from timing.features import peer
from timing.network import EPOCHS, SEEDS, figures, trained

from evenhand.nn import FairnessConstraint


def table(validation):
    (X, y, sex), test = encoded_adult()
    is_test = np.arange(len(y)) % 4 == 0
    if not validation:
        is_test = np.arange(len(y) + len(test[1])) >= len(y)
        X, y, sex = (np.concatenate(each) for each in zip((X, y, sex), test, strict=True))
    return pl.DataFrame(X.astype(np.float32)).with_columns(
        y=y * 1, woman=(sex == "Female") * 1, test=is_test
    )


def ours(rows, tolerance):
    runs, seconds = [], []
    for seed in SEEDS:
        term = FairnessConstraint("independence", tolerance) if tolerance else None
        start = time.process_time()
        network = trained(rows, seed, term)
        seconds.append(time.process_time() - start)
        runs.append(figures(rows, network))
    return runs, min(seconds) / EPOCHS


def show(name, runs, epoch):
    gaps, accuracies = np.transpose(runs)
    print(
        f"| {name} | {gaps.mean():.4f} | {gaps.min():.3f} to {gaps.max():.3f} | "
        f"{accuracies.mean():.4f} | {epoch * 1000:.0f} ms |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rows = table(arguments.validation)
    print("| Training | Mean gap | Range | Accuracy | An epoch |\n|---|---|---|---|---|")
    show("Plain", *ours(rows.to_pandas(), None))
    for tolerance in (0.01, 0.02, 0.05):
        show(f"`FairnessConstraint`, {tolerance}", *ours(rows.to_pandas(), tolerance))
    for job in () if arguments.no_peers else ("fairret_weights", "fairlearn_adversary"):
        for name, (runs, epoch) in peer(job, rows)[1].items():
            show(name, runs, epoch)
