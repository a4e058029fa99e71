"""A design's rows, in the form that suits where they are."""

from collections.abc import Mapping

import narwhals as nw

from evenhand.counting.observations import Observations
from evenhand.io.sources import Source
from evenhand.regression.design import Design
from evenhand.regression.engine_rows import EngineRows
from evenhand.regression.rows import HeldRows, Rows, StreamedRows, columns_of


def open_rows(observed: Observations, design: Design, others: Mapping[str, nw.Expr]) -> Rows:
    (numbers, codes), cluster = columns_of(design), observed.roles.cluster
    columns = dict(zip([*numbers, *codes], [*design.numbers, *design.codes], strict=True))
    columns |= {"people": observed.people, "weight": observed.weight, **others}
    columns |= {"cluster": nw.col(cluster)} if cluster else {}
    source, frame = observed.source, observed.frame.select(**columns)
    if observed.is_held:
        table = source.collect(frame)
        return HeldRows(Source(table), Source(table).frame, design, table)
    return (StreamedRows if observed.is_local else EngineRows)(source, frame, design)
