"""`evenhand rec erase` and `transform`."""

from pathlib import Path

from evenhand import rec
from evenhand.cli.output import OutputFlags, check_outputs
from evenhand.cli.rec.options import LogFlags
from evenhand.cli.rec.serve import write_rows
from evenhand.io.writing.tables import check_table_name
from evenhand.rec.data.readers.roles import Columns


def erase(
    users: Path,
    items: Path,
    data: Path,
    /,
    *,
    attribute: list[str],
    out: Path,
    strength: float = 1.0,
    withhold: float = 0.5,
    clicks: Path | None = None,
    test_from: str | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    reading: LogFlags = LogFlags(),
    output: OutputFlags = OutputFlags(),
) -> None:
    """Keep an attribute out of another recommender's user vectors, and report what that costs.

    Args:
        users: A table of user and vector. With a time column, a user may have many.
        items: A table of item and vector. An item's score is its vector times the user's.
        data: The log's folder, for the histories and the attribute.
        attribute: The column of the users table to keep out. Repeat it for several.
        out: The .safetensors file to save the eraser in.
        strength: More gives up more accuracy for less leakage.
        withhold: The share of users whose attribute the fit never sees, and on whom it is judged.
        clicks: A table of user and item: later clicks, to judge accuracy by.
        test_from: Without --clicks, judge accuracy by the log's clicks from this time on.
        confidence: The level of the intervals.
        seed: Fixes every random choice.
    """
    fit = rec.erase  # a missing extra is said first
    from evenhand.rec.eraser import check_eraser_file

    inputs = reading.inputs(data, users, items, clicks)
    check_eraser_file(out, inputs)
    output.check([*inputs, out])
    eraser = fit(
        users,
        items,
        reading.log(data),
        attribute=attribute,
        strength=strength,
        withhold=withhold,
        clicks=clicks,
        test_from=test_from,
        columns=reading.columns,
        skip_unknown_items=reading.skip_unknown_items,
        confidence=confidence,
        seed=seed,
    )
    eraser.save(out)
    output.emit(eraser.report)


def transform(
    eraser: Path, users: Path, /, *, out: Path, user: str = "user", time: str = "time"
) -> None:
    """Apply a saved eraser to user vectors. This needs no log and no attribute.

    Args:
        eraser: The file that erase saved.
        users: A table of user and vector.
        out: The file to write. In CSV, the vector is one column for each number.
        user: The column of user ids.
        time: The column of times, if there is one.
    """
    check_outputs([out], [eraser, users])
    check_table_name(out)
    erased = rec.load_eraser(eraser).transform(users, columns=Columns(user=user, time=time))
    write_rows(iter([erased]), out)
