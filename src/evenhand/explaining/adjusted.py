"""What every model gives for one group."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Adjusted:
    """A gap and its variance, or the `reason` that there is none.

    `coefficient` is on the model's own scale. `overlap` is given by a model that measures it.
    """

    value: float = math.nan
    variance: float = math.nan
    coefficient: float = math.nan
    coefficient_variance: float = math.nan
    overlap: float = math.nan
    reason: str | None = None
