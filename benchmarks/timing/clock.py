"""CPU seconds, as the best of a few runs. Other work on the machine barely moves them."""

import subprocess
import time

_ENOUGH_SECONDS = 1.0
_MOST_RUNS = 25


def best_of(measure):
    """Repeat a measurement, which returns its seconds first, until enough time is spent."""
    runs = [measure()]
    while sum(run[0] for run in runs) < _ENOUGH_SECONDS and len(runs) < _MOST_RUNS:
        runs.append(measure())
    return min(runs, key=lambda run: run[0])


def timed(call):
    """A call's seconds, and its result."""

    def measure():
        start = time.process_time()
        result = call()
        return time.process_time() - start, result

    return best_of(measure)


def timed_process(*command):
    """A command's seconds from start to exit, and its peak memory in MB (on Linux)."""

    def measure():
        # A child's peak starts at its parent's, so GNU time, which is small, is the parent.
        measured = ["/usr/bin/time", "-f", "%U %S %M", *map(str, command)]
        done = subprocess.run(
            measured, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
        return user + system, kilobytes / 1024

    return best_of(measure)
