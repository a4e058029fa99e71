"""The peers' side of each job. Run as a script, it times the jobs named on standard input.

Each job prepares its input in the form that the peer likes best, and returns the call to time.
"""

import json
import sys
import warnings
from contextlib import redirect_stdout

import numpy as np
from clock import timed
from workloads import Shape, columns


def codes(rows):
    return np.unique(rows["group"].astype(str), return_inverse=True)[1]


def aequitas_audit(rows):
    import pandas as pd
    from aequitas.group import Group

    group = rows["group"].astype(str).astype(object)
    table = pd.DataFrame(
        {"score": rows["decision"], "label_value": rows["outcome"], "group": group}
    )
    return lambda: len(Group().get_crosstabs(table))


def fairlearn_audit(rows):
    from fairlearn import metrics
    from sklearn.metrics import accuracy_score, precision_score

    six = [metrics.selection_rate, metrics.true_positive_rate, metrics.false_positive_rate]
    six += [metrics.false_negative_rate, precision_score, accuracy_score]
    given = {
        "y_true": rows["outcome"],
        "y_pred": rows["decision"],
        "sensitive_features": rows["group"],
    }
    return lambda: len(
        metrics.MetricFrame(metrics={each.__name__: each for each in six}, **given).by_group
    )


def sklearn_curves(rows):
    from sklearn.calibration import calibration_curve
    from sklearn.metrics import auc, roc_curve

    group = codes(rows)

    def call():
        for each in range(group.max() + 1):
            own = group == each
            outcome, score = rows["outcome"][own], rows["score"][own]
            auc(*roc_curve(outcome, score)[:2])
            calibration_curve(outcome, score, n_bins=10)

    return call


def error_parity_repair(rows, tolerance=0.0):
    from error_parity import RelaxedThresholdOptimizer

    group = codes(rows)

    def call():
        fitted = RelaxedThresholdOptimizer(predictor=lambda scores: scores, tolerance=tolerance)
        fitted.fit(rows["score"], rows["outcome"], group=group, y_scores=rows["score"])
        return 1 - float(fitted.cost())

    return call


def error_parity_frontier(rows):
    from error_parity.pareto_curve import compute_postprocessing_curve

    data = rows["score"], rows["outcome"], codes(rows)
    options = {
        "tolerance_ticks": np.linspace(0, 0.135, 28).tolist(),
        "bootstrap": False,
        "n_jobs": 1,
    }
    return lambda: len(
        compute_postprocessing_curve(
            lambda s: s, data, {"fit again": data}, predict_method="__call__", **options
        )
    )


def _fairlearn_fit(rows):
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.base import BaseEstimator

    class Given(BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return X[:, 0]

    peer = ThresholdOptimizer(
        estimator=Given(), constraints="equalized_odds", prefit=True, predict_method="predict"
    )
    return peer.fit(rows["score"][:, None], rows["outcome"], sensitive_features=rows["group"])


def fairlearn_repair(rows):
    return lambda: _fairlearn_fit(rows).constraints


def fairlearn_apply(rows, first=None):
    peer = _fairlearn_fit({name: column[:20_000] for name, column in rows.items()})
    score, group = rows["score"][:first, None], rows["group"][:first]
    return lambda: len(peer.predict(score, sensitive_features=group, random_state=0))


def fairlearn_apply_one(rows):
    return fairlearn_apply(rows, first=1)


def sklearn_platt(rows):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.frozen import FrozenEstimator

    class Given(ClassifierMixin, BaseEstimator):
        classes_ = np.array([0, 1])

        def fit(self, X, y):
            self.fitted_ = True
            return self

        def decision_function(self, X):
            return X[:, 0]

        def predict(self, X):
            return X[:, 0] > 0

    group, score = codes(rows), rows["score"].clip(1e-6, 1 - 1e-6)
    odds, model = np.log(score / (1 - score))[:, None], FrozenEstimator(Given().fit(None, None))

    def call():
        for each in range(group.max() + 1):
            own = group == each
            # One split over all the rows, which spares it the default five passes.
            everyone = np.arange(own.sum())
            CalibratedClassifierCV(model, cv=[(everyone, everyone)], ensemble=True).fit(
                odds[own], rows["outcome"][own]
            )

    return call


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        job, shape = json.loads(line)
        try:
            with redirect_stdout(sys.stderr):
                answer = timed(globals()[job](columns(Shape(*shape))))
        except Exception as error:
            answer = None, f"{type(error).__name__}: {error}"[:200]
        print(json.dumps(answer), flush=True)
