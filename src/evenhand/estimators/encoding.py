"""Mixed columns with missing values, as the finite numbers that every learner takes."""

from typing import Any

import narwhals as nw
from narwhals.dependencies import is_into_dataframe
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from evenhand.data.checks import choice

MOST_CATEGORIES = 50  # of a column; the rarest of the rest share one
LEARNERS = {
    "boosting": HistGradientBoostingClassifier,
    "logistic": lambda: LogisticRegression(max_iter=1000),
}


def default_learner(name: str) -> Pipeline:
    return Pipeline(
        [("encode", encoder()), ("learn", LEARNERS[choice("learner", name, LEARNERS)]())]
    )


def encoder() -> ColumnTransformer:
    """Scale numbers and mark where they were missing; give each common category a column."""
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
        StandardScaler(),
    )
    categories = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=5,
        max_categories=MOST_CATEGORIES,
        sparse_output=False,
    )
    return ColumnTransformer([("numbers", numbers, _numeric)], remainder=categories)


def _numeric(X: Any) -> list[int]:
    if not is_into_dataframe(X):
        return list(range(X.shape[1]))
    dtypes = nw.from_native(X, eager_only=True).schema.dtypes()
    return [at for at, dtype in enumerate(dtypes) if dtype.is_numeric()]
