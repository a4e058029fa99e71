"""The recommender's speed and memory. Times are CPU seconds; run it with OMP_NUM_THREADS=1."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cyclopts
import numpy as np
import polars as pl
import torch

from evenhand import rec
from evenhand.demos.news_log import simulated_news
from evenhand.rec.data.ragged import spans
from evenhand.rec.data.splits import split_log
from evenhand.rec.data.vocabulary import TITLE_WORDS
from evenhand.rec.evaluation import metrics, ranking
from evenhand.rec.evaluation.evaluate import validator
from evenhand.rec.nn.layers import attend
from evenhand.rec.settings import RECIPES, Shape
from evenhand.rec.training.batches import Sampler
from evenhand.rec.training.objective import TrainingLoss
from evenhand.rec.training.preparing import new_network

app = cyclopts.App(help=__doc__)


@app.command
def sasrec(data: Path, peer: Path):
    """Whole runs on MovieLens-100K, beside one epoch of SASRec by the interpreter PEER."""
    script = Path(__file__).with_name("rec_sasrec.py").resolve()
    with tempfile.TemporaryDirectory() as folder:
        epoch = float(subprocess.check_output([peer.absolute(), script], cwd=folder).split()[-1])
    print(f"RecBole SASRec, one epoch: {epoch:.1f} s", flush=True)
    for recipe, attribute in (("plain", None), ("robust", "gender")):
        for seed in range(3):
            started = time.process_time()
            report = rec.train(data, recipe=recipe, attribute=attribute, seed=seed).report
            seconds, ndcg = time.process_time() - started, report.evaluation.value("ndcg@10")
            print(f"{recipe}, seed {seed}: nDCG@10 {ndcg:.4f}, {seconds:.1f} s", end=" ")
            print(f"({seconds / epoch:.2f} of that epoch)", flush=True)


@app.command
def titles(data: Path, *, batches: int = 10):
    """On MIND, the same network encoding every padded title of every sample."""
    log = rec.read_log(data)
    split = split_log(log)
    sampler = Sampler(log, split.trainable, 50)
    vocabulary, network = new_network(log, sampler, Shape(0, 0, 0), ids=False, word_vectors=None)
    features = vocabulary.features(log)
    naive = EveryTitle(network, features, log)

    validator(log, features, split.validation)(network)  # both sides start warm
    for cases in (split.test, split_log(log, 0).test):
        started = time.process_time()
        auc = validator(log, features, cases)(network)
        ours, started = time.process_time() - started, time.process_time()
        naive_auc = naive.auc(cases)
        theirs = time.process_time() - started
        assert abs(auc - naive_auc) < 1e-4, "the two ways must agree"
        print(
            f"Evaluating {len(cases):,} impressions: {ours:.2f} s against {theirs:.1f} s", end=" "
        )
        print(f"({theirs / ours:.0f} times faster)")

    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    objective, random = TrainingLoss(RECIPES["plain"].learning, 64, None), np.random.default_rng(0)
    network.train()

    def seconds_of(losses):
        started = time.process_time()
        for loss in losses:
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return time.process_time() - started

    ours = seconds_of(
        objective(network, network.items(features, batch.items), batch)
        for batch in sampler.epoch(random)
    )
    listed = np.flatnonzero(sampler.sources >= 0)
    chosen = random.choice(listed, (batches, 64))
    each = seconds_of(naive.loss(sampler, samples, random) for samples in chosen) / chosen.size
    print(f"Training: {ours:.1f} s for an epoch of {len(sampler):,} clicks.")
    for count, which in ((len(sampler), "same clicks"), (len(listed), "clicks in impressions")):
        print(f"  Every title, on the {count:,} {which}: {each * count:.0f} s", end=" ")
        print(f"(from {chosen.size} samples), {each * count / ours:.1f} times as long")


class EveryTitle:
    """The usual NRMS pipeline: 50 history slots and each candidate, as 30 word slots each."""

    def __init__(self, network, features, log):
        self.network, self.log = network, log
        self.words = torch.as_tensor(features.words.padded(TITLE_WORDS))
        self.lengths = torch.as_tensor(features.words.lengths)
        self.categories = features.categories

    def items(self, rows):
        encoder, flat = self.network.items, rows.ravel()
        real = torch.arange(TITLE_WORDS) < self.lengths[flat, None]
        words = encoder.title.embed(self.words[flat].flatten()).view(len(flat), TITLE_WORDS, -1)
        packed = encoder.title.queries_keys_values(words)
        mixed = words + attend(packed, self.network.shape.heads, real[:, None, None])
        weights = encoder.title.pooling(mixed) * real[..., None]
        vectors = (weights * mixed).sum(1) / weights.sum(1)
        labels = self.categories.take(flat)
        bags = (
            torch.as_tensor(labels.values),
            encoder.categories,
            torch.as_tensor(labels.offsets[:-1]),
        )
        return (vectors + torch.nn.functional.embedding_bag(*bags)).view(*rows.shape, -1)

    def users(self, users, known):
        histories = self.log.histories(users, known, 50)
        clicks, lengths = self.items(histories.padded(50)), torch.as_tensor(histories.lengths)
        return self.network.served(clicks, torch.arange(len(users)), lengths)

    def loss(self, sampler, samples, random):
        skipped = sampler.skipped.take(sampler.sources[samples])
        picks = random.integers(skipped.lengths[:, None], size=(len(samples), 4))
        negatives = skipped.values[skipped.offsets[:-1, None] + picks]
        items = self.items(np.column_stack([sampler.clicked[samples], negatives]))
        users = self.users(sampler.users[samples], sampler.known[samples])
        return -(items * users[:, None]).sum(2).log_softmax(1)[:, 0].mean()

    @torch.no_grad()
    def auc(self, cases):
        self.network.eval()
        values = []
        for part in map(cases.take, spans(len(cases), 16)):
            users, shown = self.users(part.users, part.known), part.shown
            scores = (self.items(shown.values) * users[shown.rows]).sum(1).numpy()
            ranks = ranking.impression_ranks(
                type(shown)(scores, shown.offsets), shown.within(part.clicked)
            )
            values.append(metrics.auc(ranks, shown.lengths))
        return np.nanmean(np.concatenate(values))


@app.command
def scale(*, users: int = 100_000, items: int = 100_000):
    """Peak memory of `evenhand rec recommend`, on simulated users with 50 clicks each."""
    random, news = np.random.default_rng(0), simulated_news(300)
    catalogue = news.items[random.integers(news.items.height, size=items)]
    longer = pl.col("title") + ": " + pl.col("title").shuffle(0)
    clicks = {
        "user": np.arange(users).repeat(50),
        "item": random.integers(items, size=users * 50),
        "time": random.integers(10**9, size=users * 50),
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rec.train(news.log(), epochs=1, out=folder / "model")
        catalogue.with_columns(longer, item=np.arange(items)).write_csv(folder / "items.csv")
        pl.DataFrame(clicks).write_csv(folder / "interactions.csv")
        arguments = ["rec", "recommend", folder / "model", folder, "--out", folder / "lists.csv"]
        child = subprocess.Popen([sys.executable, "-m", "evenhand", *arguments])
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, "recommend failed"
    print(f"Peak {usage.ru_maxrss / 1e6:.2f} GB, {usage.ru_utime + usage.ru_stime:.0f} CPU s")


@app.command
def devices(*, users: int = 20_000, width: int = 64, device: tuple[str, ...] = ("cpu", "cuda")):
    """Seconds on the clock to train `robust` on a simulated log, and what it reaches."""
    log = simulated_news(users).log()
    for each in device:
        rec.train(simulated_news(60).log(), epochs=1, device=each)  # start warm
        started = time.perf_counter()
        options = {"width": width, "device": each, "brief": True, "progress": False}
        report = rec.train(log, attribute="gender", **options).report
        whole, epochs = time.perf_counter() - started, report.epochs
        leaks = report.audit.verdicts["value"].round(3).to_list()
        print(
            f"{each}: {whole:.0f} s, {epochs['seconds'].sum():.0f} in {len(epochs)} epochs;",
            end=" ",
        )
        auc = report.evaluation.value("auc", "impressions")
        print(f"click AUC {auc:.3f}; leaks {leaks}", flush=True)


if __name__ == "__main__":
    app()
