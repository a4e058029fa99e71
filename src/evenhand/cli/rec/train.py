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
    attribute: list[str] | None = None,
    recipe: Literal["robust", "published", "plain"] | None = None,
    strength: float | None = None,
    seed: int = 0,
    withhold: float | None = None,
    test_from: str | None = None,
    final: bool = False,
    epochs: int = 10,
    history: int | None = None,
    width: int | None = None,
    ids: Annotated[bool | None, Parameter(negative="--no-ids")] = None,
    word_vectors: Path | None = None,
    start: Path | None = None,
    keep_u_b: bool = False,
    brief: bool = False,
    device: str = "cpu",
    reading: LogFlags = LogFlags(),
    output: OutputFlags = OutputFlags(),
) -> None:
    """Train a recommender, and report its accuracy and its leakage.

    If it is interrupted, the same command resumes it.

    Args:
        data: A folder: MIND, EB-NeRD, MovieLens, or the tables interactions, items and users.
        out: The folder to save the model in.
        attribute: The column of the users table to keep out of the lists. Repeat it for several.
        recipe: Unless given, robust; or plain, when there is no attribute.
        strength: More gives up more accuracy for less leakage. 1 unless given.
        seed: Fixes every random choice.
        withhold: The share of users whose attribute training never sees, and on whom leakage is
            measured. Half unless given.
        test_from: Hold out everything from this time on, in place of the usual split.
        final: After the test, go on to learn every click, the held-out ones too.
        epochs: The most passes over the clicks; it stops sooner if validation stops improving.
        history: How many of a user's latest clicks are read. 50 unless given.
        width: The length of the vectors. 64 unless given.
        ids: Learn a vector for each item's id. By default, yes unless items are short-lived.
        word_vectors: Pretrained word vectors: a GloVe or fastText text file, or a table of word and
            vector.
        start: A model to carry on from, on this log or on one with newer clicks. Its recipe,
            strength, attributes and size are kept unless others are given.
        keep_u_b: Also save the encoder of u_b, which is built to reveal the attribute.
        brief: Attack only the top 10 and the vectors, in a third of the time.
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
        final=final,
        epochs=epochs,
        history=history,
        width=width,
        ids=ids,
        word_vectors=word_vectors,
        start=start,
        out=out,
        keep_u_b=keep_u_b,
        brief=brief,
        device=device,
    )
    output.emit(model.report)
