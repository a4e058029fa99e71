"""Requests that the data cannot support, and advice that has been tried before it is given."""

import numpy as np

from evenhand.errors import RefusalError
from evenhand.policies.advice import Unsupported, check_selects_some, undefined_rate
from evenhand.policies.fitting import Fitter
from evenhand.policies.problem import Problem
from evenhand.policies.request import Request
from evenhand.policies.sample import Sample
from evenhand.policies.thresholds import Blend
from evenhand.stats.promise import first_accepted

_MOSTLY = 0.9


def check_rates_defined(problem: Problem) -> None:
    """Only the best effort can lean on the pool for a rate that a group does not have."""
    sample = problem.sample
    for rate in problem.request.tolerances if problem.request.mode != "best_effort" else ():
        if len(lacking := sample.compared[sample.sizes(rate)[sample.compared] == 0]):
            least = int(sample.attribute.people[lacking].max()) + 1
            enough = sample.without_groups_under(least).attribute.compared.sum() >= 2
            names = (sample.attribute.names[group] for group in lacking)
            raise undefined_rate(rate, names, least if enough else None)


def check_not_constant(problem: Problem, blend: Blend) -> None:
    """Refuse a rule that all but ignores the score, unless that is what was asked for."""
    sample, request = problem.sample, problem.request
    whole = sample.whole[:, sample.compared]
    selected = float(blend.mean(blend.thresholds.seen).sum() / whole.sum())
    if request.costs is None and problem.target_share is None and not request.floors:
        check_selects_some(selected, whole[1].sum() / whole.sum())
    ignored = blend.mean(blend.thresholds.constant.astype(float))
    if len(request.criteria) > 1 and ignored.min() > _MOSTLY and blend.left_to_chance.min() > 0.02:
        raise RefusalError(
            "These criteria conflict here: only a lottery meets them together. Give each a "
            "looser `tolerance`, or ask for one of them."
        )


def unsupported(problem: Problem, *, deterministic: bool) -> RefusalError:
    """Explain a promise that would be a lottery, or a gap that plain thresholds cannot keep."""

    request, sample = problem.request, problem.sample
    people = sample.attribute.people[sample.compared]

    def works(asked: Request, growth: float, rows: Sample = sample) -> bool:
        try:
            fit = Fitter(Problem(rows, asked), deterministic=deterministic, growth=growth).fit()
        except RefusalError:
            return False
        return fit is not None and fit.supported

    def leaving_out() -> str | None:
        cuts = [int(size) + 1 for size in np.unique(people) if (people > size).sum() >= 2]
        cut = first_accepted(cuts, lambda cut: works(request, 1, sample.without_groups_under(cut)))
        return (
            f"leave the smallest groups out of the promise with `min_group={cut}`" if cut else None
        )

    sizes = np.min(
        [people, *(sample.sizes(rate)[sample.compared] for rate in request.tolerances)], axis=0
    )
    names = [sample.attribute.names[group] for group in sample.compared]
    plain, rows = "plain thresholds" if deterministic else None, sample.attribute.people.sum()
    return Unsupported(request, works, plain, names, people, sizes, rows).error(leaving_out)
