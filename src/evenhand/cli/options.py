"""The flags that say what each column is, which several commands share."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from evenhand.errors import InputError

Numbers = Annotated[list[str] | None, Parameter(consume_multiple=True)]
Names = list[str] | None


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class ColumnFlags:
    """What the columns are.

    Args:
        group: A sensitive column. Repeat it for several.
        label: The column of outcomes.
        score: The column of scores. To repair several classes, give each one's column of
            probabilities, as in low=p0,high=p1.
        threshold: The current rule: a score at or above it is a positive decision.
        decision: The column of decisions.
        positive: An outcome that counts as positive. Needed unless they are 0/1, true/false or
            yes/no.
        selected: A decision that counts as positive, likewise.
        adverse: A positive decision is the harmful one.
        reverse: Lower scores are the more positive ones.
        unknown: A group value that means "not known", in place of ?, unknown and the usual
            ways to decline an answer.
        bins: Cut a numeric group column at these edges, as in age=25,45.
        merge: Combine groups under a new name, as in race:Other=Asian,Pacific.
        count: The column of how many people a row stands for.
        selected_count: In a summary table, the column of how many of those were selected.
        weight: The column of survey weights.
        cluster: The column that ties together the rows of one person or household.
        drop_missing: Leave out, and count, rows with a missing score, decision or weight.
        drop_unlabelled: Leave out, and count, rows with no outcome.
        sheet: The sheet of a workbook to read.
        encoding: That of a text file, such as cp1250, unless it is UTF-8, UTF-16 or Windows-1252.
    """

    group: Annotated[list[str] | None, Parameter(alias="--groups")] = None
    label: str | None = None
    score: list[str] | None = None
    threshold: list[float] | None = None
    decision: list[str] | None = None
    positive: list[str] | None = None
    selected: list[str] | None = None
    adverse: bool = False
    reverse: bool = False
    unknown: list[str] | None = None
    bins: list[str] | None = None
    merge: list[str] | None = None
    count: str | None = None
    selected_count: str | None = None
    weight: str | None = None
    cluster: str | None = None
    drop_missing: bool = False
    drop_unlabelled: bool = False
    sheet: str | None = None
    encoding: str | None = None

    def options(self) -> Any:
        """The library's keyword arguments."""
        options = {name: value for name, value in vars(self).items() if value}
        options["groups"] = options.pop("group", None)
        if (
            self.score
            and len(listed(self.score)) > 1
            and all("=" in each for each in listed(self.score))
        ):
            options["score"] = named_columns(self.score)
        if self.bins:
            pairs = (_parted(each, "=", "--bins", "age=25,45") for each in self.bins)
            options["bins"] = {column: edges.split(",") for column, edges in pairs}
        if self.merge:
            options["merge"] = merges = dict[str, dict[str, list[str]]]()
            for each in self.merge:
                names, values = _parted(each, "=", "--merge", _MERGE)
                column, name = _parted(names, ":", "--merge", _MERGE)
                merges.setdefault(column, {}).setdefault(name, []).extend(values.split(","))
        return options


@Parameter(name="*", group="Kinds of audit")
@dataclass(frozen=True, kw_only=True)
class DivisionFlags:
    """Columns that divide an audit, or change its kind.

    Args:
        by: Audit separately for each value of this column, such as a job.
        period: Audit each period of this column of dates, and look for drift.
        control: Also compare groups within each value of this column, such as a department.
            Repeat it for several.
        multiclass: Audit every class of the decision against the rest.
        prediction: The column of a predicted number; --label is then the true number.
    """

    by: str | None = None
    period: str | None = None
    control: Annotated[list[str] | None, Parameter(alias="--controls")] = None
    multiclass: bool = False
    prediction: list[str] | None = None

    def options(self) -> Any:
        given = vars(self) | {"control": listed(self.control)}
        return {name: value for name, value in given.items() if value}


