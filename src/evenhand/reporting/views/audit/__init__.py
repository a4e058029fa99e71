"""How an audit is shown."""

from evenhand.auditing.result import Audit
from evenhand.reporting.view import View
from evenhand.reporting.views.audit import charts, method, page, summary

VIEW = View[Audit](
    summary=summary.summary,
    full=summary.full,
    brief_notes=summary.brief_notes,
    charts=charts.charts,
    page=page.page,
    title="Fairness audit",
    method=method.method,
    terms=method.terms,
)
