"""`evenhand demo`."""

from pathlib import Path

from evenhand.cli.output import check_outputs, show


def command(*, html: Path = Path("evenhand-demo.html"), scores: Path | None = None) -> None:
    """Audit, explain and repair an income model on the UCI Adult data, offline.

    Args:
        html: Write the audit's report here.
        scores: Also write the test set's scores here, as a table to try the other commands on.
    """
    from evenhand.demos.income import walk_through

    check_outputs([html, scores], [])
    show(walk_through(html, scores))
