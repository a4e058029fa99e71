import math
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from evenhand.errors import InputError
from evenhand.io.frames import to_series
from evenhand.io.sources import open_source, read_table

DATA = {"Sex ": ["F", None, "NA"], "other": [[1], [2], []], "score": [0.5, 1, None]}
CONTAINERS = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas categories": lambda data: pd.DataFrame(data).astype({"Sex ": "category"}),
    "dict of Series": lambda data: dict(pd.DataFrame(data).items()),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "narwhals": lambda data: nw.from_native(pd.DataFrame(data)),
    "duckdb": lambda data: duckdb.from_arrow(pa.table(data)),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_columns(container, read):
    data = CONTAINERS[container](DATA)
    assert read(data) == [("F", 0.5), (None, 1.0), ("NA", None)]
    assert read_table(data, required=["sex"]).columns == ["sex", "other", "score"]


@pytest.mark.parametrize("container", CONTAINERS)
def test_text_is_read_as_numbers_in_every_container(container, read):
    data = CONTAINERS[container]({"Sex ": ["F"] * 4, "score": [" 1e-1", "n/a", None, "high"]})
    assert [score for _, score in read(data)] == [0.1, None, None, math.inf]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a", float("nan"), pd.NA, pd.NaT, None], ["a", None, None, None, None]),
        (np.array(["a", 1, 2.5, None], object), ["a", "1", "2.5", None]),
        (np.array(["a", np.nan], object), ["a", None]),
        ([np.int64(1), 2.5, np.float32("nan")], [1, 2.5, None]),
        ([2**60 + 1, float("nan")], [2**60 + 1, None]),
        ([10**50, 1], [str(10**50), "1"]),
        ([Decimal("0.5"), None], [Decimal("0.5"), None]),
        (pd.Series([True, None], dtype="boolean"), [True, None]),
        (pd.Series([2**60 + 1, None], dtype="Int64"), [2**60 + 1, None]),
        (pd.Series(["a", None], dtype="string[python]"), ["a", None]),
        (pd.Categorical([None, None]), [None, None]),
        (pd.cut(pd.Series([1, 30, None]), [0, 25, 50]), ["(0, 25]", "(25, 50]", None]),
        (pd.Series(pd.to_datetime(["2024-01-02", None])), [datetime(2024, 1, 2), None]),
        (
            pd.Series(pd.to_datetime(["2024-01-02"])).dt.tz_localize("Asia/Tokyo"),
            [datetime(2024, 1, 1, 15, tzinfo=UTC)],
        ),
        (pd.Series(pd.period_range("2024-01", periods=1, freq="M")), ["2024-01"]),
        (np.array([[1], [2]], ">i4"), [1, 2]),
        (np.array([b"F"]), ["F"]),
        (np.array([0.5], np.float16), [0.5]),
        (np.ma.array([1, 2], mask=[False, True]), [1, None]),
    ],
)
def test_awkward_columns(values, expected):
    assert to_series("x", values).to_list() == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"sex": pd.Series(["F", "M"]), "score": pd.Series([1, 2], [1, 0])}, "different indexes"),
        ({"sex": ["F", "M"], "score": [1]}, "'sex' has 2, 'score' has 1"),
        ({"sex": "F", "score": [1]}, "'sex' is one str"),
        ({"sex": ["F"], "score": np.ones((1, 2))}, r"shape \(1, 2\)"),
        ({"sex": ["F"], "score": [[0.4, 0.6]]}, "several values"),
        ({"sex": ["F"], "scores": [1]}, "Did you mean 'scores'"),
        (pd.DataFrame([["F", 1, 2]], columns=["sex", "score", "score"]), "2 columns named"),
        (pl.LazyFrame({"sex": ["F"], "score": ["1,234"]}), "ambiguous.*throughout.$"),
        (
            duckdb.sql("select 'F' sex, x::int score from (values ('a')) t(x)"),
            "Cannot read the data",
        ),
        (np.ones((2, 2)), "Give a path, a dict"),
    ],
)
def test_unusable_data_names_the_cause(data, message, read):
    with pytest.raises(InputError, match=message):
        read(data)


def test_the_callers_frame_is_left_alone(read):
    frame = pl.DataFrame({"sex": ["F"], "score": ["1"]})
    read(frame)
    assert frame.rows() == [("F", "1")]


def test_opening_a_query_does_not_run_it():
    query = duckdb.sql("select error('it ran')::varchar sex, 1 score")
    source = open_source(query, ["sex"], numbers=["score"])
    assert source.eager is None
    assert source.locate("score", nw.col("score") > 0) == ""


def test_rows_are_counted_from_one():
    source = open_source({"score": [1, 2, None]}, [], numbers=["score"])
    assert source.locate("score", nw.col("score").is_null()) == "first at row 3"


def test_a_plain_file_needs_no_detector(save):
    path = save("sex,score\nF,1\n")
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["chardet", "clevercsv", "python_calamine"]))
import pandas as pd
from evenhand.io.sources import open_source
for data in pd.read_csv({str(path)!r}), {str(path)!r}:
    assert open_source(data, ["sex"], numbers=["score"]).eager.rows() == [("F", 1.0)]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
