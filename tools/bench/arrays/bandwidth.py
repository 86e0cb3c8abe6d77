"""Times large operations that memory alone should limit, in turns with a copy.

    python3 bandwidth.py [SIDE]

Prints each one's bytes read and written over its median time, in GB/s and as a share of the copy's.
"""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable

import gpulib as gp
import libraries

ROUNDS = 25


def main() -> None:
    side = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    x, y = (gp.random.Generator(seed).random((side, side), dtype=gp.float32) for seed in (1, 2))
    # With the number of arrays that each moves.
    operations: dict[str, tuple[int, Callable[[], gp.Array]]] = {
        "copy": (2, x.copy),
        "add": (3, lambda: x + y),
        "hypotenuse": (3, lambda: gp.sqrt(x * x + y * y)),
        "sum": (1, lambda: gp.sum(x)),
        "max": (1, lambda: gp.max(x)),
        "dot": (2, lambda: gp.sum(x * y)),
        "sum_rows": (1, lambda: gp.sum(x, axis=1)),
        "sum_columns": (1, lambda: gp.sum(x, axis=0)),
    }
    library = libraries.load("gpulib")
    times: dict[str, list[float]] = {name: [] for name in operations}
    for _ in range(ROUNDS):
        for name, (_, work) in operations.items():
            times[name].append(library.milliseconds(work))
    rates = {
        name: arrays * x.nbytes / statistics.median(times[name]) / 1e6
        for name, (arrays, _) in operations.items()
    }
    for name, rate in rates.items():
        print(f"{name:16}{rate:8.0f}{rate / rates['copy']:8.0%}")


if __name__ == "__main__":
    main()
