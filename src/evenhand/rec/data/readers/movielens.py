"""MovieLens 1M and 100K, as GroupLens publishes them. Every rating counts as a click."""

from pathlib import Path

import polars as pl

from evenhand.rec.data.readers.lines import read_records, refuse_lines
from evenhand.rec.data.readers.parts import Parts

# The order of the flags at the end of each line of u.item.
GENRES_100K = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime"),
    *("Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance"),
    *("Sci-Fi", "Thriller", "War", "Western"),
)


def read_1m(folder: Path) -> Parts:
    movies = read_records(folder / "movies.dat", "::", ["item", "title", "category"])
    items = movies.select("item", "title", pl.col("category").str.split("|"))
    user_fields = ["user", "gender", "age", "occupation", "zip"]
    return _parts(folder / "ratings.dat", "::", items, folder / "users.dat", "::", user_fields)


def read_100k(folder: Path) -> Parts:
    fields = ["item", "title", "released", "video", "url", *GENRES_100K]
    genres = pl.concat_list(pl.when(pl.col(name) == "1").then(pl.lit(name)) for name in GENRES_100K)
    movies = read_records(folder / "u.item", "|", fields)
    items = movies.select("item", "title", category=genres.list.drop_nulls())
    user_fields = ["user", "age", "gender", "occupation", "zip"]
    return _parts(folder / "u.data", "\t", items, folder / "u.user", "|", user_fields)


def _parts(
    ratings: Path,
    separator: str,
    items: pl.DataFrame,
    people: Path,
    people_separator: str,
    user_fields: list[str],
) -> Parts:
    records = read_records(ratings, separator, ["user", "item", "rating", "stamp"])
    records = records.with_columns(time=pl.col("stamp").cast(pl.Int64, strict=False))
    refuse_lines(records.filter(pl.col("time").is_null()), ratings, "stamp", "have no timestamp")
    refuse_lines(records.filter(user=""), ratings, "user", "have no user")
    events = records.select("user", "item", pl.col("time").cast(pl.Float64))
    if not people.exists():
        return Parts(events, items, dated=True)
    listed = read_records(people, people_separator, user_fields).select(user_fields)
    users = listed.join(events, on="user", how="semi")
    idle = listed.height - users.height
    notes = (
        (f"{idle:,} users in {people.name} have no ratings, and were left out.",) if idle else ()
    )
    return Parts(events, items, users, dated=True, notes=notes)
