"""Accuracy and leakage of the recommender, as the mean and range of three seeds.

Each finished run is kept in WORK, so a command that is repeated carries on where it stopped.
"""

import json
import time
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

from evenhand import rec
from evenhand.demos.news_log import simulated_news
from evenhand.rec.data.splits import split_log
from evenhand.rec.evaluation import metrics, ranking
from evenhand.rec.leakage import attacks
from evenhand.rec.leakage.views import count_matrix
from evenhand.rec.results import BOTH, LISTS, POPULARITY, SERVED, UNFILTERED, VECTORS
from evenhand.rec.settings import RECIPES

SEEDS = (0, 1, 2)
app = cyclopts.App(help=__doc__)


@app.command
def movielens(data: Path, work: Path, *, strength: tuple[float, ...] = (1, 0.25, 3)):
    """The three recipes by gender, and the curve over strength."""
    log = rec.read_log(data)
    runs = {"plain": {"recipe": "plain"}}
    runs |= {f"robust, strength {each:g}": {"strength": each, "start": True} for each in strength}
    runs["published"] = {"recipe": "published"}
    compare(lambda seed: log, runs, work, attribute="gender")


@app.command
def mind(data: Path, work: Path, *, item_vectors: Path | None = None):
    """Ranking within impressions, beside TF-IDF similarity to the history."""
    log = rec.read_log(data, item_vectors=item_vectors)
    compare(lambda seed: log, {"with vectors" if item_vectors else "titles alone": {}}, work)
    print(f"TF-IDF similarity of titles: AUC {tfidf_auc(log, categories=False):.3f}")
    print(f"TF-IDF similarity of titles and categories: AUC {tfidf_auc(log, categories=True):.3f}")


@app.command
def simulated(work: Path):
    """The three recipes on the simulated log, and each with one part taken out."""
    published, robust = RECIPES["published"], RECIPES["robust"]
    runs = {"plain": {"recipe": "plain"}, "published": {"recipe": published}}
    for term in ("attribute", "orthogonality", "adversary"):
        learning = replace(published.learning, **{term: 0})
        runs[f"published, no {term}"] = {"recipe": replace(published, learning=learning)}
    variants = {"robust": {}}
    for term in ("served_ranking", "dependence", "ranking", "attribute", "orthogonality"):
        variants[f"robust, no {term}"] = {"refining": replace(robust.refining, **{term: 0})}
    variants["robust, no inference"] = {"infer": False}
    variants["robust, no erasure"] = {"erase": False}
    variants["robust, with adversary"] = {"refining": replace(robust.refining, adversary=0.5)}
    for name, changes in variants.items():
        runs[name] = {"recipe": replace(robust, **changes), "start": True}
    compare(lambda seed: simulated_news(seed=seed).log(), runs, work, attribute="gender", ids=True)


def compare(log_for, runs, work, **shared):
    work.mkdir(exist_ok=True)
    attacks.DEPTHS = ()  # only the top 10 is reported, so the shallower attacks are skipped
    rows = []
    for name, options in runs.items():
        for seed in SEEDS:
            kept, plain = work / f"{name} {seed}.json", work / f"plain {seed}"
            if not kept.exists():
                # Starting from the plain model gives the same weights as training from nothing.
                start = plain if options.get("start") else None
                given = options | {"start": start, "out": plain if name == "plain" else None}
                log, started = log_for(seed), time.process_time()
                report = rec.train(log, seed=seed, **shared, **given).report
                seconds = time.process_time() - started
                kept.write_text(json.dumps({"report": report.to_dict(), "seconds": seconds}))
            run = json.loads(kept.read_text())
            report = rec.TrainingReport.from_dict(run["report"])
            rows.append({"run": name, **figures(report), "CPU s": run["seconds"]})
        show(name, pl.DataFrame(rows[-len(SEEDS) :]).drop("run"))


def figures(report):
    quality = report.evaluation.quality.filter(pl.col("group").is_null())
    first = quality.row(0, named=True)
    same_task = quality.filter(task=first["task"])
    found = dict(same_task.filter(ranker=SERVED).select("metric", "value").iter_rows())
    others = same_task.filter(pl.col("ranker").is_in([BOTH, POPULARITY]), metric=first["metric"])
    found |= {f"{first['metric']}, {row['ranker']}": row["value"] for row in others.to_dicts()}
    for source in (VECTORS, UNFILTERED, LISTS, POPULARITY) if report.audit else ():
        found[f"attacker, {source}"] = report.audit.verdict(source)["value"]
    if report.audit:
        found["attacker, shuffled"] = report.audit.verdict()["control"]
    return found | {"epochs": report.epochs.height}


def show(name, table):
    print(name)
    for column in table:
        print(f"  {column.name:32}{column.mean():8.4f}  ({column.min():.4f} to {column.max():.4f})")
    print(flush=True)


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
