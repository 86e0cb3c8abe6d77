"""Times the compilation of each workload's kernels, with an empty cache.

    python3 compilation.py

Prints how many kernels a workload compiles, and the milliseconds that each adds to its first call,
as the median of several processes.
"""

from __future__ import annotations

import functools
import multiprocessing
import os
import statistics
import tempfile

import gpulib
import libraries
import numpy as np
from compare import SETS

SIDE, PROCESSES = 256, 5


def first_calls() -> dict[str, tuple[int, float]]:
    """The number of kernels and the cost of each, for the workloads that compile any."""
    library = libraries.load("gpulib")
    gpulib.synchronize(gpulib.arange(9) >> 1)  # starts the compiler
    costs = {}
    for members in SETS.values():
        for title, (make_inputs, program) in members.items():
            inputs = map(library.upload, make_inputs(np.random.default_rng(0), SIDE))
            run = functools.partial(program, gpulib, *inputs)
            before = gpulib.counters()["compilations"]
            first = library.milliseconds(run)
            if kernels := gpulib.counters()["compilations"] - before:
                costs[title] = kernels, (first - library.milliseconds(run)) / kernels
    return costs


def main() -> None:
    runs = []
    for _ in range(PROCESSES):
        with tempfile.TemporaryDirectory() as folder:
            os.environ |= {"GPULIB_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1"}
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                runs.append(pool.apply(first_calls))
    costs = []
    for title, (kernels, _cost) in runs[0].items():
        costs.append(statistics.median(run[title][1] for run in runs))
        print(f"{title:16}{kernels:4}{costs[-1]:8.1f}")
    print(f"median {statistics.median(costs):.1f}, most {max(costs):.1f}")


if __name__ == "__main__":
    main()