@Parameter(name="*", group="The table and the learner")
@dataclass(frozen=True, kw_only=True)
class TrainingFlags:
    """What a model is trained on.

    Args:
        group: A sensitive column, which is never a feature.
        label: The column of outcomes.
        positive: An outcome that counts as positive. Needed unless they are 0/1, true/false or
            yes/no.
        ignore: A column that the model must not see. Repeat it, or join several with commas.
        categorical: A column of numbers that are codes, not amounts. Repeat it, or join several
            with commas.
        learner: boosting or logistic.
        id: The column that tells people apart. A person's rows stay together, and count once.
        weight: The column of survey weights.
        unknown: A group value that means "not known", in place of ?, unknown and the usual ways to
            decline an answer.
        bins: Cut a numeric group column at these edges, as in age=25,45.
        merge: Combine groups under a new name, as in race:Other=Asian,Pacific.
        drop_unlabelled: Leave out, and count, rows with no outcome.
        sheet: The sheet of a workbook to read.
        encoding: That of a text file, such as cp1250, unless it is UTF-8, UTF-16 or Windows-1252.
        test_size: The share of rows held out to measure on.
        jobs: How many models to fit at once; -1 uses every core.
        seed: Fixes the split and every model.
    """

    group: Annotated[list[str], Parameter(alias="--groups")]
    label: str
    positive: list[str] | None = None
    ignore: Names = None
    categorical: Names = None
    learner: str = "boosting"
    id: Annotated[str | None, Parameter(alias=["--ids", "--cluster"])] = None
    weight: str | None = None
    unknown: list[str] | None = None
    bins: list[str] | None = None
    merge: list[str] | None = None
    drop_unlabelled: bool = False
    sheet: str | None = None
    encoding: str | None = None
    test_size: float = 0.3
    jobs: Annotated[int | None, Parameter(alias="--n-jobs")] = None
    seed: int = 0

    def options(self) -> Any:
        options = dict(vars(self))
        columns = ColumnFlags(**{name: options.pop(name) for name in ("group", "bins", "merge")})
        lists = {"ignore": listed(self.ignore), "categorical": listed(self.categorical)}
        return {"n_jobs": options.pop("jobs"), **options, **lists, **columns.options()}


@Parameter(name="*", group="Local Law 144 summary")
@dataclass(frozen=True, kw_only=True)
class DisclosureFlags:
    """What the summary of --preset nyc-ll144 states.

    Args:
        employer: The employer or employment agency.
        tool: The automated employment decision tool.
        auditor: The independent auditor.
        audit_date: The date of this bias audit.
        distribution_date: The date that the employer began to use the tool.
        data_source: The source of the data, and an explanation of it.
        exclusion_reason: Why categories are left out of the impact ratios.
    """

    employer: str | None = None
    tool: str | None = None
    auditor: str | None = None
    audit_date: str | None = None
    distribution_date: str | None = None
    data_source: str | None = None
    exclusion_reason: str | None = None

    def options(self) -> dict[str, str] | None:
        return {name: value for name, value in vars(self).items() if value} or None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class AimFlags:
    """What a repair aims at.

    Args:
        criterion: independence, separation, equal_opportunity or predictive_equality. Repeat it
            for several.
        confidence: How sure a promise is. none gives the textbook solution, for these rows alone.
        costs: What a false positive and a false negative cost, as in 0.82 0.18.
        budget: The share of people to select. With neither this nor --costs, the share that the
            current rule, or the learner, selects is kept.
        min_group: Smaller groups are left out of the gaps, and of any promise.
    """

    criterion: list[str] | None = None
    confidence: str = "0.95"
    costs: Numbers = None
    budget: float | None = None
    min_group: int | None = None

    def options(self) -> Any:
        given = {"criterion": listed(self.criterion), "costs": listed(self.costs)}
        given |= {"budget": self.budget, "min_group": self.min_group}
        confidence = None if self.confidence.strip().lower() == "none" else self.confidence
        return {name: each for name, each in given.items() if each is not None} | {
            "confidence": confidence
        }


_MERGE = "race:Other=Asian,Pacific"


def listed(values: list[str] | None) -> Any:
    """Accept values apart, or joined by commas."""
    return values and [part for value in values for part in value.split(",")]


def named_columns(values: list[str] | None) -> Any:
    """Accept `name=column`, or a column that is its own name, apart or joined by commas."""
    pairs = (each.rpartition("=") for each in listed(values) or ())
    return {name or column: column for name, _, column in pairs} or None


def _parted(text: str, mark: str, flag: str, example: str) -> tuple[str, str]:
    before, found, after = text.partition(mark)
    if not (before and found and after):
        raise InputError(f"Cannot read {flag} {text!r}. Write it as {example}.")
    return before, after
