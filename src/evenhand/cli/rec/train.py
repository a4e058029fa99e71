"""`evenhand rec demo` and `train`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from evenhand import rec
from evenhand.cli.output import OutputFlags
from evenhand.cli.rec.options import LogFlags
from evenhand.messages import printable
from evenhand.rec.output import model_files


def demo(*, html: Path = Path("evenhand-rec-demo.html"), data: Path | None = None) -> None:
    """Compare the three recipes on a simulated news log, offline.

    Args:
        html: Write the report here.
        data: Also write the simulated log in this new folder, to try the other commands on.
    """
    from evenhand.demos.news import walk_through

    output = OutputFlags(html=html)
    output.check([])
    output.emit(walk_through(data=data))
    print("\n" + printable(f"The report is in {html}."))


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
    reading: LogFlags = LogFlags(),
    output: OutputFlags = OutputFlags(),
) -> None:
    """Train a recommender, and report its accuracy and its leakage.

    If it is interrupted, the same command resumes it.

    Args:
        data: A folder: MIND, MovieLens, or the tables interactions, items and users.
        out: The folder to save the model in.
        attribute: The column of the users table to keep out of the lists.
        recipe: Unless given, robust; or plain, when there is no attribute.
        strength: More gives up more accuracy for less leakage.
        seed: Fixes every random choice.
        withhold: The share of users whose attribute training never sees, and on whom leakage is
            measured.
        test_from: Hold out everything from this time on, in place of the usual split.
        epochs: The most passes over the clicks; it stops sooner if validation stops improving.
        history: How many of a user's latest clicks are read.
        width: The length of the vectors.
        ids: Learn a vector for each item's id. By default, yes unless items are short-lived.
        word_vectors: Pretrained word vectors: a GloVe or fastText text file, or a table of word and
            vector.
        start: A plain model of the same log, from which the robust recipe carries on.
        device: cpu, cuda or cuda:N.
    """
    models = [file for folder in filter(None, [out, start]) for file in model_files(folder)]
    output.check(reading.inputs(data, word_vectors, *models))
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
    output.emit(model.report)
