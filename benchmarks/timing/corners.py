"""Where time could grow out of proportion: many groups, small frames, workbooks, new commands."""

import signal
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import polars as pl
from timing import bench
from timing.bench import DECIDED, SCORED, TEXTBOOK, WORK, seconds
from timing.clock import timed
from timing.features import wide_file
from timing.targets import faster, under, within
from timing.workloads import Shape, columns

import evenhand as eh
from evenhand.estimators import alternatives_table

SEPARATION = SCORED | {"criterion": "separation", "force": True}


def many_groups():
    def time_of(call, shape, options):
        rows = bench.frame(shape)
        return timed(lambda: call(rows, **options))[0]

    for rows in (50_000, 1_000_000):
        many, few = (time_of(eh.audit, Shape(rows, groups), SCORED) for groups in (60, 2))
        within(f"Audit of {rows:,} scores, 60 groups; 2 groups", many, few, 3)
    for words, rows in (("1M rows", (10**6, 10**6)), ("1,000 rows each", (1_800_000, 180_000))):
        shapes = map(Shape, rows, (1800, 180), strict=True)
        many, few = (time_of(eh.repair, shape, SEPARATION) for shape in shapes)
        within(f"Separation repair, 1,800 groups; 180 groups; {words}", many, few, 12)


def interrupting():
    """The longest wait after Ctrl-C, at each half second of a repair."""
    path = bench.file(Shape(1_000_000, 1800), "parquet")
    command = [sys.executable, "-m", "evenhand", "repair", path, *map(str, bench.flags(SEPARATION))]
    waits = []
    for delay in range(2, 40):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, **quiet) as process:
            time.sleep(delay / 2)
            if process.poll() is not None:
                break
            process.send_signal(signal.SIGINT)
            sent = time.perf_counter()
        waits.append(time.perf_counter() - sent)
    under("Ctrl-C during a repair of 1,800 groups", max(waits), 1, "s")


def from_pandas():
    for job, call, shape, options, peer, least in (
        (
            "Thresholds, 20 text groups, 50,000, pandas; error-parity",
            eh.repair,
            Shape(50_000, 20, True),
            TEXTBOOK,
            "error_parity_repair",
            20,
        ),
        (
            "Audit, 6 text groups, 30,000, pandas; aequitas",
            eh.audit,
            Shape(30_000, 6, True),
            DECIDED,
            "aequitas_audit",
            2,
        ),
    ):
        ours = timed(partial(call, pd.DataFrame(columns(shape)), **options))[0]
        faster(job, ours, bench.peer(peer, shape)[0], least)


def workbooks():
    shape, book, saved = Shape(100_000, 4, True), WORK / "people.xlsx", WORK / "policy.json"
    more = {"name": pl.format("Person {}", "person"), "income": pl.col("score") * 1e5}
    bench.frame(shape).with_columns(**more, day=pl.date(2025, 1, 1)).write_excel(book)
    bench.policy_for(shape).save(saved)
    taken = bench.command("apply", saved, book, id="person", prefix="new_", out=WORK / "out.xlsx")
    under("`apply`, xlsx to xlsx, 100,000 rows of 8 columns", taken[0], 8, "s")


def newer_features(sizes):
    """Each through Python and the command line, beside one group-by of the same frame."""
    some = [f"x{at}" for at in range(6)]
    by_group = {"groups": "group"}
    jobs = {
        "explain": ("explain", by_group | {"decision": "decision", "controls": some}),
        "subgroups": ("subgroups", {"label": "outcome", "decision": "decision", "features": some}),
        "multicalibrate": ("calibrate", {"label": "outcome", "score": "p", "features": some}),
        "repair of classes": (
            "repair",
            by_group
            | {"score": {name: f"p_{name}" for name in "abc"}, "criterion": "independence"},
        ),
        "repair of a number": (
            "repair",
            by_group | {"prediction": "x0", "criterion": "independence"},
        ),
        "audit from probabilities": (
            "audit",
            {"group_probabilities": {"a": "p", "b": "q"}, "decision": "decision"},
        ),
        "alternatives": (
            "alternatives",
            by_group | {"label": "outcome", "features": some, "budget": 0.3, "min_ratio": 0.8},
        ),
    }
    bench.print_header("Job", "Rows", "Floor", "Python", "Command", "MB")
    for size in sizes:
        chance = 1 / (1 + (-pl.col("x1")).exp())
        other = 1 / (1 + (-pl.col("x3")).exp())
        rows = pl.read_parquet(wide_file(size), columns=[*some, "group", "outcome", "decision"])
        rows = rows.with_columns(
            p=chance,
            q=1 - chance,
            p_a=chance,
            p_b=(1 - chance) * other,
            p_c=(1 - chance) * (1 - other),
        )
        rows.write_parquet(path := WORK / "features.parquet")
        floor = timed(rows.lazy().group_by("group", "decision").len().collect)[0]
        for job, (name, options) in jobs.items():
            call = alternatives_table if name == "alternatives" else getattr(eh, name)
            python = timed(partial(call, rows, **options))[0]
            command = bench.command(name, path, **options)
            bench.print_row(
                job,
                f"{size:,}",
                seconds(floor),
                seconds(python),
                seconds(command[0]),
                f"{command[1]:,.0f}",
            )


def run():
    WORK.mkdir(exist_ok=True)
    bench.print_header("job; compared with", "evenhand", "other", "ratio", "target", "")
    for part in (many_groups, interrupting, from_pandas, workbooks):
        part()
    newer_features((2_000, 500_000))
