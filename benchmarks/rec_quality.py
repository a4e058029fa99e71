"""Accuracy and leakage of the recommender, as the mean and range of three seeds.

Each finished run is kept in WORK, so a command that is repeated carries on where it stopped.
"""

import json
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from evenhand import rec
from evenhand.demos.news_log import simulated_news
from evenhand.rec.data.groups import user_groups
from evenhand.rec.data.splits import split_log
from evenhand.rec.data.visits import MOST_VISITS, visits_along
from evenhand.rec.evaluation import metrics, ranking
from evenhand.rec.evaluation.evaluate import case_metrics, network_ranker
from evenhand.rec.leakage import attacks, scoring
from evenhand.rec.leakage.views import count_matrix, vector_view
from evenhand.rec.results import (
    BOTH,
    CATALOGUE,
    LEAKS,
    POPULARITY,
    SERVED,
)
from evenhand.rec.settings import RECIPES

SEEDS = (0, 1, 2)
app = cyclopts.App(help=__doc__)


@app.command
def movielens(data: Path, work: Path, *, strength: tuple[float, ...] = (1, 0.25, 2, 4)):
    """The three recipes by gender, and the curve over strength."""
    log = rec.read_log(data)
    runs = {"plain": {"recipe": "plain"}}
    runs |= {
        f"robust, strength {each:g}": {"strength": each, "start": True, "brief": each != 1}
        for each in strength
    }
    runs["published"] = {"recipe": "published", "brief": True}
    compare(lambda seed: log, runs, work, attribute="gender")
    print(f"Ridge regression: {by_second(log, ridge_ranker(log))}")


@app.command
def erase(data: Path, work: Path, *, peer: Path | None = None):
    """`erase` on the plain models in WORK; and with a Python that has it, on implicit's ALS."""
    log = rec.read_log(data)
    for times in (30, 10):
        rows = []
        for seed in SEEDS:
            model = rec.load(work / f"plain {seed}")
            users = model.embed(log, before_test=True, times=times)
            rows.append(erased(users, model.serve(log).item_table(), log, seed))
        show(f"plain, {times} vectors a user", pl.DataFrame(rows))
    if peer:
        rows = [erased(*factorised(log, peer, work, seed), log, seed) for seed in SEEDS]
        show("implicit's ALS, one vector a user", pl.DataFrame(rows))


@app.command
def attack(data: Path, models: list[Path], *, shuffles: int = 0):
    """Attack saved models' vectors; then count false alarms on the first, with gender shuffled."""
    log = rec.read_log(data)
    known, groups = split_log(log).before_test, user_groups(log.users, "gender")
    for place, model in enumerate(map(rec.load, models)):
        visits = visits_along(log, np.arange(len(known)), known, MOST_VISITS)
        vectors = model.network.vectors_at(model.serve(log).item_vectors, log, visits)
        view, withheld = vector_view(visits, vectors.given), log.users["user"].is_in(model.withheld)

        def verdicts(codes, seed, view=view, withheld=withheld):
            panel = attacks.choose_panel(
                replace(groups, codes=codes), withheld.to_numpy(), "", seed
            )
            folds = attacks.panel_folds(log, panel, known, seed, control=False)
            return scoring.attack(view, folds, 0.95, seed)[1:]

        one, ten = verdicts(groups.codes, 0)
        print(
            f"{model.folder}: {one['value']:.3f}, {one['verdict']}; ten {ten['value']:.3f}",
            flush=True,
        )
        if shuffles and not place:
            orders = map(np.random.default_rng, range(shuffles))
            alarms = [
                [
                    each["verdict"] == LEAKS
                    for each in verdicts(random.permutation(groups.codes), seed)
                ]
                for seed, random in enumerate(orders)
            ]
            print(
                f"Shuffled {shuffles} times, `leaks` on one and on ten: {np.sum(alarms, 0)}",
                flush=True,
            )


