"""The UCI Adult data, and a plain model of it. The credit is in data/README.md beside this file."""

from functools import cache
from importlib.resources import files
from typing import Any

import polars as pl
from numpy.typing import NDArray

from evenhand.options import choice
from evenhand.stats.arrays import Floats

_OUTCOME = "high_income"
_NOT_FEATURES = ("person", "fnlwgt", _OUTCOME)  # fnlwgt is the census's sampling weight
_HELD_OUT_EVERY = 3


def adult(part: str) -> pl.DataFrame:
    """The "train" (32,561 rows) or "test" (16,281) part of UCI Adult, with a `person` number."""
    table = pl.read_parquet((files("evenhand.demos") / "data" / "adult.parquet").read_bytes())
    return table.filter(part=choice("part", part, ("train", "test"))).drop("part")


def adult_scores(part: str = "test") -> pl.DataFrame:
    """A logistic regression's scores, for people that it was not trained on.

    `part` is "test", or "held_out": the third of the training part that the model never saw.
    """
    is_test = choice("part", part, ("test", "held_out")) == "test"
    rows = adult("test") if is_test else adult("train").filter(_is_held_out())
    scores = _model().predict_proba(rows.drop(_NOT_FEATURES))[:, 1]
    return rows.select("person", "sex", "race", "age", _OUTCOME, score=scores.round(6))


def adult_arrays(rows: int = 6000) -> tuple[Floats, NDArray[Any], NDArray[Any]]:
    """The first training rows as standardised numeric features, outcomes and sex, for examples."""
    table = adult("train").head(rows)
    X = table.drop(_NOT_FEATURES).select(pl.selectors.numeric()).to_numpy().astype(float)
    return (X - X.mean(axis=0)) / X.std(axis=0), table[_OUTCOME].to_numpy(), table["sex"].to_numpy()


def _is_held_out() -> pl.Expr:
    return pl.col("person") % _HELD_OUT_EVERY == 0


@cache
def _model() -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    rows = adult("train").filter(~_is_held_out())
    features = rows.drop(_NOT_FEATURES)
    text = [column.name for column in features if column.dtype == pl.String]
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), text), remainder=StandardScaler()
    )
    model = make_pipeline(encoder, LogisticRegression(solver="newton-cholesky"))
    return model.fit(features, rows[_OUTCOME].to_numpy())
