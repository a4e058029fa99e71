import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from applying.cases import CASES, by_sex, people
from polars.testing import assert_frame_equal

from evenhand.errors import InputError

ROWS = people(200)
EXPECTED = ROWS.with_columns(
    probability=by_sex().probability(ROWS), decision=by_sex().decide(ROWS, "person")
)
CONTAINERS = {
    "polars": lambda rows: rows,
    "lazy": pl.DataFrame.lazy,
    "pandas": pl.DataFrame.to_pandas,
    "arrow": pl.DataFrame.to_arrow,
    "lists": lambda rows: rows.to_dict(as_series=False),
    "arrays": lambda rows: {column.name: column.to_numpy() for column in rows},
}


def as_polars(rows):
    return rows.collect() if isinstance(rows, pl.LazyFrame) else pl.DataFrame(rows)


@pytest.mark.parametrize("count", [1, 200])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_the_same_kind_of_container_comes_back(kind, count):
    rows = CONTAINERS[kind](ROWS[:count])
    applied = by_sex().apply(rows, "person")
    assert type(applied) is type(rows)
    assert_frame_equal(as_polars(applied), EXPECTED[:count])
    assert_frame_equal(as_polars(rows), ROWS[:count])


@pytest.mark.parametrize("kind", ["polars", "lazy", "pandas", "arrow"])
def test_no_rows_give_no_decisions(kind):
    applied = by_sex().apply(CONTAINERS[kind](ROWS.clear()), "person")
    assert_frame_equal(as_polars(applied), EXPECTED.clear())


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_taken_name_is_never_written_over(kind):
    rows = CONTAINERS[kind](ROWS.with_columns(Decision=pl.lit("old")))
    with pytest.raises(InputError, match=r"already have a column 'Decision'.*`prefix`"):
        by_sex().apply(rows, "person")
    applied = as_polars(by_sex().apply(rows, "person", prefix="fair_"))
    assert applied.columns[-3:] == ["Decision", "fair_probability", "fair_decision"]
    assert applied["fair_decision"].to_list() == EXPECTED["decision"].to_list()


@pytest.mark.parametrize("kind", CONTAINERS)
def test_any_container_can_be_written_out(kind, tmp_path):
    assert by_sex().apply(CONTAINERS[kind](ROWS), "person", out=tmp_path / "out.parquet") == 200
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), EXPECTED)


def test_pandas_keeps_its_index_types_and_unrelated_columns():
    rows = ROWS.to_pandas().astype({"sex": "category"}).set_axis([9, 9, *range(198, 0, -1)])
    rows.insert(0, 5, [[at] for at in range(200)])
    rows.insert(0, 5, object(), allow_duplicates=True)
    applied = by_sex().apply(rows, "person")
    pd.testing.assert_frame_equal(applied.iloc[:, :-2], rows)
    assert applied["decision"].tolist() == EXPECTED["decision"].to_list()


def test_one_person_comes_back_as_plain_values():
    person = {"person": np.int32(4), "SEX": "m", "score": 0.5, "notes": {"any": "thing"}}
    assert by_sex().apply(person, "person") == person | {"probability": 1.0, "decision": True}
    row = pd.Series({"person": 4, "sex": "F", "score": 0.1})
    assert by_sex().decide(row, "person").tolist() == [False]


def test_a_stream_is_read_once():
    table = ROWS.to_arrow()
    stream = pa.RecordBatchReader.from_batches(table.schema, table.to_batches())
    assert_frame_equal(by_sex().apply(stream, "person"), EXPECTED)


def test_series_with_different_indexes_are_not_paired():
    rows = {"sex": pd.Series(["F"], index=[0]), "score": pd.Series([0.5], index=[1])}
    with pytest.raises(InputError, match="different indexes"):
        by_sex().probability(rows)


@pytest.mark.parametrize("rows", [None, [1, 2], np.ones((2, 2)), {"sex": "F", "score": [0.1, 0.2]}])
def test_what_is_not_a_table_is_refused(rows):
    with pytest.raises(InputError):
        by_sex().probability(rows)
    with pytest.raises(InputError):
        CASES["sigmoid"].model.apply(rows if not isinstance(rows, dict) else {"score": [[1], [2]]})
