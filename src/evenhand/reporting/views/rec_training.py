"""How the end of training is shown."""

from collections.abc import Iterator

from evenhand.messages import quantity, spoken
from evenhand.rec.results import TrainingReport
from evenhand.reporting.blocks import Block, Paragraph
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.glossary import ATTACK_METHOD, RANKING_METHOD, RECOMMENDER_TERMS
from evenhand.reporting.view import View
from evenhand.reporting.views import rec_audit, rec_evaluation


def summary(report: TrainingReport) -> Iterator[Block]:
    yield Paragraph(rec_evaluation.answer(report.evaluation))
    if report.audit:
        withheld = (
            f"Leakage is measured on users whose {report.audit.attribute} training never saw."
        )
        yield Paragraph(f"{withheld} {rec_audit.answer(report.audit)}")
    elif report.evaluation.attribute is None:
        yield Paragraph(
            "No `attribute` was named, so none was kept out, and leakage is unmeasured."
        )
    stages = report.epochs.group_by("stage", maintain_order=True).len()
    passes = spoken(f"{quantity(count, 'epoch')} of {stage}" for stage, count in stages.iter_rows())
    strength = "" if report.recipe == "plain" else f", at strength {report.strength:g}"
    yield Paragraph(f"Training took {passes}{strength}.")
    yield from rec_evaluation.sections(report.evaluation)
    if report.audit:
        yield from rec_audit.sections(report.audit)


def charts(report: TrainingReport) -> Iterator[Chart]:
    yield from rec_evaluation.VIEW.charts(report.evaluation)
    if report.audit:
        yield from rec_audit.leakage_charts(report.audit)


def notes(report: TrainingReport) -> list[str]:
    return [*report.notes, *report.evaluation.notes, *(report.audit.notes if report.audit else ())]


_WEIGH = ("Weigh leakage against quality.", "More `strength` gives less of both.")
VIEW = View[TrainingReport](
    title="Training of a recommender",
    summary=summary,
    charts=charts,
    method=lambda _: (RANKING_METHOD, ATTACK_METHOD),
    next_steps=lambda report: [_WEIGH] if report.audit else [],
    terms=lambda _: RECOMMENDER_TERMS,
    notes=notes,
)
