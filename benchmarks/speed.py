"""Time evenhand beside its peers and the bare floor. Run it with `make bench`."""

import argparse
import compileall
import os

# Both sides get one thread. This has to be set before NumPy and Polars load.
os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
)

from timing import bench, matrix, targets

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", default=["targets", "matrix"])
parser.add_argument("--sizes", nargs="+", type=int, default=matrix.SIZES)
parser.add_argument("--largest", type=int, default=100_000_000, help="rows in the largest file")
arguments = parser.parse_args()

# pip compiles what it installs, but not a checkout.
compileall.compile_dir(bench.ROOT / "src", quiet=1)
if "targets" in arguments.parts:
    targets.run(arguments.largest)
if "matrix" in arguments.parts:
    matrix.run(arguments.sizes)
