"""Explanations, searches and the newer repairs: beside their peers, and at size."""

import json
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
from estimators_data import (
    ACS_FEATURES,
    EDUCATION,
    accuracy,
    acs_bands,
    acs_education,
    acs_hours,
    acs_sample,
    gap,
)
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss, mean_squared_error
from timing import bench
from timing.clock import timed
from timing.targets import faster, under

import evenhand as eh
from evenhand.estimators import alternatives

CODES = ["RELP", "COW", "MAR"]
CONTROLS = {"controls": ["SCHL", "WKHP", "AGEP", *CODES], "categorical": CODES}


def peer(job, rows):
    """A peer's seconds and result, from the environment that `make peers` builds."""
    bench.WORK.mkdir(exist_ok=True)
    rows.write_parquet(path := bench.WORK / "peer.parquet")
    command = [
        bench.ROOT / ".venv-peers/bin/python",
        Path(__file__).with_name("feature_peers.py"),
        job,
        path,
    ]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def wide_file(rows, columns=30):
    """Simulated: numbers `x0`, ..., of which every third is a category; a group and a decision."""
    path = bench.WORK / f"wide-{rows}.parquet"
    if not path.exists():
        random, parts = np.random.default_rng(0), []
        for start in range(0, rows, 1_000_000):
            size = min(rows - start, 1_000_000)
            group = random.random(size) < 0.3
            X = random.normal(0.1 * group, size=(columns, size)).round(3)
            table = {
                f"x{at}": pl.Series(list("abcde")).gather((each + 2.5).clip(0, 4).astype(int))
                if at % 3 == 2
                else each
                for at, each in enumerate(X)
            }
            outcome = random.logistic(size=size) < X[:4].sum(axis=0)
            parts.append(bench.WORK / f"part-{start}.parquet")
            pl.DataFrame(
                table | {"group": group, "outcome": outcome, "decision": X[:3].sum(axis=0) > 0}
            ).write_parquet(parts[-1])
        pl.scan_parquet(parts).sink_parquet(path)
        for part in parts:
            part.unlink()
    return path


def explaining(data):
    rows = acs_sample(data)
    for model, job, name, least in (
        ("logit", "statsmodels_logit", "statsmodels", 3),
        ("boosting", "doubleml", "DoubleML", 2),
    ):
        ours, why = timed(
            lambda model=model: eh.explain(
                rows, groups="SEX", reference=1, decision="PINCP", **CONTROLS, model=model
            )
        )
        theirs, their_gap = peer(job, rows)
        faster(
            f"`explain`, {model}, 50,000 (gap {why.gaps['value'].item():.3f}); {name} "
            f"({their_gap:.3f})",
            ours,
            theirs,
            least,
        )
    controls = ",".join(f"x{at}" for at in range(30))
    seconds, memory = bench.command(
        "explain", wide_file(10_000_000), groups="group", decision="decision", control=controls
    )
    under(f"`evenhand explain`, 10M rows and 30 controls, in {seconds:.0f} s", memory, 1000, "MB")


def searching(data):
    rows, wrong = acs_bands(data)
    table = rows.with_columns(wrong=wrong)
    ours, _ = timed(
        lambda: eh.subgroups(table, features=rows.columns, decision="wrong", adverse=True)
    )
    faster("`subgroups`, 50,000; AIF360's `bias_scan`", ours, peer("aif360_scan", table)[0], 10)
    faster("`subgroups`, 50,000; fairaudit", ours, peer("fairaudit_flags", table)[0], 30)
    features = ",".join(f"x{at}" for at in range(12))
    seconds, memory = bench.command(
        "subgroups", wide_file(10_000_000), label="outcome", decision="decision", feature=features
    )
    under("`evenhand subgroups`, 10M rows and 12 features", seconds, 60, "s")
    under("Its peak memory", memory, 2000, "MB")


def _sides(rows, fitted):
    """The rows marked for a peer, those to fit on, and those to test on."""
    return rows.with_columns(test=pl.int_range(pl.len()) >= fitted), rows[:fitted], rows[fitted:]


