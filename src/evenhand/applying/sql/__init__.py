"""Policies and calibrators as SQL, for DuckDB, PostgreSQL and Spark."""
