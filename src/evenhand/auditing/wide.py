"""An audit's figures as one wide table."""

from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from evenhand.auditing.result import Audit


def wide_table(audit: Audit, attribute: str) -> pl.DataFrame:
    groups = audit.groups.filter(attribute=attribute).select("group", "people")
    everyone = "(overall)" if "overall" in groups["group"] else "overall"
    tables = [
        audit.rates,
        audit.auc.with_columns(metric=pl.lit("auc")),
        audit.calibration_fit,
        audit.errors,
    ]
    long = pl.concat(
        each.select("group", "metric", "value")
        for each in (
            *(table.filter(attribute=attribute) for table in tables),
            audit.overall.with_columns(group=pl.lit(everyone)),
        )
    )
    rows = pl.concat([groups, pl.DataFrame({"group": [everyone], "people": [float(audit.rows)]})])
    if long.is_empty():
        return rows
    wide = long.pivot("metric", index="group", values="value")
    return rows.join(wide, on="group", how="left", maintain_order="left")
