"""What both halves of the speed benchmark share: files, the peers' processes, and our calls."""

import json
import subprocess
import sys
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from timing.clock import timed_process
from timing.workloads import columns

import evenhand as eh

ROOT = Path(__file__).parents[2]
WORK = ROOT / "benchmarks" / ".work"
_BATCH = 5_000_000
_FLAGS = {
    "groups": "group",
    "controls": "control",
    "features": "feature",
}

DECIDED = {"groups": "group", "label": "outcome", "decision": "decision"}
SCORED = {"groups": "group", "label": "outcome", "score": "score"}
TEXTBOOK = SCORED | {"criterion": "separation", "confidence": None}
FRONTIER = TEXTBOOK | {"tolerance": np.linspace(0, 0.135, 28).round(3).tolist()}


@lru_cache(maxsize=1)
def frame(shape):
    return _batch(shape, 0)


def _batch(shape, start):
    rows = {
        name: each.tolist() if each.dtype == object else each
        for name, each in columns(shape, 7 + start).items()
    }
    return pl.DataFrame(rows).with_row_index("person", start)


def file(shape, suffix):
    """Write a log once, in batches, and keep it between runs."""
    path = WORK / f"{'-'.join(map(str, map(int, shape)))}.{suffix}"
    if not path.exists():
        WORK.mkdir(exist_ok=True)
        starts = range(0, shape.rows, _BATCH)
        parts = [WORK / f"part-{start}.parquet" for start in starts]
        for start, part in zip(starts, parts, strict=True):
            _batch(shape._replace(rows=min(_BATCH, shape.rows - start)), start).write_parquet(
                part, compression="uncompressed"
            )
        getattr(pl.scan_parquet(parts), f"sink_{suffix}")(scratch := WORK / "partial")
        scratch.rename(path)
        for part in parts:
            part.unlink()
    return path


def flags(options):
    for name, value in options.items():
        flag = "--" + _FLAGS.get(name, name).replace("_", "-")
        if isinstance(value, dict):
            value = ",".join(f"{key}={each}" for key, each in value.items())
        if value is True:
            yield flag
            continue
        for each in value if isinstance(value, list) else [value]:
            yield from (flag, "none" if each is None else each)


def command(*arguments, **options):
    """Seconds and peak MB of one evenhand command."""
    return timed_process(sys.executable, "-m", "evenhand", *arguments, *flags(options))


def bare_group_by(path, keys):
    """Seconds and peak MB of a process that only counts a file's rows by these keys."""
    scan = f"pl.scan_{path.suffix[1:]}({str(path)!r})"
    code = f"import polars as pl; {scan}.group_by({keys}).len().collect(engine='streaming')"
    return timed_process(sys.executable, "-c", code)


def policy_for(shape):
    return eh.repair(frame(shape)[:20_000], force=True, **SCORED, criterion="separation")


@cache
def _peer_process(environment):
    python = ROOT / environment / "bin" / "python" if environment else sys.executable
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([python, Path(__file__).with_name("peers.py")], text=True, **pipes)


@cache
def peer(job, shape):
    """A peer's seconds and result. The seconds are None if it failed."""
    environments = {"aequitas": ".venv-aequitas", "error": ".venv-error-parity"}
    process = _peer_process(environments.get(job.split("_")[0]))
    print(json.dumps([job, shape]), file=process.stdin, flush=True)
    return tuple(json.loads(process.stdout.readline()))


def seconds(value):
    if value is None:
        return "fails"
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
