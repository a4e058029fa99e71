"""Real engines. Spark and PostgreSQL are skipped where absent, unless they are required."""

import itertools
import os
import shutil
import sys

import duckdb
import polars as pl
import pytest
from engines.backends import DuckDB, PolarsLazy, Postgres, Spark

from evenhand.io.sources import Source

SPARK = pytest.param("spark", marks=pytest.mark.xdist_group("spark"))


def absent(reason):
    if os.environ.get("EVENHAND_REQUIRE_ENGINES") == "1":
        pytest.fail(f"EVENHAND_REQUIRE_ENGINES is set, but {reason}", pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Write rows to Parquet, so that an engine scans them as it would a real table."""
    folder, numbers = tmp_path_factory.mktemp("tables"), itertools.count()

    def save(rows):
        path = folder / f"{next(numbers)}.parquet"
        pl.DataFrame(rows).write_parquet(path)
        return str(path)

    return save


@pytest.fixture
def polars(saved):
    return PolarsLazy(saved)


@pytest.fixture(name="duckdb")
def duckdb_connection(saved):
    with duckdb.connect(config={"threads": 2}) as connection:
        yield DuckDB(connection, saved)


@pytest.fixture
def postgres():
    if not (address := os.environ.get("EVENHAND_POSTGRES")):
        absent("there is no PostgreSQL; run the tests through .ci/postgres")
    import psycopg

    with psycopg.connect(address, autocommit=True) as connection:
        yield Postgres(connection)


@pytest.fixture(scope="session")
def spark(saved, tmp_path_factory):
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        absent("Spark needs Java 17 or later, which is not installed")
    try:
        from pyspark.sql import SparkSession
    except ModuleNotFoundError:
        absent('pyspark is not installed; run pip install ".[spark]"')
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder),
        "spark.local.dir": str(folder),
        # The queries are tiny, so the JVM's deeper optimising would never pay for itself.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield Spark(session, saved)
    session.stop()


@pytest.fixture
def returned(monkeypatch):
    """The number of rows that each query brings back from the engine."""
    heights, collect = [], Source.collect

    def recording(self, lazy):
        heights.append(len(rows := collect(self, lazy)))
        return rows

    monkeypatch.setattr(Source, "collect", recording)
    return heights


@pytest.fixture(params=["polars", "duckdb", SPARK])
def engine(request):
    """Each engine that holds lazy frames."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["duckdb", "postgres", SPARK])
def database(request):
    """Each engine that SQL is exported for."""
    return request.getfixturevalue(request.param)
