"""The audit that New York City's Local Law 144 asks for."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from evenhand.counting.decoding import read_cells
from evenhand.counting.levels import Levels
from evenhand.counting.tally import Tally, count_rows, is_counted, tally
from evenhand.errors import InputError
from evenhand.io.reading import Reading
from evenhand.messages import listing
from evenhand.options import choice

PRESETS = ("nyc-ll144",)
DISCLOSED = {
    "employer": "Employer",
    "tool": "Automated employment decision tool",
    "auditor": "Independent auditor",
    "audit_date": "Date of this bias audit",
    "distribution_date": "Distribution date of the tool",
    "data_source": "Source and explanation of the data",
    "exclusion_reason": "Reason for excluding categories",
}


def parse_disclosure(disclosure: Mapping[str, object] | None, preset: str | None) -> dict[str, str]:
    """What the summary is to state, as text."""
    if disclosure and not preset:
        raise InputError("An employer, a tool and dates are for the summary of `preset=nyc-ll144`.")
    if not isinstance(disclosure, Mapping | None):
        raise InputError(f"`disclosure` takes a dict, whose keys are {listing(DISCLOSED)}.")
    given = {
        choice("disclosure", name, DISCLOSED): text for name, text in (disclosure or {}).items()
    }
    return {name: str(given[name]) for name in DISCLOSED if given.get(name)}


def local_law_144(data: Any, counted: Tally, reading: Reading) -> tuple[Tally, float | None]:
    """Check the columns. For a score, take "above the median" as the decision, and return it."""
    roles = counted.roles
    if len(roles.groups) != 2 or roles.prediction or roles.multiclass:
        raise InputError(
            "The nyc-ll144 `preset` needs two `groups`, one for sex and one for race or ethnicity, "
            "and a `decision` or a `score`."
        )
    if roles.decision or roles.threshold or roles.selected_count:
        return counted, None
    levels, lower, upper = _middle(counted)
    if levels.low[lower] < levels.high[lower]:
        if is_counted(data):
            raise InputError(
                "This tally's scores are cut too coarsely to find their exact median. Audit the "
                "rows instead."
            )
        ends = sorted(roles.direction * each[lower] for each in (levels.low, levels.high))
        counted = count_rows(data, roles, reading, keep=(ends[0], ends[1]))
        levels, lower, upper = _middle(counted)
    median = roles.direction * float(levels.high[lower] + levels.low[upper]) / 2
    last = lower + 1 == len(levels.low)
    edge = math.nextafter(levels.high[lower], math.inf) if last else levels.edge(lower + 1)
    threshold = roles.direction * edge
    if roles.cluster and not is_counted(data):
        return count_rows(data, replace(roles, threshold=(threshold,)), reading), median
    return tally(counted, threshold=threshold), median


def _middle(counted: Tally) -> tuple[Levels, int, int]:
    """The levels of the two middle people, who are one when their number is odd."""
    cells = read_cells(counted)
    levels = Levels.of(cells, np.zeros(len(cells.low), dtype=np.int64), 1)
    running = np.cumsum(levels.pooled.sum(axis=0))
    half = running[-1] / 2
    return levels, int(np.searchsorted(running, half)), int(np.searchsorted(running, half, "right"))
