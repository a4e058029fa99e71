"""What a refusal says, for thresholds and for trained models alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from evenhand.criteria import Rate
from evenhand.errors import RefusalError, listing
from evenhand.policies.request import Request
from evenhand.stats.arrays import Floats, roughly
from evenhand.stats.promise import is_nearly_constant, least_growth, least_tolerance


def undefined_rate(rate: Rate, names: Iterable[str], min_group: int | None) -> RefusalError:
    leave_out = f", leave small groups out with `min_group={min_group}`" if min_group else ""
    return RefusalError(
        f"The {rate.words} is undefined for {listing(names)}: there are no {rate.among}. Gather "
        f"more rows{leave_out}, combine groups, or repair for independence."
    )


def check_selects_some(selected: float, base_rate: float) -> None:
    """Refuse a nearly constant rule, when neither costs nor a share were given."""
    if is_nearly_constant(selected, base_rate):
        raise RefusalError(
            f"With errors costing the same, the cheapest rule selects {selected:.1%} of people, "
            "which is nearly constant. Say what errors cost with `costs`, or what share to select "
            "with `budget`."
        )


@dataclass(frozen=True)
class Unsupported:
    """A promise that would be a lottery, or a gap that a rule with no draws cannot keep.

    `works` tries a request on so many times the rows. `plain` names the rules with no draws, if
    those were asked for. `names`, `people` and `sizes` describe the compared groups; `sizes` is
    each one's least effective size, over the rates.
    """

    request: Request
    works: Callable[[Request, float], bool]
    plain: str | None
    names: Sequence[str]
    people: Floats
    sizes: Floats
    rows: float

    def error(self, leaving_out: Callable[[], str | None]) -> RefusalError:
        """`leaving_out` gives the advice on `min_group`, if that can help."""
        request, limiting = self.request, int(self.sizes.argmin())
        remedies = list(self._looser())
        promised = request.mode == "promise"
        growth = least_growth(lambda times: self.works(request, times)) if promised else None
        if self.plain:
            remedies.append("allow draws, by leaving out `deterministic`")
            if growth is None:
                return RefusalError(f"No {self.plain} can meet this request. {_either(remedies)}")
        if growth is not None:
            remedies.append(
                f"gather about {roughly(growth * self.rows):,} rows, about "
                f"{roughly(growth * self.people[limiting]):,} of them in that group"
            )
        remedies += filter(None, [fewer := leaving_out()])
        remedies.append("leave out `tolerance`, for the best effort")
        cause = f"No {self.plain} can promise" if self.plain else "Only a lottery could promise"
        return RefusalError(
            f"{cause} a gap of {self._asked:g} from these data. The limiting group is "
            f"{self.names[limiting]!r}, with {self.people[limiting]:,.0f} rows. {_either(remedies)}"
            f"{'' if fewer else ' Leaving groups out with `min_group` would not help.'}"
        )

    @property
    def _asked(self) -> float:
        return min(self.request.tolerances.values(), default=1.0)

    def _looser(self) -> Iterable[str]:
        request = self.request
        if not request.has_tolerance:
            return
        if least := least_tolerance(lambda gap: self.works(request.loosened(gap), 1), self._asked):
            loosened = request.loosened(least).criteria
            if len(set(loosened.values())) == 1:
                yield f"ask for `tolerance={least:g}`, which these data support"
            else:
                each = ", ".join(f"{name}={gap:g}" for name, gap in loosened.items())
                yield f"ask for the tolerances that these data support ({each})"


def _either(remedies: list[str]) -> str:
    return f"You can {'; or '.join(remedies)}."
