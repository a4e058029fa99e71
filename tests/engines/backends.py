"""Putting rows into each engine, and getting them out."""

import polars as pl


class PolarsLazy:
    def __init__(self, saved):
        self.saved = saved

    def frame(self, rows):
        return pl.scan_parquet(self.saved(rows))

    def collect(self, frame):
        return frame.collect()


class DuckDB:
    dialect = "duckdb"

    def __init__(self, connection, saved):
        self.connection, self.saved = connection, saved

    def frame(self, rows):
        return self.connection.read_parquet(self.saved(rows))

    def collect(self, frame):
        return frame.pl()

    def store(self, rows, table="people"):
        self.frame(rows).create_view(table)

    def run(self, query):
        return self.collect(self.connection.sql(query))


class Spark:
    dialect = "spark"

    def __init__(self, session, saved):
        self.session, self.saved = session, saved

    def frame(self, rows):
        # Given the schema, Spark starts no job to find it.
        from pyspark.sql.pandas.types import from_arrow_schema

        schema = from_arrow_schema(pl.DataFrame(rows).to_arrow().schema, True)
        return self.session.read.schema(schema).parquet(self.saved(rows))

    def collect(self, frame):
        return pl.from_arrow(frame.toArrow())

    def store(self, rows, table="people"):
        self.frame(rows).createOrReplaceTempView(f"`{table}`")

    def run(self, query):
        return self.collect(self.session.sql(query))


class Postgres:
    dialect = "postgres"

    def __init__(self, connection):
        self.connection = connection

    def store(self, rows, table="people"):
        from psycopg.sql import SQL, Identifier

        types = {pl.String: "text", pl.Float64: "float8", pl.Float32: "real", pl.Int64: "bigint"}
        types |= {pl.Int32: "integer", pl.Boolean: "boolean", pl.Decimal: "numeric"}
        rows, name = pl.DataFrame(rows), Identifier(table)
        columns = SQL(", ").join(
            Identifier(column) + SQL(f" {types[dtype.base_type()]}")
            for column, dtype in rows.schema.items()
        )
        self.connection.execute(SQL("DROP TABLE IF EXISTS pg_temp.{}").format(name))
        self.connection.execute(SQL("CREATE TEMPORARY TABLE {} ({})").format(name, columns))
        with self.connection.cursor().copy(SQL("COPY {} FROM STDIN").format(name)) as copy:
            for row in rows.iter_rows():
                copy.write_row(row)

    def run(self, query):
        cursor = self.connection.execute(query)
        names = [column.name for column in cursor.description]
        return pl.DataFrame(cursor.fetchall(), schema=names, orient="row", infer_schema_length=None)
