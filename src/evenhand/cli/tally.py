"""`evenhand tally`."""

from pathlib import Path

from evenhand.cli.options import Columns, Divisions
from evenhand.cli.output import check_outputs


def command(
    files: list[Path],
    /,
    *,
    out: Path,
    columns: Columns | None = None,
    divisions: Divisions | None = None,
) -> None:
    """Count a batch once, to audit or repair later. Given saved tallies, add them.

    Parameters
    ----------
    files:
        Tables, folders or globs of them; or saved tallies.
    out:
        Save the tally here, as a .json file. Other commands read it in place of the rows.
    """
    from evenhand.data.tally import tally

    check_outputs([out], files)
    options = (columns or Columns()).options() | (divisions or Divisions()).options()
    counted = tally(files, **options)
    counted.save(out)
    print(f"Counted {counted.people:,.0f} people into {len(counted.cells):,} cells.")
