"""How a search for a less discriminatory alternative is shown."""

from collections.abc import Iterator

import polars as pl

from evenhand.auditing.vocabulary import Vocabulary
from evenhand.criteria import CRITERIA
from evenhand.estimators.searching.result import Alternatives
from evenhand.formatting import figure, level, people, percent, signed, span
from evenhand.messages import quantity, spoken
from evenhand.reporting.blocks import MOST_ROWS, Block, Bullets, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot
from evenhand.reporting.charts.scatter import scatter_plot
from evenhand.reporting.glossary import AUC_TERM, AUDIT_AFRESH, SAMPLING_METHOD, Step
from evenhand.reporting.view import View
from evenhand.results import Row

_USE_OF_GROUP = (
    "The group was used in fitting and in choosing, and is never used in deciding: the result is "
    "one model with one cut-off for everyone, and nothing is drawn."
)
_METHOD = (
    "A refit is the same learner on reweighted labels: selecting a person is worth their outcome "
    "less the cut-off, plus a bonus for their group. Every candidate is fitted on the same rows, "
    "and cut to select the same share of the held-out rows. Bounds hold for all the candidates "
    "together, so they allow for the choice. Intervals of changes are for one candidate at a time."
)

_TERMS = [
    ("Baseline", "The learner as it is, with no regard to the groups."),
    ("Refit", "The same learner, fitted again with a bonus for selecting some groups."),
    ("Impact ratio", "The lowest group's rate of the favourable decision, over the highest's."),
    ("Gap", "The highest group's rate less the lowest's, as a share: 0.05 is 5 points."),
    ("Held out", "Rows that no candidate was fitted on, and on which all are judged."),
    AUC_TERM,
]


def _aim(found: Alternatives) -> str:
    is_impact = list(found.criteria) == ["independence"]
    said = [
        f"a gap of at most {gap:g} in {CRITERIA[name].words}"
        for name, gap in found.criteria.items()
        if gap is not None
    ]
    if found.min_ratio:
        of = "" if is_impact else f" in {spoken(CRITERIA[name].words for name in found.criteria)}"
        said.append(
            f"{'an impact' if is_impact else 'a'} ratio of at least {found.min_ratio:g}{of}"
        )
    against = (
        f", against {spoken(map(repr, found.references.values()))}" if found.references else ""
    )
    return f"{spoken(said)} by {spoken(found.options['groups'])}{against}"


def _fairness(found: Alternatives) -> tuple[str, str]:
    """The column that says how fair a candidate is, and its name."""
    return (
        ("ratio", "impact ratio")
        if found.min_ratio and "independence" in found.criteria
        else ("gap", "gap")
    )


def _row(found: Alternatives, name: str) -> Row:
    return found.table.filter(candidate=name).row(0, named=True)


def _moves(found: Alternatives) -> str:
    before, after = found.table.row(0, named=True), _row(found, found.nearest)
    changes = {
        row["measure"]: row for row in found.changes.filter(candidate=found.nearest).to_dicts()
    }
    column, name = _fairness(found)
    price = "cost" if found.has_costs else "accuracy"

    def change(measure: str) -> str:
        row = changes[measure]
        return f"{signed(row['value'], 4)} ({span(row['low'], row['high'], 4)})"

    return (
        f"The {name} goes from {figure(before[column])} to {figure(after[column])}. "
        f"{price.capitalize()} changes by {change(price)}, and AUC by {change('auc')}."
    )


def answer(found: Alternatives) -> str:
    tried, nearest = found.table.filter(pl.col("reason").is_null()), _row(found, found.nearest)
    among, is_baseline = quantity(len(tried), "candidate"), nearest["kind"] == "baseline"
    bound = (
        f"{'ratio is at least' if found.min_ratio else 'gap is at most'} {figure(nearest['bound'])}"
    )
    sure = (
        f" On new people the {bound}, with {level(found.confidence)} confidence."
        if found.confidence
        else ""
    )
    if found.max_loss is not None:
        price = f"{found.max_loss:g} of the baseline's {'cost' if found.has_costs else 'accuracy'}"
        said = (
            f"No other candidate within {price} is fairer than it."
            if is_baseline
            else f"Of {among}, {found.chosen!r} is the fairest within {price}."
        )
    elif found.chosen is None:
        said = f"Of {among}, none can promise {_aim(found)}. The nearest is {found.nearest!r}."
    elif is_baseline:
        said = (
            f"The baseline already keeps {_aim(found)}, and no other of {among} does so at less "
            "cost."
        )
    else:
        best = "cheapest" if found.has_costs else "most accurate"
        said = (
            f"Of {among}, {tried['keeps'].sum()} keep {_aim(found)}, and {found.chosen!r} is the "
            f"{best} of those."
        )
        said = (
            said
            if tried["keeps"].sum() > 1
            else f"{found.chosen!r} is the only one of {among} that keeps {_aim(found)}."
        )
    return " ".join(filter(None, [said, "" if is_baseline else _moves(found)])) + sure


