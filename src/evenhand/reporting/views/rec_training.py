"""How the end of training is shown."""

from collections.abc import Iterator

from evenhand.messages import quantity, spoken
from evenhand.rec.results import BASELINE, TrainingReport
from evenhand.reporting.blocks import Block, Paragraph
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.glossary import (
    ATTACK_METHOD,
    RANKING_METHOD,
    RECOMMENDER_TERMS,
    WEIGH_LEAKAGE,
)
from evenhand.reporting.view import View
from evenhand.reporting.views import rec_audit, rec_evaluation


def summary(report: TrainingReport) -> Iterator[Block]:
    yield Paragraph(rec_evaluation.answer(report.evaluation))
    for audit in report.audits:
        withheld = f"Leakage is measured on users whose {audit.attribute} training never saw."
        yield Paragraph(f"{withheld} {rec_audit.answer(audit)}")
        yield from rec_audit.findings(audit)
    if report.evaluation.attribute is None:
        yield Paragraph(
            "No `attribute` was named, so none was kept out, and leakage is unmeasured."
        )
    stages = report.epochs.group_by("stage", maintain_order=True).len()
    passes = spoken(f"{quantity(count, 'epoch')} of {stage}" for stage, count in stages.iter_rows())
    strength = "" if report.recipe == "plain" else f", at strength {report.strength:g}"
    said = f"Training took {passes}{strength}."
    if report.final:
        said += " The final fitting learnt every click; accuracy was measured before it."
    if any(BASELINE in audit.reach["source"] for audit in report.audits):
        said += " The baseline is the plain model from which refining began."
    yield Paragraph(said)
    yield from rec_evaluation.sections(report.evaluation)
    for audit in report.audits:
        yield from rec_audit.sections(audit)


def charts(report: TrainingReport) -> Iterator[Chart]:
    yield from rec_evaluation.VIEW.charts(report.evaluation)
    if report.audit:
        yield from rec_audit.leakage_charts(report.audit)
    for name, audit in report.other_audits.items():
        yield from rec_audit.leakage_charts(audit, f" of {name}")


def notes(report: TrainingReport) -> list[str]:
    return [
        *report.notes,
        *report.evaluation.notes,
        *(note for audit in report.audits for note in audit.notes),
    ]


VIEW = View[TrainingReport](
    title="Training of a recommender",
    summary=summary,
    charts=charts,
    method=lambda _: (RANKING_METHOD, ATTACK_METHOD),
    next_steps=lambda report: [WEIGH_LEAKAGE] if report.audit else [],
    terms=lambda _: RECOMMENDER_TERMS,
    notes=notes,
)
