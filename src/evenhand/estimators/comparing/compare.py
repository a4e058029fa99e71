"""`compare`: fit every method on the same rows, and judge them all on others."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sklearn.utils.parallel import Parallel, delayed

from evenhand.balance import NO_WEIGHT, balance_of
from evenhand.criteria import MAIN_CRITERIA
from evenhand.errors import InputError
from evenhand.estimators.base import check_learner, seed_from
from evenhand.estimators.comparing.comparison import Comparison
from evenhand.estimators.comparing.methods import METHODS, Method, lineup
from evenhand.estimators.comparing.trials import Attempt, Trial, needs_group, tabulate
from evenhand.estimators.deciding import positive_matters
from evenhand.estimators.inputs import Sample, check_paired, positive_class, read_sample
from evenhand.estimators.learners import check_refittable
from evenhand.estimators.splits import splits_of
from evenhand.messages import Message, listing, message, rows_are
from evenhand.options import check_jobs, choice, number, several
from evenhand.progress import progress_bar
from evenhand.provenance import Origin, given_options
from evenhand.repairing.request import Request

# A report cites the options of the call, but never its rows or models.
_NOT_RECORDED = {"sample_weight": None, "ids": None, "others": None}


def compare(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    sample_weight: Any = None,
    ids: Any = None,
    criterion: Any = ("independence", "separation"),
    tolerance: Any = None,
    confidence: float | None = 0.95,
    costs: Sequence[float] | None = None,
    budget: float | None = None,
    positive: Any = None,
    min_group: int | None = None,
    methods: str | Sequence[str] = METHODS,
    others: Mapping[str, Any] | None = None,
    test_size: float = 0.3,
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Any = 0,
) -> Comparison:
    """Fit a learner as it is and under each repair, and measure them on the same held-out rows.

    Intervals are for one method at a time, so the best of many looks a little better than it is.

    Args:
        estimator: an unfitted classifier or Pipeline that takes X as it is.
        sensitive_features: each row's group; several columns are crossed.
        sample_weight: survey weights, used in fitting and in measuring.
        ids: who each row is. Draws are keyed on them, and a person's rows stay on one side.
        criterion: what the methods that aim at a criterion aim at. Each is fitted once for each.
        tolerance: passed to those methods, as are `confidence` and `positive`.
        budget: the share of people that every method selects, the baseline too.
        costs: what the two errors cost. They set every method's cut-off, unless `budget` does.
        min_group: groups with fewer rows count as unknown, and are left out of every gap.
        methods: which to try, of reweighing, quantiles, erasure, representation, constrained,
            blind, thresholds and calibration. The baseline is always fitted.
        others: more estimators to try, by name.
        test_size: the share of each group and outcome that is held out.
        n_jobs: how many methods to fit at once; -1 uses every core.
        progress: draw a progress bar, if a person is watching.
        random_state: fixes the split, and every method.

    Returns:
        A Comparison. A method that fails or refuses is a row with its reason.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import compare
        >>> X, y, sex = adult_arrays()
        >>> learner = LogisticRegression()
        >>> found = compare(learner, X, y, sensitive_features=sex, methods="reweighing")
        >>> found.table["method"].unique(maintain_order=True).to_list()
        ['Baseline', 'Reweighing']
    """
    asked = given_options(compare, locals() | _NOT_RECORDED)
    request = Request.of(criterion, tolerance, confidence, costs, budget)
    chosen = [choice("methods", each, METHODS) for each in several(methods)]
    kept = 1 - number("test_size", test_size, 0, 1, ends=False)
    check_jobs(n_jobs)

    check_learner(estimator)
    check_refittable(estimator)
    everyone = read_sample(X, y, sensitive_features, sample_weight, ids)
    seed = seed_from(random_state)
    index = positive_class(everyone.classes, positive, matters=positive_matters(request))
    label = everyone.classes.tolist()[index]
    sample = everyone.without_groups_under(min_group)
    # The part that a split holds out has every group, and here it is training that needs them all.
    test, train = map(sample.take, splits_of(kept, sample, seed)[0])
    criteria = list(dict.fromkeys([*MAIN_CRITERIA, *request.criteria]))
    trial = Trial(train, test, index, seed, request)

    entrants = [*lineup(estimator, train, chosen, request, label, seed)]
    for name, each in (others or {}).items():
        if name in [entrant.name for entrant in entrants]:
            raise InputError(f"A method is already called {name!r}. Rename it in `others`.")
        entrants.append(Method(str(name), "other", needs_group(each), each))
    table, notes = tabulate(trial, _run(trial, entrants, n_jobs, progress), criteria, request.level)
    return Comparison.of(
        {"table": table},
        attribute=sample.groups.columns,
        positive=str(label),
        fitted_rows=len(train),
        held_out_rows=len(test),
        confidence=request.level,
        balance=balance_of(len(everyone), (), **{NO_WEIGHT: check_paired(X) - len(everyone)}),
        notes=(*_left_out(everyone, sample, test), *notes),
        origin=Origin().through("compare", asked),
    )


def _run(trial: Trial, methods: list[Method], n_jobs: int | None, progress: bool) -> list[Attempt]:
    attempts = []
    with progress_bar(progress) as bar:
        task = bar.add_task("Fitting the baseline", total=len(methods))
        attempts.append(baseline := trial.attempt(methods[0]))
        if baseline.decided is None:
            raise InputError(
                f"The learner fails with no repair, so there is nothing to compare. "
                f"{baseline.reason}"
            )
        bar.update(task, advance=1, description="Fitting the repairs")
        jobs = (delayed(trial.attempt)(method) for method in methods[1:])
        for attempt in Parallel(n_jobs, return_as="generator")(jobs):
            attempts.append(attempt)
            bar.advance(task)
    return attempts


def _left_out(everyone: Sample, sample: Sample, test: Sample) -> Iterator[Message]:
    if unknown := int((everyone.codes < 0).sum()):
        text = f"{rows_are(unknown)} of unknown group, and left out of gaps."
        yield message("unknown_group", text, rows=unknown)
    if small := [name for name in everyone.groups.names if name not in sample.groups.names]:
        text = f"Groups under `min_group` are left out of gaps: {listing(small)}."
        yield message("small_groups", text, groups=small)
    if unseen := [name for code, name in enumerate(sample.groups.names) if code not in test.codes]:
        text = f"Groups with too few rows to hold any out are not measured: {listing(unseen)}."
        yield message("unmeasured_groups", text, groups=unseen)
