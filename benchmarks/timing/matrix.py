"""Every feature, through Python and the command line, at each size and shape."""

import polars as pl
from timing import bench
from timing.bench import DECIDED, FRONTIER, SCORED, TEXTBOOK, WORK, seconds
from timing.clock import timed
from timing.workloads import Shape

import evenhand as eh

SIZES = (1_000, 100_000, 10_000_000)
# Each pair of choices (groups, their type, ties) occurs once.
SHAPES = ((2, False, False), (2, True, True), (50, False, True), (50, True, False))

PROMISE = TEXTBOOK | {"confidence": 0.95, "tolerance": 0.1, "force": True}
# Each job's command, its options, and the fastest peer.
JOBS = {
    "audit decisions": ("audit", DECIDED, "aequitas_audit"),
    "audit scores": ("audit", SCORED | {"threshold": 0.5}, "sklearn_curves"),
    "repair, textbook": ("repair", TEXTBOOK, "error_parity_repair"),
    "repair, promise": ("repair", PROMISE, "error_parity_repair"),
    "calibrate": ("calibrate", SCORED, "sklearn_platt"),
    "frontier": ("frontier", FRONTIER, "error_parity_frontier"),
}
_MOST_FRONTIER_ROWS = 100_000  # past this, or with many groups, the peer takes minutes


def _row(job, shape, floor, python, peer_job, command):
    peer = "not run"
    if peer_job:
        theirs = bench.peer(peer_job, shape)[0]
        peer = seconds(theirs) + (f" ({theirs / python:,.1f}×)" if theirs else "")
    bench.print_row(
        job, shape, seconds(floor), seconds(python), peer, seconds(command[0]), f"{command[1]:,.0f}"
    )


def _time_shape(shape):
    rows, path = bench.frame(shape), bench.file(shape, "parquet")
    floor = timed(
        lambda: rows.lazy().group_by("group", "outcome", pl.col("score") >= 0.5).len().collect()
    )[0]
    for job, (name, options, peer_job) in JOBS.items():
        if name == "frontier" and (shape.rows > _MOST_FRONTIER_ROWS or shape.groups > 2):
            peer_job = None
        python = timed(lambda name=name, options=options: getattr(eh, name)(rows, **options))[0]
        _row(job, shape, floor, python, peer_job, bench.command(name, path, **options))
    policy = bench.policy_for(shape)
    policy.save(saved := WORK / "policy.json")
    applied = bench.command(
        "apply", saved, path, id="person", prefix="new_", out=WORK / "decided.parquet"
    )
    _row(
        "apply",
        shape,
        floor,
        timed(lambda: policy.decide(rows, id="person"))[0],
        "fairlearn_apply",
        applied,
    )
    options, page = JOBS["audit scores"][1], WORK / "report.html"
    python = timed(lambda: eh.write_report(eh.audit(rows, **options), page))[0]
    _row(
        "audit and report",
        shape,
        floor,
        python,
        None,
        bench.command("audit", path, html=page, **options),
    )
    if shape.rows == SIZES[0]:
        target = {"table": "people", "id": "person", "dialect": "postgres", "prefix": "new_"}
        _row(
            "export",
            shape,
            floor,
            timed(lambda: policy.to_sql(**target))[0],
            None,
            bench.command("export", saved, **target),
        )


def run(sizes):
    for size in sizes:
        bench.print_header(
            f"{size:,} rows", "groups, scores", "floor", "Python", "peer", "command", "MB"
        )
        for shape in SHAPES:
            _time_shape(Shape(size, *shape))
