"""Times the compilation of each workload's kernels, with an empty cache.

    python3 compilation.py

Prints how many kernels a workload compiles, and the milliseconds that each adds to its first call.
"""

from __future__ import annotations

import functools
import os
import statistics
import tempfile

import gpulib
import libraries
import numpy as np
from compare import SETS

SIDE = 256


def main() -> None:
    library = libraries.load("gpulib")
    gpulib.synchronize(gpulib.arange(9) >> 1)  # starts the compiler
    costs = []
    for members in SETS.values():
        for title, (make_inputs, program) in members.items():
            inputs = map(library.upload, make_inputs(np.random.default_rng(0), SIDE))
            run = functools.partial(program, gpulib, *inputs)
            before = gpulib.counters()["compilations"]
            first = library.milliseconds(run)
            if kernels := gpulib.counters()["compilations"] - before:
                costs.append((first - library.milliseconds(run)) / kernels)
                print(f"{title:16}{kernels:4}{costs[-1]:8.1f}", flush=True)
    print(f"median {statistics.median(costs):.1f}, most {max(costs):.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"GPULIB_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1"}
        main()
