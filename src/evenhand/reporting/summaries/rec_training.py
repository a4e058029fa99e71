"""What is said when training ends."""

from collections.abc import Iterator

from evenhand.rec.results import TrainingReport
from evenhand.reporting.blocks import Block, Paragraph
from evenhand.reporting.summaries import rec_audit, rec_evaluation
from evenhand.reporting.wording import notes_section, spoken


def summarise(report: TrainingReport) -> Iterator[Block]:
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
    passes = spoken(f"{count} epoch(s) of {stage}" for stage, count in stages.iter_rows())
    strength = "" if report.recipe == "plain" else f", at strength {report.strength:g}"
    yield Paragraph(f"Training took {passes}{strength}.")
    yield from rec_evaluation.sections(report.evaluation)
    if report.audit:
        yield from rec_audit.sections(report.audit)
    notes = [*report.notes, *report.evaluation.notes, *(report.audit.notes if report.audit else ())]
    yield from notes_section(notes, report.origin)
