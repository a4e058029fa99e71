"""An audit's page: the findings, then the evidence for each attribute."""

from collections.abc import Iterator
from itertools import islice

from evenhand.auditing.result import Audit
from evenhand.auditing.sentences import metric_words
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.criteria import CRITERIA
from evenhand.formatting import capitalised
from evenhand.messages import quantity
from evenhand.reporting.blocks import (
    MOST_CHARTS,
    MOST_ROWS,
    Answer,
    Card,
    Heading,
    Key,
    Part,
    Subheading,
    advised,
    figures,
)
from evenhand.reporting.views.audit import findings
from evenhand.reporting.views.audit.charts import AttributeCharts
from evenhand.reporting.views.audit.next_steps import after_audit
from evenhand.reporting.views.audit.sections import evidence
from evenhand.results import Row

_CROSSED_CHARTS = 2
_OTHER_NAMES = {
    "score_sufficiency": ("Sufficiency", "the score means the same in every group"),
    "calibration": ("Calibration", "the score is the chance of the outcome"),
}


def page(audit: Audit) -> Iterator[Part]:
    for attribute in audit.attributes:
        cards = [card(audit, row) for row in findings.leading(audit, attribute, in_full=True)]
        yield Answer(
            findings.outcomes(audit, attribute), cards, findings.left_out(audit, attribute)
        )
    yield Key(f"{findings.decision_key(audit)} {findings.standard(audit)}".strip())
    yield from advised(after_audit([audit], audit.verdicts))
    single = sum(len(columns) == 1 for columns in audit.attributes.values())
    for attribute in audit.attributes:
        most = max((MOST_CHARTS - _CROSSED_CHARTS) // single, _CROSSED_CHARTS)
        yield from _evidence(audit, attribute, most)


def card(audit: Audit, finding: Row) -> Card:
    criterion = finding["criterion"]
    if finding["limit"] == "unknown_group":
        name, meaning = "Unknown group", "people whose group is not recorded"
    elif finding["within"]:
        name, meaning = f"Within {Vocabulary(audit.options).strata}", "like is compared with like"
    elif criterion in CRITERIA:
        name, meaning = capitalised(CRITERIA[criterion].words), CRITERIA[criterion].meaning
    else:
        name, meaning = _OTHER_NAMES.get(criterion) or (
            capitalised(metric_words(finding["metric"])),
            "",
        )
    return Card(finding["verdict"], name, meaning, finding["said"])


def _evidence(audit: Audit, attribute: str, most_charts: int) -> Iterator[Part]:
    every = AttributeCharts(audit, attribute).every()
    charts = dict(islice(every.items(), most_charts))
    yield Heading(f"By {attribute}")
    for section in evidence(audit, attribute, MOST_ROWS):
        yield from (Subheading(section.title), *section.said)
        yield from (*figures(*map(charts.get, section.charts)), *section.tables)
        yield from [Key(section.key)] if section.key else []
    if undrawn := len(every) - len(charts):
        yield Key(f"For {quantity(undrawn, 'more chart')}, audit {attribute} by itself.")
