"""`evenhand apply`: a saved policy or calibrator, on a file of new rows."""

from pathlib import Path
from typing import Any

from evenhand.balance import balance_in_words
from evenhand.cli.output import check_outputs
from evenhand.estimators.searching.result import Alternatives
from evenhand.io.documents import load_document
from evenhand.messages import printable, quantity
from evenhand.repairing.calibration.calibrator import Calibrator
from evenhand.repairing.calibration.multicalibrator import Multicalibrator
from evenhand.repairing.classes.policy import ClassPolicy
from evenhand.repairing.numbers.policy import NumberPolicy
from evenhand.repairing.policy import Policy
from evenhand.reporting.render.flags import with_flags


def opened(path: Path, id: str | None) -> tuple[Any, dict[str, str | None]]:
    """A saved policy or calibrator, and the options that only a policy takes."""
    saved = load_document(
        path, Policy, Calibrator, Multicalibrator, Alternatives, ClassPolicy, NumberPolicy
    )
    return saved, {"id": id} if isinstance(saved, Policy | ClassPolicy) else {}


def command(
    policy: Path,
    files: list[Path],
    /,
    *,
    out: Path,
    id: str | None = None,
    prefix: str = "",
    sheet: str | None = None,
    encoding: str | None = None,
) -> None:
    """Add a policy's decisions, or a calibrator's scores, to a table.

    A policy adds the columns probability and decision, or repaired for a number. A calibrator adds
    calibrated, and a model from alternatives adds that and decision. The other columns stay as they
    were.

    Args:
        policy: A file saved by repair, calibrate or alternatives.
        files: The new rows: files, a folder or a quoted pattern.
        out: The file to write. Its suffix chooses the format.
        id: The column that tells people apart. Needed when a policy leaves decisions to chance.
        prefix: Goes before the names of the added columns, for a table that already has them.
        sheet: The sheet of a workbook to read.
        encoding: That of a text file, such as cp1250, unless it is UTF-8, UTF-16 or Windows-1252.
    """
    check_outputs([out], [policy])
    saved, options = opened(policy, id)
    rows = saved.apply(files, **options, out=out, prefix=prefix, sheet=sheet, encoding=encoding)
    said = [f"Wrote {quantity(rows, 'row')} to {out}.", balance_in_words(rows.balance), *rows.notes]
    print("\n".join(printable(with_flags(each)) for each in said))
