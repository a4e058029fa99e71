"""A loss term that holds a gap, by adjusting its own Lagrange multipliers."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from evenhand.criteria import linear_criterion
from evenhand.errors import InputError
from evenhand.estimators.sensitive_features import MOST_FITTED_GROUPS, read_groups
from evenhand.options import number, whole_number

_UPDATE_ROWS = 1024  # the multipliers move once in so many rows, which keeps a step cheap
_MEMORY_ROWS = 4096  # recent rates are those of about so many rows
_RESPONSE, _LEARNING = 1.0, 0.25
_MOST_MULTIPLIER = 20.0


class FairnessConstraint(nn.Module):
    """A term to add to a loss, which steers a binary classifier's gap to a tolerance.

    The term is each row's sigmoid, priced by its group. Prices rise while the gap of the hard
    decisions (logit above 0) is over the tolerance, and fall while it is under: a proxy Lagrangian
    (Cotter et al. 2019). Rates are kept over recent batches, so a batch need not hold every group.
    It holds the gap on the training rows, and promises nothing of others; `evenhand.repair` on
    held-out rows does. It assumes that the loss is a mean over the batch, as cross-entropy is.

    Args:
        criterion: independence, separation, equal_opportunity or predictive_equality.
        tolerance: the most that two groups' rates may differ by.
        groups: how many groups there are. Their codes run from 0, and −1 is unknown.

    Attributes:
        gap: the gap over recent batches.
        multipliers: for each rate and ordered pair of groups, the price of the first's lead.

    Examples:
        >>> import torch
        >>> from evenhand.nn import FairnessConstraint
        >>> constraint = FairnessConstraint("independence", tolerance=0.02)
        >>> group = torch.arange(2048) % 2
        >>> logits = (group - 0.5).requires_grad_()
        >>> constraint(logits, group).backward()
        >>> constraint.gap, bool(logits.grad[0] < 0 < logits.grad[1])
        (1.0, True)
    """

    multipliers: Tensor
    prices: Tensor
    recent: Tensor
    seen: Tensor
    fresh: Tensor
    among: Tensor

    def __init__(
        self, criterion: str = "independence", tolerance: float = 0.05, *, groups: int = 2
    ) -> None:
        super().__init__()
        self.criterion = linear_criterion(criterion)
        self.tolerance = number("tolerance", tolerance, 0, 1)
        self.groups = whole_number("groups", groups, 2, MOST_FITTED_GROUPS)
        rates = self.criterion.rates
        # A cell is a group and an outcome, with the unknown group first.
        cells = 2 * (self.groups + 1)
        self.register_buffer("multipliers", torch.zeros(len(rates), self.groups, self.groups))
        self.register_buffer("prices", torch.zeros(cells))
        self.register_buffer("recent", torch.zeros(cells, 2))  # by decision, fading
        self.register_buffer("seen", torch.zeros(cells))
        self.register_buffer("fresh", torch.zeros(2 * cells))  # since the last update
        among = torch.tensor([[outcome in rate.outcomes for outcome in (0, 1)] for rate in rates])
        self.register_buffer("among", among.float(), persistent=False)
        self._waiting = 0

    @staticmethod
    def codes(sensitive_features: Any) -> tuple[Tensor, Sequence[str]]:
        """Every row's code, and the groups' names, from values as an audit reads them."""
        groups, codes = read_groups(sensitive_features)
        return torch.as_tensor(codes), groups.names

    @property
    def gap(self) -> float:
        leads, known = self._leads()
        return float(leads[known].max()) if known.any() else math.nan

    def forward(
        self,
        logits: Tensor,
        groups: Tensor,
        labels: Tensor | None = None,
        weights: Tensor | None = None,
    ) -> Tensor:
        """The term for one batch. In training mode, this also updates the multipliers.

        Args:
            logits: one for each row, or two as for cross-entropy.
            groups: each row's code.
            labels: each row's outcome, 0 or 1. Independence needs none.
            weights: survey weights.
        """
        logits, cells = self._read(logits, groups, labels)
        if self.prices.device != logits.device or self.prices.dtype != torch.float32:
            self.to(logits.device, torch.float32)
        prices = self.prices.index_select(0, cells)
        mass = None if weights is None else weights.detach().reshape(-1).to(prices)
        if self.training:
            slots = cells.add(cells).add_(logits.detach() > 0)
            self.fresh.index_add_(0, slots, torch.ones_like(prices) if mass is None else mass)
            self._waiting += len(cells)
            if self._waiting >= _UPDATE_ROWS:
                self._update()
                prices = self.prices.index_select(0, cells)
        prices = (
            prices / max(len(cells), 1)
            if mass is None
            else prices * mass / mass.sum().clamp(min=1e-30)
        )
        return torch.dot(prices, logits.float().sigmoid())

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self._waiting)

    def set_extra_state(self, state: Tensor) -> None:
        self._waiting = int(state)

    def extra_repr(self) -> str:
        return f"{self.criterion.name!r}, tolerance={self.tolerance:g}, groups={self.groups}"

    def _read(self, logits: Tensor, groups: Tensor, labels: Tensor | None) -> tuple[Tensor, Tensor]:
        if logits.ndim == 2 and logits.shape[1] <= 2:
            logits = logits.squeeze(1) if logits.shape[1] == 1 else logits[:, 1] - logits[:, 0]
        needs_labels = self.criterion.needs_outcomes
        if needs_labels and labels is None:
            raise InputError(f"For {self.criterion.words}, pass each row's `labels` too.")
        given = [groups, labels] if needs_labels else [groups]
        if logits.ndim != 1 or not all(
            isinstance(each, Tensor) and each.numel() == len(logits) for each in given
        ):
            raise InputError(
                "Give tensors with one logit (or two), one group's code and one label for each "
                "row. `FairnessConstraint.codes` turns names into codes."
            )
        if groups.is_floating_point():
            groups = groups.nan_to_num(-1)
        # On a GPU, an index that is out of range ends every later use of it, so look first.
        least, most = groups.aminmax() if len(logits) else (0, 0)
        if float(least) < -1 or float(most) >= self.groups:
            raise InputError(
                f"A group's code is not from −1 to {self.groups - 1}. Give the number of "
                "`groups`, and codes such as `FairnessConstraint.codes` makes."
            )
        cells = groups.reshape(-1).to(logits.device, torch.int64).add(1).mul_(2)
        if needs_labels and labels is not None:
            cells.add_(labels.reshape(-1).to(logits.device) > 0.5)
        return logits, cells

    def _by_rate(self, cells: Tensor) -> Tensor:
        """From sums by cell to sums over each rate's people, shaped (rates, groups)."""
        return self.among @ cells.view(-1, 2)[1:].T

    def _leads(self) -> tuple[Tensor, Tensor]:
        """Each group's recent rate less each other's, and whether both have had any rows."""
        whole = self._by_rate(self.recent.sum(1))
        rates = self._by_rate(self.recent[:, 1].contiguous()) / whole.clamp(min=1e-30)
        known = whole > 0
        return rates[:, :, None] - rates[:, None], known[:, :, None] & known[:, None]

    @torch.no_grad()
    def _update(self) -> None:
        fresh, pace = self.fresh.view(-1, 2), min(self._waiting / _UPDATE_ROWS, 4)
        self.recent.mul_(math.exp(-self._waiting / _MEMORY_ROWS)).add_(fresh)
        self.seen.mul_(0.999).add_(fresh.sum(1))
        self.fresh.zero_()
        self._waiting = 0
        leads, known = self._leads()
        shares = self._by_rate(self.seen) / self.seen.sum()
        # A small group's rate is cheap to move, so its multipliers go in steps that are as small.
        scale = (
            4
            * shares[:, :, None]
            * shares[:, None]
            / (shares[:, :, None] + shares[:, None]).clamp(min=1e-30)
        )
        excess = (leads - self.tolerance) * known * scale / (self.groups - 1)
        self.multipliers.add_(excess, alpha=_LEARNING * pace).clamp_(0, _MOST_MULTIPLIER)
        pairs = (self.multipliers + _RESPONSE * excess).clamp_(min=0)
        by_group = (pairs.sum(2) - pairs.sum(1)) / shares.clamp(min=1e-30)
        self.prices[2:] = (by_group.T @ self.among).view(-1)
