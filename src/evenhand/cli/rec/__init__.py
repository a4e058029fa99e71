"""`evenhand rec`: train, serve and audit a recommender."""

from collections.abc import Callable

from cyclopts import App

from evenhand.cli.rec import check, erase, serve, train

command = App(
    name="rec",
    help="Train a recommender that keeps an attribute out of its lists, or audit any lists.",
)


_COMMANDS: list[Callable[..., None]] = [
    train.demo,
    train.train,
    serve.recommend,
    serve.embed,
    serve.rank,
    serve.export,
    check.evaluate,
    check.audit,
    erase.erase,
    erase.transform,
]
for position, each in enumerate(_COMMANDS):
    command.command(each, sort_key=position)
