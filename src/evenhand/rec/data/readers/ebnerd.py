"""EB-NeRD, as Ekstra Bladet publishes it: behaviors, history and articles, in Parquet."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from evenhand.errors import InputError
from evenhand.io.sources import read_table
from evenhand.rec.data.readers.parts import Parts

BEHAVIOURS, HISTORY, ARTICLES = "behaviors.parquet", "history.parquet", "articles.parquet"
_ATTRIBUTES = ("gender", "age", "postcode")
_SHOWN, _CLICKED = "article_ids_inview", "article_ids_clicked"


def ebnerd_files(folder: Path) -> list[Path]:
    """A split's two files; and the articles, which a bundle keeps in the folder above."""
    beside, above = folder / ARTICLES, folder.absolute().parent / ARTICLES
    return [folder / BEHAVIOURS, folder / HISTORY, beside if beside.exists() else above]


def read_ebnerd(folder: Path) -> Parts:
    behaviours_file, history_file, articles_file = ebnerd_files(folder)
    rows = _read(behaviours_file, ["impression_id", "user_id", "impression_time", _SHOWN])
    history = _read(history_file, ["user_id", "article_id_fixed", "impression_time_fixed"])
    articles = _read(articles_file, ["article_id", "title", "category_str"])

    user, item = pl.col("user_id").cast(pl.String).alias("user"), pl.col("item").cast(pl.String)
    earlier = history.select(user, item="article_id_fixed", time="impression_time_fixed")
    earlier = earlier.explode("item", "time", empty_as_null=False).with_columns(clicked=True)
    is_marked = _CLICKED in rows.columns  # the test set has no clicks
    shown = rows.select(
        user,
        item=_SHOWN,
        time="impression_time",
        impression=pl.col("impression_id").cast(pl.String),
        clicked=_CLICKED if is_marked else None,
    ).explode("item", empty_as_null=False)
    shown = shown.with_columns(
        clicked=pl.col("item").is_in(pl.col("clicked")) if is_marked else False
    )
    events = pl.concat([earlier, shown], how="diagonal_relaxed")
    if events["user"].has_nulls() or events["time"].has_nulls():
        raise InputError(f"Some rows in {folder} have no user or no time. Fetch it again.")
    items = articles.select(
        item=pl.col("article_id").cast(pl.String),
        title="title",
        category=pl.concat_list("category_str").list.drop_nulls(),
    )
    # A user's attributes are blank in the impressions for which they had not signed in.
    known = [pl.col(name).drop_nulls().last() for name in _ATTRIBUTES if name in rows.columns]
    users = rows.sort("impression_time", "impression_id").group_by(user).agg(known)
    events = events.with_columns(item, pl.col("time").dt.epoch("us") / 1e6)
    return Parts(events, items, users.cast(pl.String), dated=True)


def _read(path: Path, required: Sequence[str]) -> pl.DataFrame:
    if not path.is_file():
        raise InputError(
            f"There is no file {path}. Unpack the whole bundle, and give its train folder."
        )
    return read_table(path, required=required)
