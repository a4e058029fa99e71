"""Explanations, searches and the newer repairs: beside their peers, and at size."""

import json
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
from estimators_data import acs_bands, acs_sample
from timing import bench
from timing.clock import timed
from timing.targets import faster, under

import evenhand as eh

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
        theirs, gap = peer(job, rows)
        faster(
            f"`explain`, {model}, 50,000 (gap {why.gaps['value'].item():.3f}); {name} ({gap:.3f})",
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


PARTS = (explaining, searching)


def run(data, only=None):
    bench.print_header("Job; compared with", "evenhand", "Other", "Ratio", "Target", "")
    for part in PARTS:
        if part.__name__ in (only or [part.__name__]):
            part(data)
