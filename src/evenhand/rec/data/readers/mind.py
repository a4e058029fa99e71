"""MIND, as Microsoft publishes it: behaviors.tsv and news.tsv."""

from pathlib import Path

import polars as pl

from evenhand.rec.data.readers.lines import read_records, refuse_lines
from evenhand.rec.data.readers.parts import Parts

TIME_FORMAT = "%m/%d/%Y %I:%M:%S %p"


def read_mind(folder: Path) -> Parts:
    news_fields = ["item", "category", "subcategory", "title"]
    news = read_records(folder / "news.tsv", "\t", news_fields, more=True)
    # A subcategory may share its name with a category, or with another's subcategory.
    narrower = pl.when(pl.col("subcategory") != "").then(pl.format("{}/{}", *news_fields[1:3]))
    broader = pl.col("category").replace("", None)
    items = news.select(
        "item", "title", category=pl.concat_list(broader, narrower).list.drop_nulls()
    )

    path = folder / "behaviors.tsv"
    rows = read_records(path, "\t", ["impression", "user", "stamp", "history", "item"])
    time = pl.col("stamp").str.to_datetime(TIME_FORMAT, strict=False).dt.epoch("s")
    rows = rows.with_columns(time=time.cast(pl.Float64))
    fault = "do not have a time such as 11/14/2019 2:05:00 PM"
    refuse_lines(rows.filter(pl.col("time").is_null()), path, "stamp", fault)
    refuse_lines(rows.filter(item=""), path, "impression", "show no news")
    refuse_lines(rows.filter(user=""), path, "impression", "have no user")
    repeated = rows.filter(~pl.col("impression").is_first_distinct())
    refuse_lines(repeated, path, "impression", "repeat an earlier impression id")

    histories, notes = _histories(rows)
    events = pl.concat([histories, _shown(rows, path)], how="diagonal")
    return Parts(events, items, dated=True, notes=notes)


def _ids(column: str) -> pl.Expr:
    return pl.col(column).str.extract_all(r"\S+")


def _histories(rows: pl.DataFrame) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Take each user's earliest history. Its clicks have no times, so they go before 1970."""
    earliest = rows.sort("time", "impression").unique("user", keep="first")
    differing = rows.join(earliest, on=["user", "history"], how="anti").height
    note = (
        f"{differing:,} impressions give a history that differs from their user's earliest. "
        "The earliest was used, with the clicks in later impressions added to it."
    )
    clicks = (
        earliest.filter(pl.col("history") != "")
        .select("user", item=_ids("history"))
        .with_columns(time=pl.int_ranges(-pl.col("item").list.len().cast(pl.Int64), 0))
        .explode("item", "time", empty_as_null=False)
    )
    clicks = clicks.with_columns(pl.col("time").cast(pl.Float64), clicked=True)
    return clicks, (note,) if differing else ()


def _shown(rows: pl.DataFrame, path: Path) -> pl.DataFrame:
    entry = pl.col("item")
    marked = entry.str.ends_with("-0") | entry.str.ends_with("-1")
    entries = rows.select("line", "user", "time", "impression", _ids("item"))
    entries = entries.explode("item", empty_as_null=False)
    mixed = entries.filter(~marked & marked.any().over("line"))
    refuse_lines(mixed, path, "item", "mark some news with -0 or -1 and not the rest")
    item = pl.when(marked).then(entry.str.head(-2)).otherwise(entry)
    return entries.drop("line").with_columns(item=item, clicked=entry.str.ends_with("-1"))