@app.command
def mind(data: Path, work: Path, *, item_vectors: Path | None = None):
    """Ranking within impressions, beside TF-IDF similarity to the history."""
    log = rec.read_log(data, item_vectors=item_vectors)
    compare(lambda seed: log, {"with vectors" if item_vectors else "titles alone": {}}, work)
    print(f"TF-IDF similarity of titles: AUC {tfidf_auc(log, categories=False):.3f}")
    print(f"TF-IDF similarity of titles and categories: AUC {tfidf_auc(log, categories=True):.3f}")


@app.command
def simulated(work: Path):
    """The three recipes on the simulated log, and with one part taken out."""
    published, robust = RECIPES["published"], RECIPES["robust"]
    runs = {"plain": {"recipe": "plain"}, "published": {"recipe": published}}
    variants = {
        "robust": {},
        "robust, no correction": {"correction": 0},
        "robust, no dependence": {"refining": replace(robust.refining, dependence=0)},
        "robust, no inference": {"infer": False},
    }
    for name, changes in variants.items():
        runs[name] = {"recipe": replace(robust, **changes), "start": True}
    learning = replace(published.learning, adversary=0)
    runs["published, no adversary"] = {"recipe": replace(published, learning=learning)}
    options = {"attribute": "gender", "ids": True, "brief": True}
    compare(lambda seed: simulated_news(seed=seed).log(), runs, work, **options)


def compare(log_for, runs, work, **shared):
    work.mkdir(exist_ok=True)
    attacks.DEPTHS = (10,)  # the shallower attacks are not reported
    rows = []
    for name, options in runs.items():
        for seed in SEEDS:
            kept, plain = work / f"{name} {seed}.json", work / f"plain {seed}"
            if not kept.exists():
                # Starting from the plain model gives the same weights as training from nothing.
                start = plain if options.get("start") else None
                given = options | {"start": start, "out": plain if name == "plain" else None}
                log, started = log_for(seed), time.process_time()
                model = rec.train(log, seed=seed, **shared, **given)
                run = {
                    "report": model.report.to_dict(),
                    "more": {"CPU s": time.process_time() - started},
                }
                if not len(log.impressions):
                    items = model.serve(log).item_vectors
                    run["more"] |= by_second(log, network_ranker(model.network, items))
                kept.write_text(json.dumps(run))
            run = json.loads(kept.read_text())
            report = rec.TrainingReport.from_dict(run["report"])
            rows.append({"run": name, **figures(report), **run["more"]})
        show(name, pl.DataFrame(rows[-len(SEEDS) :]).drop("run"))


def figures(report):
    quality = report.evaluation.quality.filter(pl.col("group").is_null())
    first = quality.row(0, named=True)
    same_task = quality.filter(task=first["task"])
    found = dict(same_task.filter(ranker=SERVED).select("metric", "value").iter_rows())
    others = same_task.filter(pl.col("ranker").is_in([BOTH, POPULARITY]), metric=first["metric"])
    found |= {f"{first['metric']}, {row['ranker']}": row["value"] for row in others.to_dicts()}
    for audit in report.audits:
        for row in [*audit.verdicts.to_dicts(), *audit.over_time.to_dicts()]:
            found[f"{row.get('times', 1)} {row['source']} {row['k'] or ''}"] = row["value"]
        found["shuffled"] = audit.verdict()["control"]
        found |= {
            f"mix, {source}": value for source, value in audit.mixes["source", "value"].rows()
        }

    return found | {"epochs": report.epochs.height}


def show(name, table):
    print(name)
    for column in table:
        print(f"  {column.name:32}{column.mean():8.4f}  ({column.min():.4f} to {column.max():.4f})")
    print(flush=True)


