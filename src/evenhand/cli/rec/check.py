"""`evenhand rec evaluate` and `audit`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand import rec
from evenhand.cli.output import OutputFlags
from evenhand.cli.rec.options import LogFlags
from evenhand.rec.output import model_files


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
    reading: LogFlags = LogFlags(),
    output: OutputFlags = OutputFlags(),
) -> None:
    """Measure how well a model ranks held-out clicks, by group, beside popularity.

    Args:
        model: The folder that train saved.
        data: The log's folder.
        attribute: Give figures for each group of this column. Unless given, the model's own.
        k: The depth of nDCG and recall in the whole catalogue.
        test_from: Test on everything from this time on, in place of what training held out.
        confidence: The level of the intervals.
        device: cpu, cuda or cuda:N.
    """
    output.check(reading.inputs(data, *model_files(model)))
    loaded, log = rec.load(model, device), reading.log(data)
    result = rec.evaluate(
        loaded, log, attribute=attribute, k=k, test_from=test_from, confidence=confidence
    )
    output.emit(result)


def audit(
    lists: Path,
    data: Path,
    /,
    *,
    attribute: str,
    users: Path | None = None,
    vectors: Path | None = None,
    unfiltered: Path | None = None,
    baseline: Path | None = None,
    clicks: Path | None = None,
    test_from: str | None = None,
    k: Annotated[int, Parameter(name=["--k", "-k"])] = 10,
    confidence: float = 0.95,
    seed: int = 0,
    reading: LogFlags = LogFlags(),
    output: OutputFlags = OutputFlags(),
) -> None:
    """Measure what any recommender's lists reveal of an attribute. This needs no torch.

    Args:
        lists: A table of user, item and rank (or score). With a time column, a user may have many
            lists, and the attackers are stronger.
        data: The log's folder, for the titles, the histories and the attribute.
        attribute: The column of the users table that attackers try to recover.
        users: A table of the users to audit: those whose attribute training never saw. For a model
            trained here, that is MODEL/withheld_users.csv. It may also supply the attribute.
        vectors: A table of user, vector and perhaps time, to attack as well.
        unfiltered: The lists before seen items were removed, to attack as well.
        baseline: Another recommender's lists, to set what each group is shown beside.
        clicks: A table of user and item: later clicks, to judge ranking quality by.
        test_from: Without --clicks, judge ranking quality by the log's clicks from this time on.
        k: The depth that is reported on. Longer lists are also attacked to a depth of 100.
        confidence: The level of the intervals.
        seed: Fixes the folds and the shuffle.
    """
    output.check(reading.inputs(data, lists, users, vectors, unfiltered, baseline, clicks))
    result = rec.audit(
        lists,
        reading.log(data),
        attribute=attribute,
        users=users,
        vectors=vectors,
        unfiltered=unfiltered,
        baseline=baseline,
        clicks=clicks,
        test_from=test_from,
        k=k,
        columns=reading.columns,
        skip_unknown_items=reading.skip_unknown_items,
        confidence=confidence,
        seed=seed,
    )
    output.emit(result)
