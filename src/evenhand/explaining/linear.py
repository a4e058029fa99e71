"""The linear gap, and each control's part of it (Gelbach 2016), with robust variances.

Every figure is a smooth function of sums. Its variance is the sum of its squared influences over
people or clusters, and each influence is made of linear forms of a row's terms.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.regression.design import TARGET, Design
from evenhand.regression.rows import Rows
from evenhand.stats.arrays import Flags, Floats, Ints, share
from evenhand.stats.least_squares import independent_terms, inverse

_CONSTANT = 1e-12  # of a term's mean square


class LinearModel:
    """The target on the groups and the controls. Arrays by group have every group of the design.

    Attributes:
        kept: the terms that have a coefficient. Each category's commonest level has none.
        redundant: the controls' terms that repeat earlier ones.
        identified: the groups whose gap the controls do not wholly stand for.
    """

    def __init__(self, design: Design, gram: Floats, reference: int) -> None:
        self.design, self.reference, groups = design, reference, design.groups
        self.weight = np.diag(gram)[groups]
        self.means = share(gram[groups], self.weight[:, None], 0.0)
        self.mean = gram[groups].sum(axis=0) / self.weight.sum()
        self._centred = gram - self.weight.sum() * np.outer(self.mean, self.mean)

        varies = np.diag(self._centred) > _CONSTANT * np.diag(gram)
        varies[groups[reference]] = False
        for levels in design.categories[1:]:
            varies[levels[np.diag(gram)[levels].argmax()]] = False
        order = np.concatenate([*design.controls.values(), groups])
        order = order[varies[order]]
        is_new = independent_terms(self._centred[np.ix_(order, order)])
        self.kept, aliased = order[is_new], order[~is_new]
        self.redundant = np.setdiff1d(aliased, groups)

        self.inverse = np.zeros_like(gram)
        self.inverse[np.ix_(self.kept, self.kept)] = inverse(
            self._centred[np.ix_(self.kept, self.kept)]
        )
        self.coefficients = self.regressed(TARGET)
        self.identified: Flags = np.isin(groups, self.kept)
        for term in np.intersect1d(aliased, groups).tolist():
            self.identified &= np.abs(self.regressed(term)[groups]) < 1e-6

    def regressed(self, term: int) -> Floats:
        """The coefficients of any term on the kept ones."""
        return np.asarray(self.inverse @ self._centred[:, term])

    def centred(self, forms: Floats) -> Floats:
        """Linear forms less their means. The constant goes on the groups' dummies."""
        centred = forms.copy()
        centred[self.design.groups] -= self.mean @ forms
        return centred

    @cached_property
    def differences(self) -> Floats:
        """Each group's mean of each term, less the reference's."""
        return np.asarray(self.means - self.means[self.reference])

    @cached_property
    def effects(self) -> Floats:
        """What each control adds to a row's target, as forms shaped (terms, controls)."""
        effects = np.zeros((self.design.size, len(self.design.controls)))
        for at, terms in enumerate(self.design.controls.values()):
            effects[terms, at] = self.coefficients[terms]
        return effects

    @property
    def raw(self) -> Floats:
        return self.differences[:, TARGET]

    @property
    def adjusted(self) -> Floats:
        return self.coefficients[self.design.groups]

    @property
    def drivers(self) -> Floats:
        return np.asarray(self.differences @ self.effects)

    @property
    def inflation(self) -> Floats:
        """How many times the controls, by resembling a group, multiply its gap's variance."""
        alone = share(1, self.weight, 0.0) + 1 / self.weight[self.reference]
        return np.asarray(np.diag(self.inverse)[self.design.groups] / alone)

    @property
    def collinearity(self) -> Floats:
        """Each term's variance inflation factor."""
        return np.asarray(np.diag(self.inverse) * np.diag(self._centred))

    @property
    def mean_squares(self) -> tuple[float, float]:
        """The target's variance, and the residuals'."""
        total = self._centred[TARGET, TARGET]
        left = total - self.coefficients @ self._centred[:, TARGET]
        return total / self.weight.sum(), max(left, 0) / self.weight.sum()


@dataclass(frozen=True)
class Variances:
    """For each group asked for. `sizes` are the effective people in it, and in the reference."""

    raw: Floats
    adjusted: Floats
    drivers: Floats
    sizes: tuple[Floats, float]
    units: float


def variances(
    rows: Rows, model: LinearModel, groups: Ints, people: float, clustered: bool
) -> Variances:
    """HC1, or the usual cluster-robust variances, in one scan."""
    design, forms, products = model.design, [np.zeros(model.design.size)], []
    unit = np.eye(design.size, dtype=bool)

    def form(coefficients: Floats | Flags) -> int:
        forms.append(np.asarray(coefficients, dtype=np.float64))
        return len(forms) - 1

    def within_groups(coefficients: Floats) -> int:
        centred = coefficients.astype(np.float64)
        centred[design.groups] -= model.means @ coefficients
        return form(centred)

    nothing = (0, 0)
    residual = form(model.centred(unit[TARGET] - model.coefficients))
    target = within_groups(unit[TARGET].astype(np.float64))
    effects = [within_groups(each) for each in model.effects.T]
    shares = unit[design.groups] * share(1, model.weight, 0.0)[:, None]
    for group in groups:
        contrast = form(shares[group] - shares[model.reference])
        products.append([(contrast, target), nothing])
        products.append(
            [(form(model.centred(model.inverse[design.groups[group]])), residual), nothing]
        )
        for terms, effect in zip(design.controls.values(), effects, strict=True):
            through_coefficients = model.centred(
                model.inverse[:, terms] @ model.differences[group, terms]
            )
            products.append([(form(through_coefficients), residual), (contrast, effect)])
    for group in [*groups, model.reference]:
        products.append([(form(shares[group]), form(unit[design.groups[group]])), nothing])

    sums, units = rows.squares(np.array(forms).T, np.array(products))
    own, sizes = sums[: -len(groups) - 1].reshape(len(groups), -1), 1 / sums[-len(groups) - 1 :]
    alone, full = (
        small_sample_factor(people, terms, units if clustered else None)
        for terms in (int(np.count_nonzero(model.weight)), len(model.kept) + 1)
    )
    return Variances(
        own[:, 0] * alone, own[:, 1] * full, own[:, 2:] * full, (sizes[:-1], sizes[-1]), units
    )


def small_sample_factor(people: float, terms: float, clusters: float | None) -> float:
    if clusters is None:
        return people / max(people - terms, 1e-9)
    return clusters / max(clusters - 1, 1e-9) * (people - 1) / max(people - terms, 1e-9)
