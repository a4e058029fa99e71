"""`evenhand export`: a saved policy or calibrator, as SQL."""

from pathlib import Path

from evenhand.cli.apply import opened
from evenhand.cli.output import check_outputs
from evenhand.io.destinations import check_is_not_a_table, write_text


def command(
    policy: Path,
    /,
    *,
    table: str,
    dialect: str = "duckdb",
    id: str | None = None,
    prefix: str = "",
    out: Path | None = None,
) -> None:
    """Write a policy or a calibrator as one SQL query.

    The query adds the same columns as apply, with the same values.

    Args:
        policy: A file saved by repair, calibrate or alternatives.
        table: The table or view to read, as name or schema.name.
        dialect: duckdb, postgres or spark.
        id: The column that tells people apart. Needed when a policy leaves decisions to chance.
        prefix: Goes before the names of the added columns, for a table that already has them.
        out: The file to write. Without it, the query is printed.
    """
    check_outputs([out], [policy])
    if out:
        check_is_not_a_table(out, "SQL")
    saved, options = opened(policy, id)
    query = saved.to_sql(table, **options, dialect=dialect, prefix=prefix)
    if out is None:
        print(query, end="")
    else:
        write_text(out, query)
