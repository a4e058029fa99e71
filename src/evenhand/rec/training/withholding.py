"""Whose attributes training may use, and whose it withholds to measure leakage on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.errors import InputError, RefusalError
from evenhand.io.headers import folded
from evenhand.messages import listing
from evenhand.options import several
from evenhand.rec.data.groups import UserGroups, user_groups
from evenhand.rec.data.log import ClickLog
from evenhand.rec.leakage.attacks import FEWEST_USERS, Panel, choose_panel
from evenhand.rec.training.memberships import FOLDS
from evenhand.stats.arrays import Flags

WITHHOLD = 0.5


@dataclass(frozen=True, eq=False)
class Withholding:
    groups: Mapping[str, UserGroups]  # by attribute, of the users who can be learnt from
    withheld: Flags

    def teaching(self, notes: list[str]) -> list[UserGroups]:
        """Return what training may see, without groups that are too small to learn from."""
        usable = []
        for attribute, groups in self.groups.items():
            given = groups.among(~self.withheld)
            usable.append(given.keeping(given.sizes >= FOLDS))
            if len(usable[-1].names) < 2:
                raise RefusalError(
                    f"Keeping {attribute!r} out needs two groups with at least {FOLDS} users "
                    f"each, who have clicks and are not withheld. There are: {given.census()}. "
                    "Add users, or lower `withhold`."
                )
            if small := [name for name in given.names if name not in usable[-1].names]:
                notes.append(
                    f"Nothing was done to hide these groups of {attribute!r}, which have too few "
                    f"users: {listing(small)}."
                )
        return usable

    def among(self, users: Flags) -> Withholding:
        groups = {name: each.among(users) for name, each in self.groups.items()}
        return Withholding(groups, self.withheld)

    def panels(self, seed: int, notes: list[str]) -> list[Panel]:
        """The users to attack, for each attribute that has enough of them."""
        panels = []
        for attribute, groups in self.groups.items():
            try:
                panels.append(choose_panel(groups, self.withheld, attribute, seed))
            except RefusalError:
                notes.append(
                    f"Leakage of {attribute!r} was not measured. That needs two groups with at "
                    f"least {FEWEST_USERS} withheld users each, and there are: "
                    f"{groups.among(self.withheld).census()}."
                )
        return panels


def attribute_names(attribute: Any) -> tuple[str, ...]:
    names = tuple(several(attribute))
    if len(set(map(folded, names))) < len(names):
        raise InputError(f"`attribute` is {listing(names)}. Name each column once.")
    return names


def draw_withholding(
    log: ClickLog,
    usable: Flags,
    attributes: Sequence[str],
    share: float,
    seed: int,
    already: Sequence[str] | None = None,
) -> Withholding:
    """Withhold that share of each combination of groups, or the users who were `already`."""
    groups = {name: user_groups(log.users, name).among(usable) for name in attributes}
    if already is not None or not groups:
        return Withholding(groups, log.users["user"].is_in(already or []).to_numpy())
    codes = np.column_stack([each.codes for each in groups.values()])
    has_any = (codes >= 0).any(1)
    crossed = np.full(len(codes), -1)
    combinations, places = np.unique(codes[has_any], axis=0, return_inverse=True)
    crossed[has_any] = places.ravel()
    strata = UserGroups(tuple(map(str, combinations)), crossed)
    sizes = np.rint(share * strata.sizes).astype(np.int64)
    if len(groups) > 1:  # the roundings of many small combinations would add up
        sizes = np.diff(np.rint(share * strata.sizes.cumsum()), prepend=0).astype(np.int64)
    return Withholding(groups, strata.sample(sizes, seed))
