"""What the driver needs of any kind of candidate rule.

Each *owner* picks a mixture of its own candidates, and decides for a block of groups. With
thresholds every group is an owner; with group-blind rules one owner decides for all the groups.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from evenhand.criteria import Rate
from evenhand.repairing.request import FLOORED, Request
from evenhand.stats.arrays import Flags, Floats, Ints
from evenhand.stats.mixing import Solution

if TYPE_CHECKING:
    from evenhand.repairing.programme import Programme


@dataclass(frozen=True)
class Rules:
    """Some candidates, tallied on the rows that they are judged on. The last axis runs over them.

    `group` and every rate broadcast to the shape (groups per owner, candidates). `planned` gives
    the least and the most that a rate is taken to be, when no promise is made. `efficiency` is the
    share of a group's effective size that the rate has, which survey weights can take under 1.
    """

    owner: Ints
    group: Ints
    constant: Flags
    share: Floats
    cost: Floats
    rate: Callable[[Rate], Floats]
    planned: Callable[[Rate], tuple[Floats, Floats]]
    efficiency: Callable[[Rate], Floats | float]


@dataclass(frozen=True)
class Mixture:
    """A rule: some of a pool's candidates in order, with weights that sum to 1 for each owner."""

    chosen: Ints
    weights: Floats
    cost: float
    duals: Solution


class Pool(ABC):
    """The candidate rules for one request. More can be added between solves.

    Attributes:
        names, people: the compared groups.
        rows: how many people there are in all.
        base_rate: the share of positive outcomes among those whom the candidates decide.
        share_range: how much of everyone the candidates must select.
        everyone, no_one: each owner's two constant candidates.
    """

    # A pool that was searched for holds only rules near its request. It cannot speak for much
    # looser ones, nor for fewer groups, and one rule from it may be far worse than a mixture.
    is_complete: ClassVar[bool]
    single_rule: ClassVar[str]  # what a rule with no draws is called

    request: Request
    names: Sequence[str]
    people: Floats
    rows: float
    base_rate: float
    share_range: tuple[float, float]
    everyone: Ints
    no_one: Ints

    @property
    @abstractmethod
    def bounds(self) -> Ints:
        """Where each run of like candidates starts, then their number. A round offers one a run."""

    @abstractmethod
    def rules(self, chosen: Ints) -> Rules: ...

    @abstractmethod
    def rules_from(self, run: int) -> Rules:
        """All the candidates in this run and the later ones."""

    @abstractmethod
    def sizes(self, rate: Rate) -> Floats:
        """Each group's effective number of the people that a rate is taken over."""

    @abstractmethod
    def left_to_chance(self, mixture: Mixture) -> Floats:
        """The share of each group decided otherwise than by one rule that selects as many."""

    @abstractmethod
    def deterministic(self, programme: Programme, near: Mixture, exact: bool) -> Search:
        """A search for one candidate an owner, which is given the gaps to keep.

        With `exact`, no tolerance was asked for, and it finds the best stand-in for `near`.
        """

    def first_offers(self) -> Ints:
        return np.union1d(self.everyone, self.no_one)

    def constant_cost(self, request: Request) -> float:
        """The cost of the best rule that gives everyone the same chance."""
        everyone, no_one = self.rules(self.everyone), self.rules(self.no_one)
        chances = np.array(self.share_range) / everyone.share.sum()
        for name, least in request.floors.items():
            chances = chances.clip(0, 1 - least) if FLOORED[name][1] else chances.clip(least, 1)
        extra = everyone.cost.sum() - no_one.cost.sum()
        return float((no_one.cost.sum() + chances.clip(0, 1) * extra).min())

    def propose(self, programme: Programme, duals: Solution) -> bool:
        """Add any new candidates that would do well at these duals. Say whether there were some."""
        return False

    def chance_costs(self, near: Mixture, *, promised: bool) -> Floats | None:
        """What to charge each candidate for the people that mixing it in leaves to chance."""
        return None

    def without_groups_under(self, people: int) -> Pool:
        """For a complete pool, the one that fewer groups would have."""
        raise NotImplementedError


Search = Callable[[Floats], Mixture | None]
