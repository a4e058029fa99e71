"""The walk-through on a simulated news log: three recipes, and what each leaks and costs."""

from functools import partial

import polars as pl

from evenhand import rec
from evenhand.demos.news_log import LEANINGS, USERS, simulated_news
from evenhand.io.paths import PathLike
from evenhand.provenance import Origin
from evenhand.rec.results import NewsDemo

ATTRIBUTE = "gender"
EPOCHS = 6
LEANING = 0.4  # so that a reader's first topic goes with a gender, and fills a plain top 10


def walk_through(*, users: int = USERS, seed: int = 0, data: PathLike | None = None) -> NewsDemo:
    """Train each recipe on a simulated log, which is also written to the folder `data`."""
    train = partial(
        rec.train, brief=True
    )  # a missing extra should stop the demo before it writes anything
    news = simulated_news(users, seed, LEANING)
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
    clicks = news.interactions.filter("clicked").join(readers, on="user").sort("time", "item")
    histories = {user: clicks.filter(user=user)["item"] for user in readers["user"]}
    topics = clicks.join(news.items, on="item").group_by("user", ATTRIBUTE, "category")
    interests = topics.len("clicks")
    ranked = pl.concat(
        models[name]
        .serve(log)
        .recommend(histories, len(log.items))
        .with_columns(recipe=pl.lit(name))
        for name in ("plain", "robust")
    )
    # A top 10 is mostly one topic. Each topic's best story shows how all of them are ordered.
    lists = (
        ranked.join(news.items, on="item")
        .sort("user", "recipe", "rank")
        .unique(["user", "recipe", "category"], keep="first", maintain_order=True)
    )
    return NewsDemo(
        origin=Origin("rec demo" if (users, seed) == (USERS, 0) else ""),
        users=users,
        reports={recipe: model.report for recipe, model in models.items()},
        interests=interests.sort("user", "clicks", "category", descending=[False, True, False]),
        lists=lists.select("user", "recipe", "rank", "title", "category"),
        leanings=LEANINGS,
    )
