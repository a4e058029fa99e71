"""Carrying on from an earlier model, without testing it on what it has learnt."""

from dataclasses import dataclass
from typing import Any

from evenhand.errors import InputError, RefusalError
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.splits import Moment, Split, case_times, describe_test, seconds_of, split_log
from evenhand.rec.data.vocabulary import Vocabulary
from evenhand.rec.model import Recommender
from evenhand.rec.nn.network import Network
from evenhand.rec.settings import Recipe


@dataclass(frozen=True, eq=False)
class Start:
    network: Network
    vocabulary: Vocabulary
    has_hidden: bool  # its recipe kept an attribute out
    is_same_log: bool  # and the same split: there is nothing more to learn


def start_from(model: Recommender, log: ClickLog, split: Split) -> Start:
    is_same = model.lineage.is_of(log) and split.test_from == model.test_from
    return Start(model.network, model.vocabulary, model.recipe != "plain", is_same)


def check_unchanged(model: Recommender, word_vectors: Any, **options: Any) -> None:
    """Refuse what would need another network."""
    shape = model.network.shape
    fixed = {"history": shape.history, "width": shape.width, "ids": shape.ids > 0}
    for name, value in options.items():
        if value is not None and value != fixed[name]:
            raise InputError(
                f"`{name}` is {value}, and the model in `start` has {fixed[name]}. Leave one out."
            )
    if word_vectors is not None:
        raise InputError("A model in `start` keeps its own word vectors. Leave out `word_vectors`.")


def kept_aim(
    model: Recommender,
    recipe: str | Recipe | None,
    attributes: tuple[str, ...],
    strength: float | None,
) -> tuple[str | Recipe | None, tuple[str, ...], float | None]:
    """The model's own recipe, attributes and strength, where no others are given."""
    if not attributes or model.recipe != "plain":
        recipe, attributes = recipe or model.recipe, attributes or model.attributes
    if strength is None and recipe == model.recipe:
        strength = model.report.strength
    return recipe, attributes, strength


def still_withheld(model: Recommender, withhold: float | None) -> tuple[str, ...] | None:
    """The users to withhold again, or None to draw them anew."""
    if not model.lineage.has_seen_groups:
        return model.withheld if model.withheld and withhold is None else None
    if withhold not in (None, model.lineage.withhold):
        raise InputError(
            "The model in `start` has seen the attribute of all but the users that it withheld, "
            "so those stay withheld. Leave out `withhold`."
        )
    return model.withheld


def split_after(model: Recommender, log: ClickLog, test_from: Moment | None) -> Split:
    """Test on the last of what is new; or if nothing is, on what the model was tested on."""
    until = model.lineage.until
    learnt_before = until if model.test_from is None else model.test_from
    has_newer = until is not None and bool((case_times(log) > until).any())
    if learnt_before is None and test_from is not None:
        raise InputError(
            "The model in `start` does not say which clicks it has learnt. Leave out `test_from`."
        )
    if model.test_from is None and until is not None and not (log.times >= until).any():
        raise RefusalError(
            "The model in `start` has learnt this log's last clicks. Give its own log, or a "
            "newer one."
        )
    if test_from is not None:
        moment = seconds_of(test_from, log)
        if learnt_before is not None and moment < learnt_before:
            raise InputError(
                f"The model in `start` may have learnt clicks after `test_from`, which is "
                f"{test_from}. It can be tested on {describe_test(learnt_before, log.dated)}."
            )
        is_all_new = until is not None and has_newer and moment > until
        return split_log(log, moment, until if is_all_new else None)
    if has_newer:
        return split_log(log, after=until)
    if model.report.final:
        raise RefusalError(
            "The model in `start` has learnt every click in this log. Give a log with newer ones."
        )
    if until is None and model.test_from is not None:  # its file does not say where its log ended
        usual = split_log(log)
        if (usual.test_from or model.test_from) > model.test_from:
            return usual
    return split_log(log, model.test_from, model.lineage.after)
