"""The tables that the estimators' benchmarks share. Only Adult ships with evenhand.

The folder of the others holds acs/acs_income.parquet, law_school/law_school.csv,
german/german.data and bank/bank-full.csv. None of the tables returned has the group as a feature.
"""

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from evenhand.criteria import CRITERIA
from evenhand.demos import adult
from evenhand.estimators.comparing.features import encoder

ACS_CODES = ["POBP", "OCCP", "RELP", "COW", "MAR"]
ACS_FEATURES = ["SCHL", "WKHP", "AGEP", *ACS_CODES]
EDUCATION = {band: f"p{band}" for band in range(5)}


def adult_part(part):
    rows = adult(part)
    return rows.drop("person", "fnlwgt", "high_income", "sex"), rows["high_income"], rows["sex"]


def encoded_adult():
    """The standard split, as (X, y, sex) for training and for testing."""
    train, test = adult_part("train"), adult_part("test")
    fitted = encoder().fit(train[0])
    return [(fitted.transform(X), y.to_numpy(), sex.to_numpy()) for X, y, sex in (train, test)]


def acs(folder):
    rows = pl.read_parquet(folder / "acs" / "acs_income.parquet")
    features = rows.select("SCHL", "WKHP", "AGEP", pl.col(ACS_CODES).cast(pl.String))
    return features, rows["PINCP"], rows.select("SEX", "RAC1P")


def acs_sample(folder, rows=50_000):
    return pl.read_parquet(folder / "acs" / "acs_income.parquet").sample(rows, seed=0)


def acs_bands(folder):
    """50,000 rows of eight columns, each with a few values; and whether the score errs for each."""
    rows = acs_sample(folder)

    def cut(column, edges, names):
        return pl.col(column).cut(edges, labels=names, left_closed=True)

    bands = rows.select(
        "SEX",
        "MAR",
        pl.col("RAC1P").clip(0, 5),
        pl.col("COW").clip(1, 6),
        pl.col("RELP").clip(0, 3),
        cut("AGEP", [30, 42, 55], ["under 30", "30-41", "42-54", "55+"]),
        cut("SCHL", [17, 21, 22], ["school", "college", "bachelor", "higher"]),
        cut("WKHP", [35, 41], ["part", "full", "long"]),
    )
    return bands.cast(pl.String).cast(pl.Categorical), (rows["score"] >= 0.5) != (
        rows["PINCP"] == 1
    )


def _predicted(folder, model, target):
    """The last 200,000 ACS rows, and a model fitted on the first 100,000, with its features."""
    rows = pl.read_parquet(folder / "acs" / "acs_income.parquet").sample(
        300_000, shuffle=True, seed=0
    )
    rows = rows.with_columns(
        band=pl.sum_horizontal(pl.col("SCHL") >= edge for edge in (16, 18, 21, 22)).cast(int),
        race=pl.when(pl.col("RAC1P").is_in([0, 1, 5])).then("RAC1P").otherwise(-1),
    )
    X = rows[ACS_FEATURES].drop("SCHL" if target == "band" else target).to_numpy()
    return rows[100_000:], model.fit(X[:100_000], rows[target][:100_000]), X[100_000:]


def acs_education(folder):
    """Each person's probability of five bands of education, and their `band` and `race`."""
    rows, model, X = _predicted(
        folder, HistGradientBoostingClassifier(max_iter=40, random_state=0), "band"
    )
    return pl.DataFrame(model.predict_proba(X), list(EDUCATION.values())).hstack(
        rows["band", "race"]
    )


def acs_hours(folder):
    rows, model, X = _predicted(folder, HistGradientBoostingRegressor(random_state=0), "WKHP")
    return rows["SEX", "WKHP"].with_columns(hours=model.predict(X))


def law_school(folder):
    rows = pl.read_csv(folder / "law_school" / "law_school.csv")
    return rows.drop("race", "pass_bar"), rows["pass_bar"].cast(pl.Int8), rows["race"]


def german(folder):
    rows = pl.read_csv(folder / "german" / "german.data", separator=" ", has_header=False)
    status, good = rows.to_series(8), rows.to_series(20)
    return rows.drop(status.name, good.name), good == 1, status.is_in(["A92", "A95"]).alias("woman")


def bank(folder):
    rows = pl.read_csv(folder / "bank" / "bank-full.csv", separator=";")
    return rows.drop("y", "marital"), rows["y"] == "yes", rows["marital"]


def gap(criterion, chances, y, groups):
    """A criterion's gap, worked out apart from evenhand's audit."""
    gaps = []
    for rate in CRITERIA[criterion].rates:
        among = np.isin(y, rate.outcomes)
        gaps.append(np.ptp([chances[among & (groups == g)].mean() for g in np.unique(groups)]))
    return max(gaps)


def accuracy(chances, y):
    return 1 - np.abs(chances - y).mean()


def class_gap(chances, groups, truth=None):
    """The widest gap in any class's share; or, given the true classes, in its TPR."""
    gaps = []
    for at, given in enumerate(chances.T):
        among = np.ones(len(given)) if truth is None else truth == at
        gaps.append(np.ptp(np.bincount(groups, given * among) / np.bincount(groups, among)))
    return max(gaps)


def distribution_gap(values, groups):
    places = np.sort(values)
    each = [np.sort(values[groups == group]) for group in np.unique(groups)]
    return np.ptp([np.searchsorted(own, places, "right") / len(own) for own in each], axis=0).max()
