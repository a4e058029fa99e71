"""The peers' side of the jobs on real tables. Each returns the call to time.

Where that call gives a function, it is called afterwards, for the result.

python feature_peers.py JOB TABLE.parquet
"""

import json
import sys
import warnings
from contextlib import redirect_stdout
from itertools import combinations

import numpy as np
import pandas as pd
from clock import timed

CATEGORIES, NUMBERS = ["RELP", "COW", "MAR"], ["SCHL", "WKHP", "AGEP"]


def _controls(rows):
    dummies = pd.get_dummies(rows[CATEGORIES].astype(str), drop_first=True)
    return pd.concat([rows[NUMBERS], dummies], axis=1).astype(float)


def statsmodels_logit(rows):
    import statsmodels.api as sm

    X = sm.add_constant(_controls(rows).assign(woman=(rows["SEX"] == 2) * 1.0))
    return lambda: sm.Logit(rows["PINCP"], X).fit(disp=0).get_margeff(dummy=True).margeff[-1]


def doubleml(rows):
    from doubleml import DoubleMLData, DoubleMLIRM
    from lightgbm import LGBMClassifier

    data = DoubleMLData.from_arrays(
        _controls(rows).to_numpy(), rows["PINCP"].to_numpy(), (rows["SEX"] == 2).to_numpy() * 1
    )
    learners = [LGBMClassifier(verbose=-1, n_jobs=1) for _ in range(2)]
    return lambda: DoubleMLIRM(data, *learners, score="ATTE").fit().coef[0]


def aif360_scan(rows):
    from aif360.detectors.mdss_detector import bias_scan

    wrong = rows.pop("wrong") * 1
    return lambda: bias_scan(rows.astype(str), wrong, favorable_value=1, overpredicted=False)[1]


def fairaudit_flags(rows):
    from fairaudit.auditor import Auditor
    from fairaudit.metrics import Metric

    wrong, groups = rows.pop("wrong").to_numpy() * 1.0, []
    for columns in (each for size in (1, 2, 3) for each in combinations(rows, size)):
        cell = rows.groupby(list(columns), observed=True).ngroup().to_numpy()
        groups += [cell == each for each in np.flatnonzero(np.bincount(cell) >= len(rows) / 100)]
    groups, codes = np.column_stack(groups), rows.apply(lambda each: each.cat.codes).to_numpy()
    metric = Metric("errors", lambda Z, Y: Z, lambda Z, Y, X=None: Z)
    return lambda: int(
        Auditor(codes, 0 * wrong, wrong, metric).flag_groups(groups, "lower", 0.05)[0].sum()
    )


def _sides(rows):
    return rows[~rows["test"]], rows[rows["test"]]


def _reduction(rows, name, **options):
    from fairlearn import reductions
    from lightgbm import LGBMClassifier

    (train, test), features = _sides(rows), rows.columns.drop(["PINCP", "SEX", "test"])
    model = getattr(reductions, name)(
        LGBMClassifier(verbose=-1, n_jobs=1), reductions.DemographicParity(), **options
    )

    def fit():
        model.fit(train[features], train["PINCP"], sensitive_features=train["SEX"])
        return lambda: model.predict(test[features]).tolist()

    return fit


def exponentiated_gradient(rows):
    return _reduction(rows, "ExponentiatedGradient")


def grid_search(rows):
    return _reduction(rows, "GridSearch", grid_size=21)


def mcgrad(rows):
    from mcgrad.methods import MCGrad

    train, test = _sides(rows)
    columns = {
        "prediction_column_name": "score",
        "categorical_feature_column_names": [*CATEGORIES, "SEX", "RAC1P"],
        "numerical_feature_column_names": NUMBERS,
    }

    def fit():
        model = MCGrad(lightgbm_params={"n_jobs": 1})
        model.fit(train, label_column_name="PINCP", **columns)
        return lambda: model.predict(test, **columns).tolist()

    return fit


def linear_post(rows):
    """It is no package: put a checkout of uiuctml/fair-classification on PYTHONPATH."""
    from postprocess import PostProcessor

    def given(part):
        return {
            "p_a_x": pd.get_dummies(part["race"]).to_numpy(float),
            "p_y_x": part.filter(regex=r"p\d").to_numpy(),
        }

    train, test = map(given, _sides(rows))

    def fit():
        model = PostProcessor(5, 4, alpha=0.02, seed=0).fit(**train, solver="CLARABEL")
        return lambda: model.predict(**test).tolist()

    return fit


def equipy(rows):
    from equipy.fairness import FairWasserstein

    train, test = ((part["hours"].to_numpy(), part[["SEX"]]) for part in _sides(rows))

    def fit_and_apply():
        model = FairWasserstein()
        model.fit(*train)
        return model.transform(*test).tolist

    return fit_and_apply


def _sweep(name, weights, rows, train):
    from network import EPOCHS, SEEDS, figures

    def runs(weight):
        found = [timed(lambda seed=seed: train(weight, seed)) for seed in SEEDS]
        return [figures(rows, each[1]) for each in found], min(each[0] for each in found) / EPOCHS

    return lambda: {f"{name}, weight {weight}": runs(weight) for weight in weights}


def fairret_weights(rows):
    import torch
    from fairret.loss import NormLoss
    from fairret.statistic import PositiveRate
    from network import trained

    loss, sides = NormLoss(PositiveRate()), torch.eye(2)

    def train(weight, seed):
        return trained(
            rows, seed, lambda logits, group: weight * loss(logits[:, None], sides[group])
        )

    return _sweep("fairret", (0.05, 0.07, 0.1, 0.2), rows, train)


def fairlearn_adversary(rows):
    import torch
    from fairlearn.adversarial import AdversarialFairnessClassifier
    from network import BATCH, EPOCHS, new_network, tensors

    X, y, group = (each.numpy() for each in tensors(rows, False))

    def train(weight, seed):
        torch.manual_seed(seed)
        network = new_network(X.shape[1])
        AdversarialFairnessClassifier(
            backend="torch",
            predictor_model=torch.nn.Sequential(network, torch.nn.Sigmoid()),
            adversary_model=[3, "leaky_relu"],
            alpha=weight,
            epochs=EPOCHS,
            batch_size=BATCH,
            shuffle=True,
            random_state=seed,
        ).fit(X, y, sensitive_features=group)
        return network

    return _sweep("fairlearn's adversary", (1, 3, 10), rows, train)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with redirect_stdout(sys.stderr):
        seconds, result = timed(globals()[sys.argv[1]](pd.read_parquet(sys.argv[2])))
        result = result() if callable(result) else result
    print(json.dumps([seconds, result], default=float))