def deploying(data):
    rows, train, test = _sides(acs_sample(data, 250_000)[*ACS_FEATURES, "PINCP", "SEX"], 50_000)
    X, new = (each[ACS_FEATURES].to_pandas() for each in (train, test))
    y, sex = test["PINCP"].to_numpy(), test["SEX"].to_numpy()
    theirs, decided = peer("exponentiated_gradient", rows)
    their_gap = gap("independence", decided := np.array(decided), y, sex)
    options = {"tolerance": their_gap, "confidence": None, "drop_features": False}
    learner = LGBMClassifier(verbose=-1, n_jobs=1)
    ours, found = timed(
        lambda: alternatives(learner, X, train["PINCP"], sensitive_features=train["SEX"], **options)
    )
    faster("`alternatives`, 50,000; `GridSearch`", ours, peer("grid_search", rows)[0], 3)
    faster("`alternatives`, 50,000; `ExponentiatedGradient`", ours, theirs, 2)
    own = found.predict(new)
    gaps = f"{gap('independence', own, y, sex):.3f} against {their_gap:.3f}"
    under(
        f"Its accuracy under that peer's, at test gaps of {gaps}",
        accuracy(decided, y) - accuracy(own, y),
        0.002,
        "",
    )


def multicalibrating(data):
    rows, train, test = _sides(acs_sample(data, 250_000), 50_000)
    codes = [*CODES, "SEX", "RAC1P"]
    options = {
        "label": "PINCP",
        "score": "score",
        "features": ["SCHL", "WKHP", "AGEP", *codes],
        "categorical": codes,
    }
    ours, fixed = timed(lambda: eh.calibrate(train, **options))
    theirs, chances = peer("mcgrad", rows)
    faster("Multicalibration, 50,000; MCGrad", ours, theirs, 10)
    before, own, other = (
        log_loss(test["PINCP"], each) for each in (test["score"], fixed.transform(test), chances)
    )
    under(f"Its test log loss ({before:.4f} to {own:.4f}) over MCGrad's", own - other, 0.0005, "")
    drawn = rows.with_columns(
        PINCP=np.random.default_rng(0).random(len(rows)) < rows["score"].to_numpy()
    )
    _, train, test = _sides(drawn, 50_000)
    after = eh.calibrate(train, **options).transform(test)
    under(
        "What it adds to a calibrated score's log loss",
        log_loss(test["PINCP"], after) - log_loss(test["PINCP"], test["score"]),
        0.0005,
        "",
    )


def classes_and_numbers(data):
    textbook = {"criterion": "independence", "confidence": None}
    rows, train, test = _sides(acs_education(data), 20_000)
    ours, policy = timed(
        lambda: eh.repair(train, groups="race", score=EDUCATION, tolerance=0.02, **textbook)
    )
    theirs, decided = peer("linear_post", rows)
    faster("Five classes, four groups, 20,000; LinearPost", ours, theirs, 10)
    truth = test["band"].to_numpy()
    own = policy.probability(test)[np.arange(len(test)), truth].mean()
    under(
        f"Its test accuracy ({own:.4f}) under LinearPost's",
        np.mean(truth == decided) - own,
        0.002,
        "",
    )

    rows, train, test = _sides(acs_hours(data)[:100_000], 50_000)
    ours, moved = timed(
        lambda: eh.repair(train, groups="SEX", prediction="hours", **textbook).transform(test)
    )
    theirs, others = peer("equipy", rows)
    faster("A number, fitted on 50,000 and applied to 50,000; EquiPy", ours, theirs, 2)
    own, other = (mean_squared_error(test["WKHP"], each) for each in (moved, others))
    under(f"Its test MSE ({own:.1f}) over EquiPy's", 100 * (own / other - 1), 1, "%")


PARTS = (explaining, searching, deploying, multicalibrating, classes_and_numbers)


def run(data, only=None):
    bench.print_header("Job; compared with", "evenhand", "Other", "Ratio", "Target", "")
    for part in PARTS:
        if part.__name__ in (only or [part.__name__]):
            part(data)
