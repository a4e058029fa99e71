"""Requests that the data cannot support, with advice that has been tried before it is given."""

from collections.abc import Callable

import numpy as np

from evenhand.errors import RefusalError
from evenhand.messages import Message, listing, message, quantity
from evenhand.repairing.pool import Pool
from evenhand.repairing.request import Request
from evenhand.stats.arrays import roughly
from evenhand.stats.guarantee import first_accepted, least_growth, least_tolerance

IsSupported = Callable[[Pool, Request, float], bool]  # on so many times the rows


def check_rates_defined(pool: Pool) -> None:
    """Only the best effort can borrow from everyone a rate that a group does not have."""
    for rate in pool.request.tolerances if pool.request.mode != "best_effort" else ():
        if len(lacking := np.flatnonzero(pool.sizes(rate) == 0)):
            names = [pool.names[at] for at in lacking.tolist()]
            least = int(pool.people[lacking].max()) + 1
            helps = (pool.people >= least).sum() >= 2
            leave_out = f", leave small groups out with `min_group={least}`" if helps else ""
            text = (
                f"The {rate.words} is undefined for {listing(names)}: there are no {rate.among}. "
                f"Gather more rows{leave_out}, combine groups, or repair for independence."
            )
            facts = {"metric": rate.name, "groups": names, "rows": least - 1}
            raise RefusalError(message("undefined_rate", text, **facts))


def nearly_constant(selected: float) -> RefusalError:
    text = (
        f"With errors costing the same, the cheapest rule selects {selected:.1%} of people, which "
        "is nearly constant. Say what errors cost with `costs`, or what share to select with "
        "`budget`."
    )
    return RefusalError(message("nearly_constant", text, selected=selected))


def criteria_conflict(request: Request) -> RefusalError:
    text = (
        "These criteria conflict here: only a lottery meets them together. Give each a looser "
        "`tolerance`, or ask for one of them."
    )
    return RefusalError(message("criteria_conflict", text, criteria=list(request.criteria)))


def unsupported(pool: Pool, is_supported: IsSupported) -> RefusalError:
    """Explain a promise that would be a lottery, or a gap that no rule without draws can keep."""
    request = pool.request
    asked = min(request.tolerances.values(), default=1.0)

    def works(request: Request, growth: float = 1, min_group: int = 0) -> bool:
        try:
            return is_supported(
                pool.without_groups_under(min_group) if min_group else pool, request, growth
            )
        except RefusalError:
            return False

    remedies, tolerance, growth = [], None, None
    if request.has_tolerance:
        tolerance = least_tolerance(lambda gap: works(request.loosened(gap)), asked)
    if tolerance:
        remedies.append(_looser(request.loosened(tolerance)))
    if request.mode == "promise":
        growth = least_growth(lambda times: works(request, times))
    if request.deterministic:
        remedies.append("allow draws, by leaving out `deterministic`")
        if growth is None:
            text = f"No {pool.single_rule} can meet this request. You can {'; or '.join(remedies)}."
            return RefusalError(message("needs_draws", text, tolerance=tolerance))
    limiting = int(np.min([pool.people, *map(pool.sizes, request.tolerances)], axis=0).argmin())
    name, people = pool.names[limiting], pool.people[limiting]
    if growth is not None:
        remedies.append(
            f"gather about {roughly(growth * pool.rows):,} rows, about "
            f"{roughly(growth * people):,} of them in that group"
        )
    cuts = [int(size) + 1 for size in np.unique(pool.people) if (pool.people > size).sum() >= 2]
    if pool.is_complete:
        min_group = first_accepted(cuts, lambda cut: works(request, min_group=cut))
        leave_out = "leave the smallest groups out of the promise"
    else:
        min_group = int(people) + 1 if int(people) + 1 in cuts else None
        leave_out = "try leaving it out"
    if min_group:
        remedies.append(f"{leave_out} with `min_group={min_group}`")
    remedies.append(
        f"leave out `{'min_ratio' if request.min_ratio else 'tolerance'}`, for the best effort"
    )
    aim = f"a ratio of {request.min_ratio:g}" if request.min_ratio else f"a gap of {asked:g}"
    cause = f"No {pool.single_rule} can" if request.deterministic else "Only a lottery could"
    text = (
        f"{cause} promise {aim} from these data. The limiting group is {name!r}, with "
        f"{quantity(people, 'row')}. You can {'; or '.join(remedies)}."
        f"{'' if min_group else ' Leaving groups out with `min_group` would not help.'}"
    )
    facts = {"group": name, "rows": people, "tolerance": tolerance, "min_group": min_group}
    if request.min_ratio:
        facts |= {
            "tolerance": None,
            "min_ratio": tolerance and request.loosened(tolerance).min_ratio,
        }
    return RefusalError(message("unsupported", text, **facts, growth=growth))


def _looser(request: Request) -> str:
    gaps = {name: gap for name, gap in request.criteria.items() if gap is not None}
    if len(set(gaps.values())) > 1:
        each = ", ".join(f"{name}={gap:g}" for name, gap in gaps.items())
        return f"ask for the tolerances that these data support ({each})"
    asked = [f"`tolerance={gap:g}`" for gap in set(gaps.values())]
    asked += [f"`min_ratio={request.min_ratio:g}`"] if request.min_ratio else []
    return f"ask for {' and '.join(asked)}, which these data support"


def forced_note() -> Message:
    text = "This promise is kept mostly by chance, because the data are too few. It was forced."
    return message("forced", text)
