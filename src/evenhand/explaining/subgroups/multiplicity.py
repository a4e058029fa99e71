"""How many independent tests a search is worth, as overlapping subgroups rise and fall together.

The chance that any of N normal scores passes t is N·P(z > t)·E[1/S], where S counts those that
pass, given that one chosen at random does (Owen, Maximov and Chertkov 2019). That takes few draws.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtr, ndtri

from evenhand.explaining.subgroups.counts import Candidates
from evenhand.stats.arrays import Flags, Floats, generator

_DRAWS = 128
_ROOM = 1.1  # for the error of so few draws


def effective_tests(
    candidates: Candidates,
    tested: Flags,
    codes: NDArray[np.int64],
    people: Floats,
    alpha: float,
    seed: int,
) -> float:
    """`codes` has each feature's levels in a sample of the rows, shaped (features, rows)."""
    count, random = int(tested.sum()), generator(seed)
    threshold = -ndtri(alpha / max(count / 2, 1))
    scale = np.sqrt(people)
    noise = random.standard_normal((len(people), _DRAWS), dtype=np.float32)
    for draw, place in enumerate(random.choice(np.flatnonzero(tested), _DRAWS).tolist()):
        inside = np.all(
            [
                candidates.features[feature].covers[at][codes[feature]]
                for feature, at in candidates.rule(place)
            ],
            axis=0,
        )
        direction = scale * (inside - np.average(inside, weights=people))
        if length := np.linalg.norm(direction):
            wanted = -ndtri(ndtr(-threshold) * (1 - random.random()))
            noise[:, draw] += (wanted - direction @ noise[:, draw] / length) * direction / length
    noise *= scale[:, None].astype(np.float32)
    noise -= np.outer(people / people.sum(), noise.sum(axis=0)).astype(np.float32)
    values, passing = np.column_stack([noise, people.astype(np.float32)]), np.zeros(_DRAWS)
    ones, starts = np.ones(len(people), np.float32), np.arange(len(people) + 1)
    for subset, start, end in zip(
        candidates.subsets, candidates.starts, candidates.starts[1:], strict=False
    ):
        if not tested[start:end].any():
            continue
        levels = [candidates.features[at].levels for at in subset]
        index = np.ravel_multi_index(codes[list(subset)], levels)
        cube = sparse.csc_array((ones, index, starts), (math.prod(levels), len(people))) @ values
        sums = candidates.summed(subset, cube.reshape(*levels, -1))[tested[start:end]]
        size = sums[:, -1:]
        error = np.sqrt(np.maximum(size * (1 - size / people.sum()), 1))
        passing += np.count_nonzero(sums[:, :-1] > (threshold - 1e-3) * error, axis=0)
    return min(max(_ROOM * count * float(np.mean(1 / np.maximum(passing, 1))), 1), count)
