"""The peers' side of the jobs on real tables. Each returns the call to time.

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


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with redirect_stdout(sys.stderr):
        answer = timed(globals()[sys.argv[1]](pd.read_parquet(sys.argv[2])))
    print(json.dumps(answer, default=float))
