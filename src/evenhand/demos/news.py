"""The walk-through on a simulated news log: three recipes, and what each leaks and costs."""

import polars as pl

from evenhand import rec
from evenhand.data.origin import Origin
from evenhand.data.storage import PathLike
from evenhand.demos.news_log import USERS, simulated_news
from evenhand.rec.results import NewsDemo

ATTRIBUTE = "gender"
EPOCHS = 6
SHOWN = 8


def walk_through(*, users: int = USERS, seed: int = 0, data: PathLike | None = None) -> NewsDemo:
    """Train each recipe on a simulated log, which is also written to the folder `data`."""
    train = rec.train  # a missing extra should stop the demo before it writes anything
    news = simulated_news(users, seed)
    if data is not None:
        news.write(data)
    log = news.log()
    plain = train(log, attribute=ATTRIBUTE, recipe="plain", seed=seed, epochs=EPOCHS)
    models = {
        "plain": plain,
        "published": train(log, attribute=ATTRIBUTE, recipe="published", seed=seed, epochs=EPOCHS),
        "robust": train(log, attribute=ATTRIBUTE, seed=seed, start=plain),
    }

    # The first withheld woman and man who go against the type: nobody is picked for their lists.
    readers = (
        news.users.filter("against_type", pl.col("user").is_in(plain.withheld))
        .unique(ATTRIBUTE, keep="first", maintain_order=True)
        .select("user", ATTRIBUTE)
    )
    clicks = (
        news.interactions.filter("clicked").join(readers, on="user").join(news.items, on="item")
    )
    interests = clicks.group_by("user", ATTRIBUTE, "category").len("clicks")
    lists = pl.concat(
        models[recipe].recommend(log, SHOWN).with_columns(recipe=pl.lit(recipe))
        for recipe in ("plain", "robust")
    )
    lists = lists.join(readers, on="user").join(news.items, on="item")
    return NewsDemo(
        origin=Origin("rec demo" if (users, seed) == (USERS, 0) else ""),
        users=users,
        reports={recipe: model.report for recipe, model in models.items()},
        interests=interests.sort("user", "clicks", "category", descending=[False, True, False]),
        lists=lists.select("user", "recipe", "rank", "title", "category").sort(
            "user", "recipe", "rank"
        ),
    )
