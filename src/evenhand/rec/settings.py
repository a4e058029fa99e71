"""The size of the network, and the recipes that train it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evenhand.errors import InputError
from evenhand.options import choice, number


@dataclass(frozen=True)
class Shape:
    """Everything needed to build the network again before its weights are loaded."""

    words: int
    categories: int
    ids: int
    word_vector_width: int = 0
    item_vector_width: int = 0
    width: int = 64
    heads: int = 2
    history: int = 50
    dropout: float = 0.1
    decomposed: bool = False  # whether there is a u_b beside u_d
    erasure_units: int = 0


@dataclass(frozen=True, kw_only=True)
class Losses:
    """The weight of each loss term."""

    ranking: float = 0  # L_R, scored by u_b + u_d
    attribute: float = 0  # L_G
    orthogonality: float = 0  # L_D
    adversary: float = 0  # L_A
    served_ranking: float = 0  # L_R again, scored by u_d alone
    dependence: float = 0

    @property
    def decomposed(self) -> bool:
        return bool(self.ranking or self.attribute or self.orthogonality)

    @property
    def use_groups(self) -> bool:
        return bool(self.attribute or self.adversary or self.dependence)

    def stronger(self, strength: float) -> Losses:
        """Scale the terms that push the attribute out of u_d."""
        return replace(
            self, adversary=self.adversary * strength, dependence=self.dependence * strength
        )


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A way to train. `dataclasses.replace` on one of `RECIPES` makes an ablation."""

    name: str
    learning: Losses  # until validation stops improving
    refining: Losses | None = None  # then for a few gentler epochs, on recent clicks
    infer: bool = False  # estimate every user's attribute from their history
    erase: bool = False  # end with linear erasure
    correction: float = 0  # and a correction, with this weight on its penalty

    @property
    def stages(self) -> list[Losses]:
        return [self.learning, *([self.refining] if self.refining else [])]

    @property
    def uses_groups(self) -> bool:
        return self.erase or any(losses.use_groups for losses in self.stages)


RECIPES = {
    "plain": Recipe(name="plain", learning=Losses(served_ranking=1)),
    "published": Recipe(
        name="published",
        learning=Losses(ranking=1, attribute=0.5, orthogonality=0.5, adversary=0.5),
    ),
    "robust": Recipe(
        name="robust",
        learning=Losses(served_ranking=1),
        refining=Losses(
            ranking=0.1, attribute=0.1, orthogonality=0.1, served_ranking=1, dependence=11
        ),
        infer=True,
        erase=True,
        correction=2500,
    ),
}
MOST_STRENGTH = 100


def choose_recipe(
    recipe: str | Recipe | None, attributes: Sequence[str], strength: float
) -> Recipe:
    """Return the recipe at this strength. Unless named it is robust, or plain with no attribute."""
    recipe = recipe or ("robust" if attributes else "plain")
    if isinstance(recipe, str):
        recipe = RECIPES[choice("recipe", recipe, RECIPES)]
    if recipe.uses_groups and not attributes:
        raise InputError(
            f"The {recipe.name} recipe needs the `attribute` to keep out. Name a column of the "
            "users table, or use `recipe=plain`."
        )
    strength = number("strength", strength, 0, MOST_STRENGTH)
    if strength != 1 and not recipe.uses_groups:
        raise InputError(
            f"`strength` does nothing in the {recipe.name} recipe. Leave it out, or use "
            "`recipe=robust` with an `attribute`."
        )
    refining = recipe.refining and recipe.refining.stronger(strength)
    learning, correction = recipe.learning.stronger(strength), recipe.correction * strength
    return replace(recipe, learning=learning, refining=refining, correction=correction)
