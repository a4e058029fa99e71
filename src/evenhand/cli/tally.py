"""`evenhand tally`."""

from pathlib import Path

from evenhand.cli.options import ColumnFlags, DivisionFlags
from evenhand.cli.output import check_outputs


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
    from evenhand.counting.tally import tally

    check_outputs([out], files)
    options = columns.options() | divisions.options()
    counted = tally(files, **options)
    counted.save(out)
    print(f"Counted {counted.people:,.0f} people into {len(counted.cells):,} cells.")
