"""How a policy is shown."""

from evenhand.repairing.policy import Policy
from evenhand.reporting.glossary import SAMPLING_METHOD, THRESHOLD_METHOD, rate_terms
from evenhand.reporting.view import View
from evenhand.reporting.views.policy import charts, page, summary

VIEW = View[Policy](
    summary=summary.summary,
    charts=charts.charts,
    page=page.page,
    title="Repair of a decision rule",
    method=lambda _: (THRESHOLD_METHOD, SAMPLING_METHOD),
    terms=lambda policy: rate_terms(policy.rates["metric"].to_list()),
)
