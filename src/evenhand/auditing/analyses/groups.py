"""Who is in each group, and which groups are compared."""

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.scope import Scope
from evenhand.results import Tables


@analysis("groups")
def group_sizes(scope: Scope) -> Tables:
    attribute = scope.attribute
    parts = [list(group.parts) for group in attribute.groups]
    rows = scope.rows(
        group=attribute.names,
        parts=parts,
        people=attribute.people,
        status=attribute.statuses,
        withheld=attribute.few,
    )
    return {"groups": rows}
