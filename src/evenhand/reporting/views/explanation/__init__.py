"""How an explanation is shown."""

from collections.abc import Iterator

from evenhand.explaining.result import Explanation
from evenhand.messages import as_message
from evenhand.reporting.glossary import SAMPLING_METHOD, Step
from evenhand.reporting.view import View
from evenhand.reporting.views.explanation.charts import charts
from evenhand.reporting.views.explanation.summary import DOUBTS, summary

_MODELS = {
    "linear": (
        "The adjusted gap is the group's coefficient in a linear regression on the groups and "
        "the controls, with robust errors."
    ),
    "logit": (
        "The adjusted gap is the average marginal effect in a logistic regression on the groups "
        "and the controls: the change in everyone's chance, were they in the group and not in "
        "the reference. Errors are robust."
    ),
    "boosting": (
        "The adjusted gap is what the group's people get, less what people of the reference "
        "group with the same controls get. It is a cross-fitted, doubly robust estimate with "
        "boosted trees, over those who have such counterparts."
    ),
}
_DRIVERS = (
    "A control's part is its linear coefficient times its own gap between the groups (Gelbach "
    "2016), which does not depend on the order of the controls. Each interval is for one figure, "
    "with no allowance for the number of groups or parts."
)
_LOG_POINTS = ("Log points", "100 times a gap in logarithms. Small gaps are nearly percentages.")
_TERMS = [
    ("Raw gap", "The group's mean less the reference's."),
    ("Adjusted gap", "The same, between people whose controls are alike."),
    (
        "Proxy AUC",
        "How often a control tells a member of the group from one of the reference, on rows it "
        "was not fitted on: 0.5 is chance, 1 is always.",
    ),
    ("Overlap", "The share of the group that has people like it in the reference."),
]


def _next_steps(why: Explanation) -> Iterator[Step]:
    if (why.gaps["p_value"] < 1 - why.confidence).any():
        yield (
            "Review cases where a gap is left.",
            "Compare like people who were treated differently, and look for a lawful reason that "
            "the controls lack.",
        )
    if why.controls:
        yield (
            "Justify each control that drives the gap.",
            "It explains the gap only if it is a fair reason in itself, and was itself assigned "
            "fairly.",
        )
        if why.model != "boosting":
            yield (
                "Check the model's form.",
                "`model=boosting` lets controls act through curves, and together.",
            )


VIEW = View[Explanation](
    title="A gap explained",
    summary=summary,
    full=lambda why: summary(why, full=True),
    charts=charts,
    method=lambda why: (_MODELS[why.model], _DRIVERS, SAMPLING_METHOD),
    next_steps=_next_steps,
    terms=lambda why: [*_TERMS, _LOG_POINTS] if why.options.get("log") else _TERMS,
    brief_notes=lambda why: [note for note in why.notes if as_message(note).kind not in DOUBTS],
)