def summary(found: Alternatives) -> Iterator[Block]:
    yield Paragraph(answer(found))
    harm = (
        " That decision harms the person, so impact ratios are of being spared it. An audit also "
        "compares the rates of the harm itself, which is stricter."
        if found.options.get("adverse")
        else ""
    )
    yield Paragraph(
        f"Every candidate gives a positive decision to {percent(found.budget)} of people. Gaps "
        f"depend on that share, so if yours is another, give it as `budget`.{harm}"
    )
    if found.chosen is None and _meets_unsurely(found):
        yield Paragraph(
            f"{found.nearest!r} meets the aim on the held-out rows, which are too few to vouch "
            "for it. Gather more, "
            "or raise `test_size`."
        )
    told = [
        f"The features tell {Vocabulary.group(row['attribute'], row['group'])} from the rest with "
        f"an AUC of {row['auc']:.2f} ({span(row['low'], row['high'], 2)})."
        for row in found.proxies.to_dicts()
    ]
    leaning = (
        " A refit narrows the gap through whatever in them goes with the group." if told else ""
    )
    yield Paragraph(" ".join([_USE_OF_GROUP, *told]) + leaning)

    yield Heading("Every candidate")
    price = "cost" if found.has_costs else "accuracy"
    rows = found.table.filter(pl.col("reason").is_null()).to_dicts()
    sure = f", with {level(found.confidence)} confidence" if found.confidence else ""
    yield Table(
        [
            "Candidate",
            "Impact ratio",
            "Gap",
            "Bound",
            price.capitalize(),
            "AUC",
            "Will do" if found.max_loss is None else "In price",
        ],
        [
            [
                f"{at}. {row['candidate']}",
                *(figure(row[each]) for each in ("ratio", "gap", "bound")),
                figure(row[price], 4),
                figure(row["auc"], 4),
                "chosen" if row["chosen"] else "yes" if row["keeps"] else "no",
            ]
            for at, row in enumerate(rows[:MOST_ROWS], 1)
        ],
    )
    yield Paragraph(
        f"Each was fitted on {people(found.fitted_rows)} rows, and judged on "
        f"{people(found.held_out_rows)} others. The bound is the "
        f"{'least that the ratio' if found.min_ratio else 'most that the gap'} can be{sure}. A "
        "candidate "
        "that gives up over half of the baseline's AUC above 0.5 is never chosen."
    )
    if found.threshold is not None:
        yield Paragraph(
            f"{found.chosen!r} gives a positive decision from a score of "
            f"{found.threshold:.4g}, on its own scale."
        )
    if failed := found.table.drop_nulls("reason").to_dicts():
        yield Bullets(
            [f"{row['candidate']}. {row['reason']}" for row in failed[:MOST_ROWS]], "With no result"
        )
    if _row(found, found.nearest)["kind"] != "baseline":
        yield Heading(f"Who gains and who loses under {found.nearest!r}")
        yield Table(
            ["Group", "Held out", "Favoured before", "After", "Gain", "Lose"],
            [
                [
                    _named(found, row),
                    people(row["people"]),
                    *(percent(row[each]) for each in ("before", "after", "gained", "lost")),
                ]
                for row in found.groups.head(MOST_ROWS).to_dicts()
            ],
        )


def _meets_unsurely(found: Alternatives) -> bool:
    nearest = _row(found, found.nearest)
    gaps = [each for each in found.criteria.values() if each is not None]
    is_impact = list(found.criteria) == ["independence"]
    return nearest["gap"] <= min(gaps, default=1) and (
        not found.min_ratio or (is_impact and nearest["ratio"] >= found.min_ratio)
    )


def _named(found: Alternatives, row: Row) -> str:
    return (
        str(row["group"])
        if len(found.options["groups"]) == 1
        else f"{row['attribute']}: {row['group']}"
    )


def charts(found: Alternatives) -> Iterator[Chart]:
    (column, name), price = _fairness(found), "cost" if found.has_costs else "accuracy"
    rows = found.table.filter(pl.col("reason").is_null()).head(MOST_DOTS).to_dicts()
    points = [
        {
            "method": row["candidate"],
            "number": at,
            "gap": row[column],
            "accuracy": row[price],
            "unbeaten": row["keeps"],
            "needs_group": row["chosen"],
        }
        for at, row in enumerate(rows, 1)
    ]
    yield Chart(
        "trade-off",
        f"{price.capitalize()} against the {name}",
        "Each number is a candidate, and 1 is the baseline. Solid marks will do, and a triangle "
        "is the one chosen.",
        scatter_plot(points, name.capitalize(), price.capitalize(), joined=False),
    )
    dots = [
        Dot(
            _named(found, row),
            f"{percent(row['before'])} to {percent(row['after'])}",
            row["after"],
            before=row["before"],
        )
        for row in found.groups.head(MOST_DOTS).to_dicts()
    ]
    yield Chart(
        "groups",
        "Who gets the favourable decision",
        f"Rings are the baseline, and dots are {found.nearest!r}.",
        dot_plot(dots, shares=True),
    )
    for measure, words in ((column, name), (price, price)):
        changes = found.changes.filter(measure=measure).head(MOST_DOTS).to_dicts()
        dots = [
            Dot(
                row["candidate"],
                signed(row["value"], 4),
                row["value"],
                row["low"],
                row["high"],
                tone="flagged" if row["candidate"] == found.chosen else "plain",
            )
            for row in changes
        ]
        if dots:
            yield Chart(
                f"change in {measure}",
                f"The change in the {words}",
                f"From the baseline, with {level(found.confidence or 0.95)} intervals. A diamond "
                "is the one chosen.",
                dot_plot(dots, guide=0),
            )


def _next_steps(found: Alternatives) -> Iterator[Step]:
    yield ("Keep this report.", "It shows what was tried, and why this was or was not adopted.")
    if found.chosen is None:
        yield (
            "Widen the search, or ask what a given price buys.",
            "Add features or candidates, or give `max_loss` in place of the promise.",
        )
        return
    yield (
        "Take advice on using the group in fitting.",
        "Whether that is allowed depends on the law where the model is used.",
    )
    yield AUDIT_AFRESH


VIEW = View[Alternatives](
    title="The search for a less discriminatory alternative",
    summary=summary,
    charts=charts,
    method=lambda _: (_METHOD, SAMPLING_METHOD),
    next_steps=_next_steps,
    terms=lambda _: _TERMS,
)
