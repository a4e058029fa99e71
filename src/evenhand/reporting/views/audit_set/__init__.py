"""How several audits are shown."""

from evenhand.auditing.audit_set import AuditSet
from evenhand.reporting.view import View
from evenhand.reporting.views.audit.method import method, terms
from evenhand.reporting.views.audit_set import charts, page, summary

VIEW = View[AuditSet](
    summary=summary.summary,
    full=summary.full,
    charts=charts.charts,
    page=page.page,
    title="Fairness audits, side by side",
    method=lambda audits: method(audits.first),
    terms=lambda audits: terms(audits.first),
    notes=summary.all_notes,
    subject=lambda audits: audits.first,
)
