"""The project's speed targets, each as a ratio with both sides from this run."""

import sys

from timing import bench
from timing.bench import DECIDED, FRONTIER, SCORED, TEXTBOOK, seconds
from timing.clock import timed, timed_process
from timing.workloads import Shape

import evenhand as eh

MILLION, TWENTY = Shape(1_000_000), Shape(50_000, 20)
BY_DECISION = "'group', 'outcome', 'decision'"
BY_SCORE = "'group', 'outcome', (pl.col('score') * 4096).floor()"


def _ours(name, shape, options):
    rows = bench.frame(shape)
    return timed(lambda: getattr(eh, name)(rows, **options))


def faster(job, ours, theirs, least):
    ratio = theirs / ours
    bench.print_row(
        job,
        seconds(ours),
        seconds(theirs),
        f"{ratio:,.1f}× faster",
        f"≥ {least}×",
        "met" if ratio >= least else "MISSED",
    )


def within(job, ours, other, most):
    ratio = ours / other
    bench.print_row(
        job,
        seconds(ours),
        seconds(other),
        f"{ratio:.2f}× as long",
        f"≤ {most}×",
        "met" if ratio <= most else "MISSED",
    )


def under(job, value, most, unit):
    bench.print_row(
        job,
        f"{value:.3g} {unit}",
        "",
        "",
        f"≤ {most:g} {unit}",
        "met" if value <= most else "MISSED",
    )


def against_peers():
    races = [
        ("Audit, 1M decisions; aequitas", "audit", MILLION, DECIDED, "aequitas_audit", 3),
        ("Audit, 1M decisions; fairlearn", "audit", MILLION, DECIDED, "fairlearn_audit", 500),
        (
            "Thresholds, 1M scores; error-parity",
            "repair",
            MILLION,
            TEXTBOOK,
            "error_parity_repair",
            5,
        ),
        ("Thresholds, 1M scores; fairlearn", "repair", MILLION, TEXTBOOK, "fairlearn_repair", 100),
        ("Platt, 1M scores; scikit-learn", "calibrate", MILLION, SCORED, "sklearn_platt", 5),
        (
            "Thresholds, 20 groups, 50,000; error-parity",
            "repair",
            TWENTY,
            TEXTBOOK,
            "error_parity_repair",
            20,
        ),
        (
            "Frontier, 28 points, 50,000; error-parity",
            "frontier",
            Shape(50_000),
            FRONTIER,
            "error_parity_frontier",
            30,
        ),
        ("Audit, 50,000; aequitas", "audit", Shape(50_000), DECIDED, "aequitas_audit", 1),
        ("Audit, 1,000; aequitas", "audit", Shape(1_000), DECIDED, "aequitas_audit", 1),
    ]
    for job, name, shape, options, peer_job, least in races:
        faster(job, _ours(name, shape, options)[0], bench.peer(peer_job, shape)[0], least)
    for shape in (TWENTY, MILLION):
        ours = _ours("repair", shape, TEXTBOOK)[1].overall.filter(measure="accuracy")["fitted"][0]
        difference = abs(ours - bench.peer("error_parity_repair", shape)[1])
        under(
            f"Optimum against error-parity's, {shape.rows:,} rows", difference, 0.0002, "accuracy"
        )
    policy, rows = bench.policy_for(MILLION), bench.frame(MILLION)
    ours = timed(lambda: policy.probability(rows))[0]
    faster("`probability`, 1M rows; fairlearn", ours, bench.peer("fairlearn_apply", MILLION)[0], 3)
    person = rows.row(0, named=True)
    ours = timed(lambda: [policy.decide(person, id="person") for _ in range(100)])[0] / 100
    faster(
        "One person's decision; fairlearn", ours, bench.peer("fairlearn_apply_one", MILLION)[0], 5
    )
    small = bench.command("audit", bench.file(Shape(1_000), "csv"), **DECIDED)[0]
    imported = timed_process(sys.executable, "-c", "import fairlearn.metrics")[0]
    faster("`evenhand audit`, small file; `import fairlearn.metrics`", small, imported, 1)


def against_itself():
    for shape in (TWENTY, MILLION):
        asked = TEXTBOOK | {"tolerance": 0.15}
        promise = _ours("repair", shape, asked | {"confidence": 0.95})[0]
        within(
            f"A promise, {shape.rows:,} rows; the textbook fit",
            promise,
            _ours("repair", shape, asked)[0],
            3,
        )
    many = _ours("repair", Shape(1_000_000, 500), TEXTBOOK | {"confidence": 0.95})[0]
    under("Repair of 500 groups, 1M rows", many, 10, "s")


def on_large_files(rows):
    with_score = SCORED | {"threshold": 0.5}
    for shape, suffix, most in (
        (Shape(rows // 10, text=True), "csv", 3),
        (Shape(rows, text=True), "parquet", 2),
    ):
        path, name = bench.file(shape, suffix), f"{shape.rows / 1e6:g}M rows of {suffix}"
        decisions, scores = (bench.command("audit", path, **each) for each in (DECIDED, with_score))
        within(
            f"Audit of decisions, {name}; bare group-by",
            decisions[0],
            bench.bare_group_by(path, BY_DECISION)[0],
            most,
        )
        within(
            f"Audit of scores, {name}; bare group-by",
            scores[0],
            bench.bare_group_by(path, BY_SCORE)[0],
            most,
        )
        repair = bench.command("repair", path, **with_score, criterion="separation", tolerance=0.02)
        within(f"Repair, {name}; the audit of scores", repair[0], scores[0], 2)
        under(
            f"Peak memory of those three, {name}",
            max(decisions[1], scores[1], repair[1]),
            1000,
            "MB",
        )
    tenth = bench.command(
        "audit", bench.file(Shape(rows // 10, text=True), "parquet"), **with_score
    )
    within("Ten times the rows; a tenth of them", scores[0], tenth[0], 11)


def run(largest):
    bench.print_header("job; compared with", "evenhand", "other", "ratio", "target", "")
    against_peers()
    against_itself()
    on_large_files(largest)
