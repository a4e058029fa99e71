"""`explain`: what is left of a gap after controls, and what drives it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from evenhand.balance import UNKNOWN_GROUP
from evenhand.counting.arrays import prepare_input
from evenhand.counting.limits import MOST_SUBSETS
from evenhand.counting.observations import Coded, Observations
from evenhand.counting.roles import Bins, Merges, Roles, split_options
from evenhand.counting.tally import is_counted
from evenhand.errors import InputError
from evenhand.explaining import cautions
from evenhand.explaining.amounts import quartile_weights
from evenhand.explaining.gaps import Gaps, Question
from evenhand.explaining.proxies import SAMPLED, proxies_of
from evenhand.explaining.result import Explanation
from evenhand.groups.encoding import UNKNOWN, Encoded, cross
from evenhand.groups.grouping import joined, unknown_name
from evenhand.groups.reference import named_references, reference_place
from evenhand.io.reading import Reading
from evenhand.io.validation import RowCheck
from evenhand.messages import Message, listing
from evenhand.options import (
    MOST_SEED,
    checks_option_names,
    choice,
    confidence_level,
    least_people,
    number,
    several,
    whole_number,
)
from evenhand.privacy import FEWEST_SHOWN
from evenhand.regression.design import MOST_TERMS, Design
from evenhand.regression.opening import open_rows
from evenhand.results import Row, Tables, rows_of
from evenhand.stats.arrays import share
from evenhand.stats.intervals import critical

MODELS = ("linear", "logit", "boosting")
MOST_EXPLAINED_GROUPS = 100
MOST_CELLS = {"logit": 100_000_000, "boosting": 30_000_000}  # people times controls, in memory


@checks_option_names
def explain(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    controls: str | Sequence[str] | None = None,
    decision: str | None = None,
    score: str | None = None,
    amount: str | None = None,
    model: str = "linear",
    log: bool = False,
    reference: object = None,
    categorical: str | Sequence[str] | None = None,
    by: str | None = None,
    tolerance: float = 0.05,
    threshold: float | None = None,
    reverse: bool | None = None,
    selected: object = None,
    adverse: bool | None = None,
    decision_name: str | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    selected_count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    min_group: float | None = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> Explanation:
    """Find each group's gap from the reference, before and after controls, and what drives it.

    The linear gap is the group's coefficient in y = Σ group + Σ control. A control's part of the
    raw gap is its coefficient times its own gap between the groups (Gelbach 2016). An adjusted gap
    is not proof of cause: it assumes that no other lawful reason differs between the groups, and
    that the controls carry no bias themselves. The options that are not listed here are those of
    `audit`.

    Args:
        data: a path, a dict of arrays, or a pandas, Polars, Arrow, DuckDB or Spark table.
        groups: the sensitive column. Several are crossed.
        controls: the columns to hold equal: numbers, categories, or both.
        decision: the column of decisions. Give this, a `score` or an `amount`.
        score: the column of scores. With a `threshold`, the decision that it gives is explained.
        amount: the column of pay, price or any other amount.
        model: "linear"; "logit", for a decision's odds ratio and marginal effect; or "boosting",
            for controls that act through curves or together.
        log: explain the logarithm of the amount, so that gaps are proportional.
        reference: the group to compare the others with. It is the largest unless named.
        categorical: controls that hold numbers which are codes, not amounts.
        by: a column, such as a job category, whose values are each explained separately. For
            everyone together, it is one more control.
        tolerance: the adjusted gap that is flagged: 0.05 is 5% of an amount, or 5 points of a rate.
        min_group: groups with fewer people get no figures. It is never under 5.
        seed: fixes the folds of boosting and of the proxies.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import payroll
        >>> controls = ["grade", "family", "years"]
        >>> why = eh.explain(payroll(), groups="sex", amount="pay", log=True, controls=controls)
        >>> why.gaps["raw"].round(2).item(), why.gaps["value"].round(2).item()
        (-0.18, -0.03)
    """
    options, asked = split_options(explain, locals())
    model = choice("model", model, MODELS)
    subject = _subject(options, amount, model, log)
    data, options = prepare_input(data, options | {"prediction": amount, "control": controls})
    if is_counted(data):
        raise InputError("A tally has no controls to explain a gap by. Give the rows.")
    names = [name for name in several(options.pop("control")) if name != options.get("by")]
    reading = Reading.taken_from(options)
    roles = Roles.of(options)
    observed = Observations(data, roles, reading, names, several(categorical))
    target, offset = _target(observed, subject, log)
    group, place = _groups(observed, reference)
    categories = {
        name: observed.category(name, MOST_TERMS) for name in names if name not in observed.numbers
    }
    part = _parts(observed, roles.by) if roles.by else None
    design = Design.of(
        observed, target, group, categories | ({roles.by: part} if roles.by and part else {})
    )
    _check_size(model, group.people.sum() if model == "boosting" else observed.rows, design)
    question = Question(
        group.names,
        place,
        subject,
        model,
        bool(log),
        offset,
        bool(roles.cluster),
        max(least_people(min_group), FEWEST_SHOWN),
        number("tolerance", tolerance, 0),
        confidence_level(confidence),
        whole_number("seed", seed, 0, MOST_SEED),
    )
    others = {} if subject == "decision" else {"amount": nw.col(str(roles.ranked))}
    rows = open_rows(observed.by_decision(), design, others | ({"part": part.code} if part else {}))
    everyone = Gaps(rows, question)
    if not len(everyone.measured):
        raise InputError(
            f"No group can be compared with {group.names[place]!r}: both need "
            f"{question.fewest:,.0f} people. Combine groups with `merge`, or name another "
            "`reference`."
        )
    tables = everyone.tables()
    doubts = _add_proxies(tables, everyone)
    if subject != "decision":
        tables["quartiles"] = _quartile_rows(everyone)
    if part:
        for name, own in zip(part.names, rows.parts(range(len(part.names))), strict=True):
            for table, found in Gaps(own, question).tables().items():
                tables[table] += [row | {"part": name} for row in found]

    columns = roles.to_dict()
    columns |= {"amount": columns.pop("prediction")} if roles.prediction else {}
    named = {name: asked[name] for name in ("decision_name", "log") if name in asked}
    return Explanation.of(
        tables,
        attribute=joined(roles.groups),
        reference=group.names[place],
        subject=subject,
        model=model,
        controls=tuple(design.controls),
        tolerance=question.tolerance,
        confidence=question.confidence,
        rows=float(everyone.people.sum()),
        options=columns | named,
        balance=observed.balance(),
        notes=(
            *doubts,
            *cautions.on_fit(everyone),
            *cautions.on_controls(observed, categories),
            *observed.notes("Controls"),
        ),
        origin=observed.origin.through(
            "explain", asked | columns | ({"controls": names} if names else {})
        ),
    )


def _subject(options: Mapping[str, Any], amount: Any, model: str, log: bool) -> str:
    named = [amount, *map(options.get, ("decision", "selected_count", "score"))]
    if sum(each is not None for each in named) != 1:
        raise InputError("Name one thing to explain: a `decision`, a `score` or an `amount`.")
    if len(several(options.get("threshold"))) > 1:
        raise InputError("Give one `threshold`, whose decisions are to be explained.")
    is_decision = bool(options.keys() & {"decision", "selected_count", "threshold"})
    if model == "logit" and not is_decision:
        raise InputError(
            "A logit explains yes or no. Give a `decision` or a `threshold`, or another `model`."
        )
    if log and amount is None:
        raise InputError("`log` applies to an `amount`. Leave it out.")
    return "decision" if is_decision else "score" if amount is None else "amount"


def _target(observed: Observations, subject: str, log: bool) -> tuple[nw.Expr, float]:
    """What is explained, less a number near its mean; and that number."""
    if subject == "decision":
        return observed.decided(), 0.0
    column = str(observed.roles.ranked)
    target = nw.col(column)
    if log:
        observed.require(
            RowCheck(column, target <= 0, "not above 0", "Remove those rows, or leave out `log`.")
        )
        target = target.log()
    offset = float(observed.source.collect(observed.frame.head(1000).select(target.mean())).item())
    return target - offset, offset


def _groups(observed: Observations, reference: object) -> tuple[Coded, int]:
    """The crossed groups, and the reference's place. Rows of unknown group are left out."""
    columns = {name: observed.split(name, MOST_EXPLAINED_GROUPS) for name in observed.roles.groups}
    observed.leave_out(
        nw.any_horizontal((each.code == UNKNOWN for each in columns.values()), ignore_nulls=True),
        UNKNOWN_GROUP,
    )
    index, shape = nw.lit(0, nw.Int64), [len(each.names) for each in columns.values()]
    for each in columns.values():
        index = index * len(each.names) + each.code
    counted = observed.people_by(index, math.prod(shape)).sort("value")
    codes = np.unravel_index(counted["value"].to_numpy(), shape)
    encoded = {
        name: Encoded(each.names, own)
        for (name, each), own in zip(columns.items(), codes, strict=True)
    }
    members, places = cross(
        encoded, "Name fewer `groups`, or combine values with `merge`.", MOST_EXPLAINED_GROUPS
    )
    names, people = [each.name for each in members], counted["people"].to_numpy()
    if len(names) < 2:
        raise InputError(
            f"The only known group is {listing(names)}, so there is nothing to compare. Check the "
            "column."
        )
    code = index.replace_strict(
        counted["value"].to_list(), places.tolist(), default=0, return_dtype=nw.Int32
    )
    named = named_references({name: each.names for name, each in columns.items()}, reference)
    return Coded(names, people, code), reference_place(list(columns), members, people, named)


