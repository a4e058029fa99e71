"""Whose attribute training may use, and whose it withholds to measure leakage on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.errors import RefusalError
from evenhand.messages import listing
from evenhand.rec.data.groups import UserGroups, user_groups
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.splits import Split
from evenhand.rec.training.memberships import FOLDS
from evenhand.stats.arrays import Flags


@dataclass(frozen=True, eq=False)
class Withholding:
    attribute: str
    groups: UserGroups  # of the users who have clicks to train on
    withheld: Flags

    def teaching(self) -> tuple[UserGroups, list[str]]:
        """Return what training may see, without groups that are too small to learn from."""
        given = self.groups.among(~self.withheld)
        usable = given.of_at_least(FOLDS)
        if len(usable.names) < 2:
            raise RefusalError(
                f"Keeping {self.attribute!r} out needs two groups with at least {FOLDS} users "
                f"each, who have clicks and are not withheld. There are: {given.census()}. Add "
                "users, lower `withhold`, or use `recipe=plain`."
            )
        small = [name for name in given.names if name not in usable.names]
        note = f"Nothing was done to hide these groups, which have too few users: {listing(small)}."
        return usable, [note] if small else []


def draw_withholding(
    log: ClickLog,
    split: Split,
    attribute: str | None,
    share: float,
    seed: int,
    already: Sequence[str],
) -> Withholding | None:
    """Withhold that share of each group, or the users who were `already` withheld."""
    if attribute is None:
        return None
    groups = user_groups(log.users, attribute).among(split.trainable > 0)
    if already:
        return Withholding(attribute, groups, log.users["user"].is_in(already).to_numpy())
    sizes = np.rint(share * groups.sizes).astype(np.int64)
    return Withholding(attribute, groups, groups.sample(sizes, seed))