def by_second(log, ranker):
    """nDCG@10 on every test click, and on those made after the second of the click before."""
    cases = split_log(log).test
    values = case_metrics(ranker, log, cases, 10)[CATALOGUE]["ndcg@10"]
    places = log.clicks.offsets[cases.users] + cases.known
    is_later = log.times[places] > log.times[places - 1]
    return {"all clicks": values.mean(), "later second": values[is_later].mean()}


def ridge_ranker(log):
    """Regress each click on the ten before, which fade with age. Validation picks the options."""
    split, count = split_log(log), log.items.height
    early = log.clicks.where(log.clicks.positions < split.trainable[log.clicks.rows])
    before = log.histories(early.rows, early.positions, 10)
    clicked = sparse.csr_matrix(
        (np.ones(len(early.values), np.float32), early.values, np.arange(len(early.values) + 1)),
        (len(early.values), count),
    )

    def recent(histories, fading):
        ages = histories.lengths[histories.rows] - 1 - histories.positions
        weights = (fading**ages * (ages < 10)).astype(np.float32)
        return sparse.csr_matrix(
            (weights, (histories.rows, histories.values)), (len(histories), count)
        )

    def rankers():
        for fading in (0.5, 0.75):
            inputs = recent(before, fading)
            gram, cross = (inputs.T @ inputs).toarray(), (inputs.T @ clicked).toarray()
            for penalty in (100, 1000):
                slopes = np.linalg.solve(gram + penalty * np.eye(count, dtype=np.float32), cross)
                yield lambda rows, f=fading, s=slopes: (recent(rows, f).toarray(), s.T)

    return max(
        rankers(),
        key=lambda each: case_metrics(each, log, split.validation, 10)[CATALOGUE]["ndcg@10"].mean(),
    )


def erased(users, items, log, seed):
    started = time.process_time()
    report = rec.erase(users, items, log, attribute="gender", seed=seed).report
    found = {"CPU s": time.process_time() - started, "overlap": report.overlap}
    quality = report.quality.filter(pl.col("group").is_null(), metric="ndcg@10")
    found |= {f"ndcg@10, {ranker}": value for ranker, value in quality["ranker", "value"].rows()}
    rows = report.verdicts.select("times", "source", "stage", "value").rows()
    return found | {f"{times} {source}, {stage}": value for times, source, stage, value in rows}


_ALS = """
import sys, numpy as np, scipy.sparse
from implicit.als import AlternatingLeastSquares
model = AlternatingLeastSquares(64, 50, alpha=2, random_state=int(sys.argv[2]), num_threads=1)
model.fit(scipy.sparse.load_npz(sys.argv[1]), show_progress=False)
np.savez(sys.argv[1], users=model.user_factors, items=model.item_factors)
"""


def factorised(log, python, work, seed):
    """Another library's user and item vectors, from the clicks before the test."""
    known, path = split_log(log).before_test, work / "als.npz"
    sparse.save_npz(
        path, count_matrix(log.histories(np.arange(len(known)), known), log.items.height)
    )
    subprocess.run([python, "-c", _ALS, path, str(seed)], check=True)
    with np.load(path) as vectors:
        users = log.users.select("user", vector=vectors["users"])
        return users, log.items.select("item", vector=vectors["items"])


def tfidf_auc(log, categories):
    """Score each shown title by its cosine with the sum of the latest 50 clicked."""
    texts = log.items["title"]
    if categories:
        texts += " " + log.items["category"].list.join(" ")
    cases, words = split_log(log).test, TfidfVectorizer(stop_words="english").fit_transform(texts)
    profiles = count_matrix(log.histories(cases.users, cases.known, 50), log.items.height) @ words
    scores = profiles[cases.shown.rows].multiply(words[cases.shown.values]).sum(1)
    scores = replace(cases.shown, values=np.asarray(scores).ravel())
    ranks = ranking.impression_ranks(scores, cases.shown.within(cases.clicked))
    return np.nanmean(metrics.auc(ranks, cases.shown.lengths))


if __name__ == "__main__":
    app()