def _parts(observed: Observations, column: str) -> Coded:
    """The values of `by` that occur, with unknown as one more."""
    coded = observed.split(column, MOST_SUBSETS)
    counted = observed.people_by(coded.code, MOST_SUBSETS + 1)
    present = sorted(counted["value"], key=lambda code: (code == UNKNOWN, code))
    names = [[*coded.names, unknown_name(coded.names)][code] for code in present]
    code = coded.code.replace_strict(
        present, list(range(len(present))), default=0, return_dtype=nw.Int32
    )
    return Coded(names, np.array([dict(counted.rows())[each] for each in present]), code)


def _check_size(model: str, rows: float, design: Design) -> None:
    most = MOST_CELLS.get(model, math.inf) // (len(design.controls) + 5)
    if rows > most:
        raise InputError(
            f"With these controls, {model} takes up to {most:,} rows, since it works in memory, "
            f"and there are {rows:,.0f}. Give a sample, or use the linear `model`, which has no "
            "limit."
        )


def _add_proxies(tables: Tables, gaps: Gaps) -> list[Message]:
    """Fill the table of proxies and each gap's overlap. Return the doubts that they raise."""
    question, design = gaps.question, gaps.rows.design
    tables["proxies"], doubts = [], list[Message]()
    if not design.controls:
        return []
    sample = gaps.rows.sample(np.minimum(share(SAMPLED, gaps.people, 0.0), 1), question.seed)
    rows = {row["group"]: row for row in tables["gaps"]}
    for group in gaps.measured.tolist():
        gap = rows[question.names[group]]
        found, overlap = proxies_of(
            sample, design, group, question.reference, critical(question.confidence), question.seed
        )
        if math.isnan(gap.get("overlap", math.nan)):
            gap["overlap"] = overlap
        tables["proxies"] += [row | {"group": gap["group"]} for row in found]
        doubts += cautions.on_group(gap, found)
    return doubts


def _quartile_rows(gaps: Gaps) -> list[Row]:
    question = gaps.question
    weights = quartile_weights(gaps.amounts, len(question.names))
    shares = weights / weights.sum(axis=0)
    shown = sorted([*gaps.measured.tolist(), question.reference])
    return [
        row
        for group in shown
        for row in rows_of(group=question.names[group], quartile=[1, 2, 3, 4], share=shares[group])
    ]
