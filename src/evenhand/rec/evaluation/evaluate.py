"""How well a model ranks held-out clicks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evenhand.errors import RefusalError
from evenhand.io.headers import folded
from evenhand.io.paths import PathLike
from evenhand.options import confidence_level, whole_number
from evenhand.provenance import given_options
from evenhand.rec.data.groups import user_groups
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Ragged, spans
from evenhand.rec.data.readers.folders import as_log
from evenhand.rec.data.splits import Cases, Moment, Split, describe_test, split_log
from evenhand.rec.data.vocabulary import ItemFeatures
from evenhand.rec.evaluation import metrics, ranking
from evenhand.rec.evaluation.ranking import MOST_K, Vectors
from evenhand.rec.results import BOTH, CATALOGUE, IMPRESSIONS, POPULARITY, SERVED, Evaluation
from evenhand.results import Row
from evenhand.stats.arrays import Floats

if TYPE_CHECKING:
    from evenhand.rec.model import Recommender
    from evenhand.rec.nn.network import Network

CASES_AT_ONCE = 4096
VALIDATION_CASES = 10_000
VALIDATION_K = 100  # deeper than a served list, because it is less noisy

# Histories in; user vectors and item vectors out.
Ranker = Callable[[Ragged], tuple[Vectors, Vectors]]


def evaluate(
    model: "Recommender",  # noqa: UP037
    log: ClickLog | PathLike,
    *,
    attribute: str | None = None,
    k: int = 10,
    test_from: Moment | None = None,
    confidence: float = 0.95,
) -> Evaluation:
    """Rank the clicks that training held out, within their impressions and in the catalogue.

    Figures are given for each group of `attribute`: the model's own, unless another is named.
    `test_from` moves the start of the test, for a later log.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> rec.evaluate(model, log).cases
        200
    """
    options = given_options(evaluate, locals())
    k = whole_number("k", k, 1, MOST_K)
    confidence = confidence_level(confidence)
    log = as_log(log)
    split = split_log(log, model.test_from if test_from is None else test_from)
    if len(log.impressions) and not len(log.impressions.clicked.values) and not len(split.test):
        raise RefusalError(
            "No impression in this log has a click marked, so there is nothing to evaluate. "
            "To order its impressions, use `evenhand rec rank`, or the model's rank method."
        )
    if not len(split.test) and model.report.final:
        raise RefusalError(
            "This model's final fit has learnt every click in this log. Its report has the "
            "accuracy from before that. To test it again, give a log with newer clicks."
        )
    if not len(split.test):
        raise RefusalError(
            f"The test is {describe_test(split.test_from, log.dated)}, and this log has none. "
            "Give a log that has them, or set `test_from`."
        )
    if attribute is None and folded(model.attribute) in map(folded, log.users.columns[1:]):
        attribute = model.attribute
    items = model.serve(log).item_vectors
    result = evaluate_network(
        model.network, items, log, split, model.recipe, attribute, k, confidence
    )
    result = replace(result, origin=log.origin_of("rec evaluate", [model.folder], options))
    trained_until = np.inf if model.test_from is None else model.test_from
    if split.test_from is not None and split.test_from < trained_until:
        note = "The test starts before training's did, so the model may have learnt these clicks."
        return replace(result, notes=(*result.notes, note))
    return result


def evaluate_network(
    network: Network,
    items: Vectors,
    log: ClickLog,
    split: Split,
    recipe: str,
    attribute: str | None,
    k: int = 10,
    confidence: float = 0.95,
) -> Evaluation:
    groups = None if attribute is None else user_groups(log.users, attribute)
    counts = log.popularity(split.before_test)
    rankers: dict[str, Ranker] = {SERVED: network_ranker(network, items)}
    if network.shape.decomposed:
        rankers[BOTH] = network_ranker(network, items, both=True)
    rankers[POPULARITY] = lambda histories: ranking.popularity_vectors(counts, len(histories))

    cases = split.test
    rows: list[Row] = [
        {"task": task, "ranker": name, **row}
        for name, ranker in rankers.items()
        for task, values in case_metrics(ranker, log, cases, k).items()
        for row in metrics.quality_rows(values, cases.users, groups, confidence)
    ]
    notes = list(log.notes)
    if cases.shown is not None and (full := (cases.shown.lengths == cases.clicked.lengths).sum()):
        notes.append(f"{full:,} impressions in which everything was clicked have no AUC.")
    if groups is not None and (unknown := len(np.unique(cases.users[~groups.known[cases.users]]))):
        notes.append(f"{unknown:,} tested users of unknown {attribute} count only under everyone.")
    return Evaluation.of(
        {"quality": rows},
        recipe=recipe,
        test=describe_test(split.test_from, log.dated),
        cases=len(cases),
        attribute=attribute,
        confidence=confidence,
        notes=tuple(notes),
    )


def network_ranker(network: Network, items: Vectors, *, both: bool = False) -> Ranker:
    return lambda histories: (network.user_vectors(items, histories, both=both), items)


def case_metrics(
    ranker: Ranker, log: ClickLog, cases: Cases, k: int | None
) -> dict[str, dict[str, Floats]]:
    """Return each task's metrics for each case. The catalogue is ranked only if `k` is given."""

    def tasks(part: Cases) -> Iterator[tuple[str, dict[str, Floats]]]:
        histories = log.histories(part.users, part.known)
        users, items = ranker(histories)
        if part.shown is not None:
            scores = ranking.shown_scores(users, items, part.shown)
            ranks = ranking.impression_ranks(scores, part.shown.within(part.clicked))
            yield IMPRESSIONS, metrics.impression_metrics(ranks, part.shown.lengths)
        if k is not None:
            ranks = ranking.catalogue_ranks(users, items, part.clicked, histories)
            yield CATALOGUE, metrics.catalogue_metrics(ranks, k)

    parts = [dict(tasks(cases.take(rows))) for rows in spans(len(cases), CASES_AT_ONCE)]
    return {
        task: {name: np.concatenate([part[task][name] for part in parts]) for name in names}
        for task, names in parts[0].items()
    }


def validator(log: ClickLog, features: ItemFeatures, cases: Cases) -> Callable[[Network], float]:
    """Return the score that stops training: AUC in impressions if there are any, or else nDCG."""
    cases = cases.take(np.random.default_rng(0).permutation(len(cases))[:VALIDATION_CASES])
    shown = cases.shown

    def in_catalogue(network: Network) -> float:
        ranker = network_ranker(network, network.item_vectors(features))
        values = case_metrics(ranker, log, cases, VALIDATION_K)[CATALOGUE]
        return float(values[f"ndcg@{VALIDATION_K}"].mean())

    if shown is None or (shown.lengths == cases.clicked.lengths).all():
        return in_catalogue

    def in_impressions(network: Network) -> float:
        read = log.histories(cases.users, cases.known, network.shape.history)
        needed = np.flatnonzero(np.bincount(np.append(read.values, shown.values)))
        items = network.item_vectors(features, needed)
        values = case_metrics(network_ranker(network, items), log, cases, None)[IMPRESSIONS]
        return float(np.nanmean(values["auc"]))

    return in_impressions
