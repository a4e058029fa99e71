"""A pipeline that resamples: imbalanced-learn's where it is installed, or else a stand-in.

It has no release for the latest scikit-learn, so only `make lowest-test` installs it.
"""

from importlib.util import find_spec

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer


class _Undersampler(FunctionTransformer):
    def fit_resample(self, X, y):
        X, y = np.asarray(X), np.asarray(y)
        by_class = [np.flatnonzero(y == each) for each in np.unique(y)]
        random, fewest = np.random.default_rng(0), min(map(len, by_class))
        kept = np.concatenate([random.permutation(rows)[:fewest] for rows in by_class])
        return X[kept], y[kept]


class _ResamplingPipeline(Pipeline):
    def fit(self, X, y, **params):
        return super().fit(*self[0].fit_resample(X, y), **params)


def undersampled(learner):
    if find_spec("imblearn") is None:
        return _ResamplingPipeline([("sampler", _Undersampler()), ("learner", learner)])
    from imblearn.pipeline import make_pipeline
    from imblearn.under_sampling import RandomUnderSampler

    return make_pipeline(RandomUnderSampler(), learner)
