"""A kind of rule that evenhand does not ship runs everywhere, by the protocol alone."""

from types import MappingProxyType

import duckdb
import numpy as np
import polars as pl

from evenhand.applying.decider import Decider
from evenhand.io.reading import AS_FOUND
from evenhand.io.validation import number_is_present, validate


class Mean:
    """The mean of two features, with no groups at all."""

    columns = numbers = ("a", "b")
    scales = usual = MappingProxyType({})
    labels, needs_draws = (), True

    def of_table(self, table):
        return ((table["a"] + table["b"]) / 2).to_numpy()

    def of_person(self, person):
        return None

    def validate(self, source, checks):
        validate(source, [*map(number_is_present, self.columns), *checks])
        return source.collect(source.frame).height

    def sql_stages(self, sql, names):
        a, b = (sql.identifier(names.get(each, each)) for each in self.columns)
        return [], [f"({a} + {b}) / 2"]


def test_it_decides_alike_in_memory_in_files_lazily_and_in_sql(tmp_path):
    random = np.random.default_rng(0)
    rows = pl.DataFrame({"id": np.arange(500), "a": random.random(500), "b": random.random(500)})
    decider = Decider.of(Mean(), seed=3, id="id")
    expected = decider.apply(rows, None, "", AS_FOUND)
    assert 200 < expected["decision"].sum() < 300
    rows.write_csv(tmp_path / "in.csv")
    decider.apply(tmp_path / "in.csv", tmp_path / "out.csv", "", AS_FOUND)
    engine = duckdb.connect()
    engine.register("people", rows)
    for found in (
        pl.read_csv(tmp_path / "out.csv"),
        decider.apply(rows.lazy(), None, "", AS_FOUND).collect(),
        decider.apply(engine.table("people"), None, "", AS_FOUND).pl(),
        engine.sql(decider.to_sql("people", "duckdb", "")).pl(),
    ):
        assert found.sort("id")["decision"].equals(expected["decision"])
