"""Time evenhand beside its peers and the bare floor. Run it with `make bench`."""

import argparse
import compileall
import os
import subprocess
import sys
from pathlib import Path

# Both sides get one thread. This has to be set before NumPy and Polars load.
os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
)

from timing import bench, corners, features, matrix, targets

PARTS = ("targets", "corners", "features", "matrix", "estimators", "rec")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--data", type=Path, help="the real tables, which the features need")
parser.add_argument("--only", nargs="+", choices=[each.__name__ for each in features.PARTS])
parser.add_argument("--sizes", nargs="+", type=int, default=matrix.SIZES)
parser.add_argument("--largest", type=int, default=100_000_000, help="rows in the largest file")
parser.add_argument("--aif360", metavar="PYTHON", help="an interpreter that has AIF360")
parser.add_argument("--mind", metavar="FOLDER", help="a MIND log")
parser.add_argument("--sasrec", nargs=2, metavar=("MOVIELENS_100K", "RECBOLE_PYTHON"))
arguments = parser.parse_args()


def run(script, *words):
    subprocess.run([sys.executable, bench.ROOT / "benchmarks" / script, *words], check=True)


# pip compiles what it installs, but not a checkout.
compileall.compile_dir(bench.ROOT / "src", quiet=1)
if "targets" in arguments.parts:
    targets.run(arguments.largest)
if "corners" in arguments.parts:
    corners.run()
if "features" in arguments.parts and arguments.data:
    features.run(arguments.data, arguments.only)
if "estimators" in arguments.parts:
    run("estimators_speed.py", *(["--aif360-python", arguments.aif360] if arguments.aif360 else []))
if "rec" in arguments.parts:
    run("rec_speed.py", "scale")
    if arguments.mind:
        run("rec_speed.py", "titles", arguments.mind)
    if arguments.sasrec:
        run("rec_speed.py", "sasrec", *arguments.sasrec)
if "matrix" in arguments.parts:
    matrix.run(arguments.sizes)
