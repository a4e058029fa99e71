"""`evenhand rec`: train, serve and audit a recommender."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from cyclopts import App, Parameter

from evenhand import rec
from evenhand.cli.output import JsonPath, check_outputs, emit, warn
from evenhand.data.writing import check_table_name
from evenhand.rec.output import model_files, write_batches
from evenhand.rec.readers.folders import log_files
from evenhand.rec.readers.roles import Columns
from evenhand.reporting.terminal import printable

command = App(
    name="rec",
    help="Train a recommender that keeps an attribute out of its lists, or audit any lists.",
)


@Parameter(name="*", group="Reading the log")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How DATA is read.

    Parameters
    ----------
    item_vectors:
        A table of item and vector: pretrained vectors of the items.
    skip_unknown_items:
        Leave out, and count, entries whose item is not among the items.
    """

    columns: Annotated[Columns, Parameter(name="*")] = field(default_factory=Columns)
    item_vectors: Path | None = None
    skip_unknown_items: bool = False

    def log(self, data: Path) -> "rec.ClickLog":
        return rec.read_log(data, **vars(self))

    def inputs(self, data: Path, *others: Path | None) -> list[Path]:
        return [*log_files(data), *filter(None, [self.item_vectors, *others])]


_USUAL = Reading()


@command.command(sort_key=0)
def demo(*, html: Path = Path("evenhand-rec-demo.html"), data: Path | None = None) -> None:
    """Compare the three recipes on a simulated news log, offline.

    Parameters
    ----------
    html:
        Write the report here.
    data:
        Also write the simulated log in this new folder, to try the other commands on.
    """
    from evenhand.demos.news import walk_through

    check_outputs([html], [])
    emit(walk_through(data=data), html=html)
    print("\n" + printable(f"The report is in {html}."))


@command.command(sort_key=1)
def train(
    data: Path,
    /,
    *,
    out: Path,
    attribute: str | None = None,
    recipe: Literal["robust", "published", "plain"] | None = None,
    strength: float = 1.0,
    seed: int = 0,
    withhold: float = 0.5,
    test_from: str | None = None,
    epochs: int = 10,
    history: int = 50,
    width: int = 64,
    ids: Annotated[bool | None, Parameter(negative="--no-ids")] = None,
    word_vectors: Path | None = None,
    start: Path | None = None,
    device: str = "cpu",
    json: JsonPath = None,
    html: Path | None = None,
    reading: Reading = _USUAL,
) -> None:
    """Train a recommender, and report its accuracy and its leakage.

    If it is interrupted, the same command resumes it.

    Parameters
    ----------
    data:
        A folder: MIND, MovieLens, or the tables interactions, items and users.
    out:
        The folder to save the model in.
    attribute:
        The column of the users table to keep out of the lists.
    recipe:
        Unless given, robust; or plain, when there is no attribute.
    strength:
        More gives up more accuracy for less leakage.
    seed:
        Fixes every random choice.
    withhold:
        The share of users whose attribute training never sees, and on whom leakage is measured.
    test_from:
        Hold out everything from this time on, in place of the usual split.
    epochs:
        The most passes over the clicks; it stops sooner if validation stops improving.
    history:
        How many of a user's latest clicks are read.
    width:
        The length of the vectors.
    ids:
        Learn a vector for each item's id. By default, yes unless items are short-lived.
    word_vectors:
        Pretrained word vectors: a GloVe or fastText text file, or a table of word and vector.
    start:
        A plain model of the same log, from which the robust recipe carries on.
    device:
        cpu, cuda or cuda:N.
    json:
        Write the report as JSON here; - prints it.
    html:
        Write the report as a page here.
    """
    models = [file for folder in filter(None, [out, start]) for file in model_files(folder)]
    check_outputs([json, html], reading.inputs(data, word_vectors, *models))
    model = rec.train(
        reading.log(data),
        attribute=attribute,
        recipe=recipe,
        strength=strength,
        seed=seed,
        withhold=withhold,
        test_from=test_from,
        epochs=epochs,
        history=history,
        width=width,
        ids=ids,
        word_vectors=word_vectors,
        start=start,
        out=out,
        device=device,
    )
    emit(model.report, json=json, html=html)


@command.command(sort_key=2)
def recommend(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    k: Annotated[int, Parameter(name=["--k", "-k"])] = 10,
    keep_seen: bool = False,
    before_test: bool = False,
    device: str = "cpu",
    reading: Reading = _USUAL,
) -> None:
    """Write every user's top items: user, rank, item, score.

    Parameters
    ----------
    model:
        The folder that train saved.
    data:
        The log's folder. Its users and items may be new, and it needs no attribute.
    out:
        The file to write. Its suffix chooses the format.
    k:
        The length of each list.
    keep_seen:
        Let a list include what the user has already clicked.
    before_test:
        Do not read the held-out clicks, so that audit can judge the lists by them.
    device:
        cpu, cuda or cuda:N.
    """
    loaded, log = _opened(model, data, out, device, reading)
    _write(loaded.list_batches(log, k, keep_seen=keep_seen, before_test=before_test), out)


