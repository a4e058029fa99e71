"""Requests that the data cannot support, and advice that has been tried before it is given."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from evenhand.errors import RefusalError, listing
from evenhand.policies.fitting import Fitter
from evenhand.policies.problem import Problem
from evenhand.policies.thresholds import Blend
from evenhand.stats.arrays import roughly
from evenhand.stats.promise import is_nearly_constant, least_growth, least_tolerance

_MOSTLY = 0.9


def check_rates_defined(problem: Problem) -> None:
    """Only the best effort can lean on the pool for a rate that a group does not have."""
    sample = problem.sample
    for rate in problem.request.tolerances if problem.request.mode != "best_effort" else ():
        if len(lacking := sample.compared[sample.sizes(rate)[sample.compared] == 0]):
            names = listing(sample.attribute.groups[group].name for group in lacking)
            least = int(sample.attribute.people[lacking].max()) + 1
            enough = sample.without_groups_under(least).attribute.compared.sum() >= 2
            raise RefusalError(
                f"The {rate.words} is undefined for {names}: there are no {rate.among}. Gather "
                f"more rows{f', leave small groups out with `min_group={least}`' if enough else ''}"
                ", combine groups with `merge`, or repair for independence."
            )


def check_not_constant(problem: Problem, blend: Blend) -> None:
    """Refuse a rule that all but ignores the score, unless that is what was asked for."""
    sample, request = problem.sample, problem.request
    whole = sample.whole[:, sample.compared]
    selected = float(blend.mean(blend.thresholds.seen).sum() / whole.sum())
    unasked = request.costs is None and problem.target_share is None and not request.floors
    if unasked and is_nearly_constant(selected, whole[1].sum() / whole.sum()):
        raise RefusalError(
            f"With errors costing the same, the cheapest rule selects {selected:.1%} of people, "
            "which is nearly constant. Say what errors cost with `costs`, or what share to select "
            "with `budget`."
        )
    ignored = blend.mean(blend.thresholds.constant.astype(float))
    if len(request.criteria) > 1 and ignored.min() > _MOSTLY and blend.left_to_chance.min() > 0.02:
        raise RefusalError(
            "These criteria conflict here: only a lottery meets them together. Give each a "
            "looser `tolerance`, or ask for one of them."
        )


def unsupported(problem: Problem, *, deterministic: bool) -> RefusalError:
    """Explain a promise that would be a lottery, or a gap that plain thresholds cannot keep."""

    def works(changed: Problem, growth: float = 1) -> bool:
        try:
            fit = Fitter(changed, deterministic=deterministic, growth=growth).fit()
        except RefusalError:
            return False
        return fit is not None and fit.supported

    request, sample = problem.request, problem.sample
    asked = min(request.tolerances.values(), default=1.0)
    tolerance = least_tolerance(
        lambda gap: works(replace(problem, request=request.loosened(gap))), asked
    )
    remedies = []
    if tolerance is not None:
        loosened = request.loosened(tolerance).criteria
        if len(set(loosened.values())) == 1:
            remedies.append(f"ask for `tolerance={tolerance:g}`, which these data support")
        else:
            each = ", ".join(f"{name}={gap:g}" for name, gap in loosened.items())
            remedies.append(f"ask for the tolerances that these data support ({each})")
    growth = (
        least_growth(lambda times: works(problem, times)) if request.mode == "promise" else None
    )
    if deterministic and growth is None:
        remedies.append("allow draws, by leaving out `deterministic`")
        return RefusalError(
            f"No plain thresholds were found that meet this request. You can {_either(remedies)}."
        )

    sizes = np.min([sample.sizes(rate)[sample.compared] for rate in request.tolerances], axis=0)
    limiting, people = sample.compared[sizes.argmin()], sample.attribute.people
    if growth is not None:
        remedies.append(
            f"gather about {roughly(growth * people.sum()):,} rows, about "
            f"{roughly(growth * people[limiting]):,} of them in that group"
        )
    cuts = [int(size) + 1 for size in np.unique(people[sample.compared])]
    cuts = [cut for cut in cuts if (people[sample.compared] >= cut).sum() >= 2]
    place = bisect_left(
        cuts, True, key=lambda cut: works(replace(problem, sample=sample.without_groups_under(cut)))
    )
    aside = " Leaving groups out with `min_group` would not help."
    if place < len(cuts):
        remedies.append(
            f"leave the smallest groups out of the promise with `min_group={cuts[place]}`"
        )
        aside = ""
    remedies.append("leave out `tolerance`, for the best effort")
    cause = "No plain thresholds can promise" if deterministic else "Only a lottery could promise"
    return RefusalError(
        f"{cause} a gap of {asked:g} from these data. The limiting group is "
        f"{sample.attribute.groups[limiting].name!r}, with {people[limiting]:,.0f} rows. You can "
        f"{_either(remedies)}.{aside}"
    )


def _either(remedies: list[str]) -> str:
    return "; or ".join(remedies)
