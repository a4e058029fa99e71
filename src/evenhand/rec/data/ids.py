"""Matching ids."""

import polars as pl


def look_up(ids: pl.Series, known: pl.Series) -> pl.Series:
    """Look up each id's row among distinct known ids; null where it has none."""
    rows = known.to_frame("id").with_row_index("row").lazy()
    found = ids.to_frame("id").lazy().join(rows, on="id", how="left", maintain_order="left")
    return found.select(pl.col("row").cast(pl.Int64)).collect(engine="streaming").to_series()