@command.command(sort_key=3)
def embed(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    before_test: bool = False,
    device: str = "cpu",
    reading: Reading = _USUAL,
) -> None:
    """Write every user's served vector: user, vector.

    Parameters
    ----------
    model:
        The folder that train saved.
    data:
        The log's folder.
    out:
        The file to write. In CSV, the vector is one column for each number.
    before_test:
        Do not read the held-out clicks.
    device:
        cpu, cuda or cuda:N.
    """
    loaded, log = _opened(model, data, out, device, reading)
    _write(loaded.vector_batches(log, before_test=before_test), out)


@command.command(sort_key=4)
def rank(
    model: Path, data: Path, /, *, out: Path, device: str = "cpu", reading: Reading = _USUAL
) -> None:
    """Order the items of each impression, with or without click marks.

    Parameters
    ----------
    model:
        The folder that train saved.
    data:
        The folder of a log with impressions.
    out:
        The file to write: impression, user, rank, item, score.
    device:
        cpu, cuda or cuda:N.
    """
    loaded, log = _opened(model, data, out, device, reading)
    _write(loaded.serve(log).impression_batches(), out)


@command.command(sort_key=5)
def evaluate(
    model: Path,
    data: Path,
    /,
    *,
    attribute: str | None = None,
    k: Annotated[int, Parameter(name=["--k", "-k"])] = 10,
    test_from: str | None = None,
    confidence: float = 0.95,
    device: str = "cpu",
    json: JsonPath = None,
    html: Path | None = None,
    reading: Reading = _USUAL,
) -> None:
    """Measure how well a model ranks held-out clicks, by group, beside popularity.

    Parameters
    ----------
    model:
        The folder that train saved.
    data:
        The log's folder.
    attribute:
        Give figures for each group of this column. Unless given, the model's own.
    k:
        The depth of nDCG and recall in the whole catalogue.
    test_from:
        Test on everything from this time on, in place of what training held out.
    confidence:
        The level of the intervals.
    device:
        cpu, cuda or cuda:N.
    json:
        Write the result as JSON here; - prints it.
    html:
        Write the result as a page here.
    """
    check_outputs([json, html], reading.inputs(data, *model_files(model)))
    loaded, log = rec.load(model, device), reading.log(data)
    result = rec.evaluate(
        loaded, log, attribute=attribute, k=k, test_from=test_from, confidence=confidence
    )
    emit(result, json=json, html=html)


@command.command(sort_key=6)
def audit(
    lists: Path,
    data: Path,
    /,
    *,
    attribute: str,
    users: Path | None = None,
    vectors: Path | None = None,
    unfiltered: Path | None = None,
    clicks: Path | None = None,
    test_from: str | None = None,
    k: Annotated[int, Parameter(name=["--k", "-k"])] = 10,
    confidence: float = 0.95,
    seed: int = 0,
    json: JsonPath = None,
    html: Path | None = None,
    reading: Reading = _USUAL,
) -> None:
    """Measure what any recommender's lists reveal of an attribute. This needs no torch.

    Parameters
    ----------
    lists:
        A table of user, item and rank (or score).
    data:
        The log's folder, for the titles, the histories and the attribute.
    attribute:
        The column of the users table that attackers try to recover.
    users:
        A table of the users to audit: those whose attribute training never saw. For a model
        trained here, that is MODEL/withheld_users.csv. It may also supply the attribute.
    vectors:
        A table of user and vector, to attack as well.
    unfiltered:
        The lists before seen items were removed, to attack as well.
    clicks:
        A table of user and item: later clicks, to judge ranking quality by.
    test_from:
        Without --clicks, judge ranking quality by the log's clicks from this time on.
    k:
        How much of each list to read.
    confidence:
        The level of the intervals.
    seed:
        Fixes the folds and the shuffle.
    json:
        Write the result as JSON here; - prints it.
    html:
        Write the result as a page here.
    """
    check_outputs([json, html], reading.inputs(data, lists, users, vectors, unfiltered, clicks))
    result = rec.audit(
        lists,
        reading.log(data),
        attribute=attribute,
        users=users,
        vectors=vectors,
        unfiltered=unfiltered,
        clicks=clicks,
        test_from=test_from,
        k=k,
        columns=reading.columns,
        skip_unknown_items=reading.skip_unknown_items,
        confidence=confidence,
        seed=seed,
    )
    emit(result, json=json, html=html)


def _opened(
    model: Path, data: Path, out: Path, device: str, reading: Reading
) -> "tuple[rec.Recommender, rec.ClickLog]":
    check_outputs([out], reading.inputs(data, *model_files(model)))
    check_table_name(out)
    loaded, log = rec.load(model, device), reading.log(data)
    for note in log.notes:
        warn(note)
    return loaded, log


def _write(batches: Iterator[pl.DataFrame], out: Path) -> None:
    print(printable(f"Wrote {write_batches(batches, out):,} rows to {out}."))
