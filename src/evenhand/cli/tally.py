"""`evenhand tally`."""

from pathlib import Path

from evenhand.balance import balance_in_words
from evenhand.cli.options import ColumnFlags, DivisionFlags
from evenhand.cli.output import check_outputs, show
from evenhand.errors import InputError
from evenhand.io.pipes import with_pipes_spooled
from evenhand.messages import quantity
from evenhand.reporting.blocks import Paragraph


def command(
    files: list[Path],
    /,
    *,
    out: Path,
    columns: ColumnFlags = ColumnFlags(),
    divisions: DivisionFlags = DivisionFlags(),
) -> None:
    """Count a batch once, to audit or repair later. Given saved tallies, add them.

    Args:
        files: Tables, folders or globs of them; or saved tallies.
        out: Save the tally here, as a .json file. Other commands read it in place of the rows.
    """
    from evenhand.counting.tally import is_counted, tally

    check_outputs([out], files)
    options = columns.options() | divisions.options()
    files = with_pipes_spooled(files)
    counted = tally(files, **options)
    if (
        is_counted(files)
        and out.is_file()
        and is_counted(out)
        and not set(tally(out).batches) <= set(counted.batches)
    ):
        raise InputError(
            f"{out} holds a batch that is not in this sum, and would be lost. Choose another "
            "name, or remove it first."
        )
    counted.save(out)
    said = (
        f"Counted {quantity(counted.people, 'person', 'people')} into "
        f"{quantity(len(counted.cells), 'cell')}."
    )
    balance = [balance_in_words(counted.balance)] if counted.balance else []
    show([Paragraph(" ".join([said, *balance, *counted.origin.notes]))])
