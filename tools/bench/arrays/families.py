"""Times each family of operations through Python and through C, beside NumPy or CuPy.

    python3 families.py numpy --sizes 1000 1000000 100000000

Prints median microseconds, and the peer's time over gpulib's from Python.
"""

from __future__ import annotations

import argparse
import functools
import math
import statistics
import subprocess
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import libraries
import numpy as np

MAX_PRODUCT_SIDE = 4095
QUEUED = ["x + y", "x * 2.0", "x < y", "xp.sin(x)", "x // y", "z / z", "xp.sum(x)"]
QUEUED += ["x.astype(xp.float64)", "x.copy()", "xp.zeros(1)", "x[1:]"]
ROUNDS, SECONDS_PER_TURN = 3, 0.03


class Inputs:
    """As `gpulib bench --operations` makes them: every length is odd, but for the FFTs'."""

    def __init__(self, library: libraries.Library, size: int) -> None:
        xp = library.xp
        self.is_ours = xp.__name__ == "gpulib"
        self.rng = xp.random.Generator(1) if self.is_ours else xp.random.default_rng(1)
        self.n, side = size | 1, math.isqrt(size) | 1
        self.x, self.y = (self.rng.random(self.n, dtype=xp.float32) for _ in range(2))
        self.m = self.rng.random((side, side), dtype=xp.float32)
        self.wide = self.x.astype(xp.float64)
        self.z = self.x + 1j * self.y
        self.k = (self.x * 1e6).astype(xp.int32)
        self.u = (self.x * 255).astype(xp.uint8)
        self.places = self.wide * (self.n - 1)
        self.index = self.places.astype(xp.int64)
        self.mask = self.x < 0.5
        self.table = xp.linspace(0, 1, 1001, dtype=xp.float32)
        self.knots = xp.arange(1001, dtype=xp.float32)
        self.on_table = self.x * 1000
        self.target = self.y.copy()
        self.factor = self.m[:MAX_PRODUCT_SIDE, :MAX_PRODUCT_SIDE].copy()
        self.signal = self.z[:size].copy()
        self.image = self.m[: math.isqrt(size), : math.isqrt(size)].copy()
        for array in vars(self).values():
            if hasattr(array, "shape"):
                library.finish(array)


def scatter(xp: Any, a: Inputs) -> Any:
    a.target[a.index] = a.x
    return a.target


def interpolate(xp: Any, a: Inputs) -> Any:
    if a.is_ours:
        return xp.interpolate(a.table, a.on_table)
    return xp.interp(a.on_table, a.knots, a.table)


FAMILIES: dict[str, Callable[[Any, Inputs], Any]] = {
    "copy": lambda xp, a: a.x.copy(),
    "add": lambda xp, a: a.x + a.y,
    "add_misaligned": lambda xp, a: a.x[1:] + a.y[:-1],
    "add_strided": lambda xp, a: a.x[::2] + a.y[::2],
    "add_transposed": lambda xp, a: a.m + a.m.T,
    "add_broadcast": lambda xp, a: a.m + a.m[0],
    "add_uint8": lambda xp, a: a.u + a.u,
    "divide_int32": lambda xp, a: a.k // 7,
    "exp": lambda xp, a: xp.exp(a.x),
    "sin": lambda xp, a: xp.sin(a.x),
    "pow": lambda xp, a: a.x**a.y,
    "log_float64": lambda xp, a: xp.log(a.wide),
    "multiply_complex": lambda xp, a: a.z * a.z,
    "abs_complex": lambda xp, a: xp.abs(a.z),
    "cast_to_int32": lambda xp, a: a.x.astype(xp.int32),
    "cast_to_float64": lambda xp, a: a.x.astype(xp.float64),
    "compare": lambda xp, a: a.x < a.y,
    "select": lambda xp, a: xp.where(a.mask, a.x, a.y),
    "roll": lambda xp, a: xp.roll(a.x, 5),
    "concatenate": lambda xp, a: (xp.concat if a.is_ours else xp.concatenate)([a.x, a.y]),
    "sum": lambda xp, a: xp.sum(a.x),
    "sum_rows": lambda xp, a: xp.sum(a.m, axis=1),
    "sum_columns": lambda xp, a: xp.sum(a.m, axis=0),
    "max": lambda xp, a: xp.max(a.x),
    "argmax": lambda xp, a: xp.argmax(a.x),
    "variance": lambda xp, a: xp.var(a.x),
    "count": lambda xp, a: xp.count_nonzero(a.mask),
    "scan": lambda xp, a: xp.cumulative_sum(a.x),
    "scan_columns": lambda xp, a: xp.cumulative_sum(a.m, axis=0),
    "sort": lambda xp, a: xp.sort(a.x),
    "sort_rows": lambda xp, a: xp.sort(a.m, axis=1),
    "argsort": lambda xp, a: xp.argsort(a.x),
    "search_sorted": lambda xp, a: xp.searchsorted(a.table, a.x),
    "gather": lambda xp, a: a.x[a.index],
    "scatter": scatter,
    "where": lambda xp, a: xp.nonzero(a.mask)[0],
    "histogram": lambda xp, a: xp.histogram(a.x, 256, (0, 1))[0],
    "random_uniform": lambda xp, a: a.rng.random(a.n, dtype=xp.float32),
    "random_normal": lambda xp, a: a.rng.standard_normal(a.n, dtype=xp.float32),
    "interpolate": interpolate,
    "matrix_vector": lambda xp, a: a.m @ a.m[0],
    "matrix_product": lambda xp, a: a.factor @ a.factor,
    "fft": lambda xp, a: xp.fft.fft(a.signal),
    "fft_2d_real": lambda xp, a: xp.fft.rfftn(a.image),
}


def race(
    contenders: list[tuple[libraries.Library, Callable[[], object]]], rest: bool
) -> list[float]:
    """Each one's median microseconds. They take turns, so all see the same changes in load."""
    times: list[list[float]] = [[] for _ in contenders]
    for turn in range(ROUNDS):
        for (library, work), own in zip(contenders, times, strict=True):
            if rest:
                libraries.settle()
            if turn == 0:
                library.milliseconds(work)
            end = time.perf_counter() + SECONDS_PER_TURN
            while time.perf_counter() < end:
                own.append(library.milliseconds(work))
    return [statistics.median(own) * 1e3 for own in times]


def through_c(program: Path, size: int, names: list[str]) -> dict[str, float]:
    command = [str(program), "bench", "--operations", "--size", str(size), "--only", *names]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    rows = [line.split() for line in lines]
    return {row[0]: float(row[1]) for row in rows if row and row[0] in names}


def time_queuing(ours: libraries.Library) -> None:
    print(f"{'ns, 1 element':22}{'gpulib':>12}{'numpy':>12}")
    for statement in QUEUED:
        timers = []
        for library in (ours, libraries.load("numpy")):
            x, y = (library.upload(np.ones(1, np.float32)) for _ in range(2))
            z = library.upload(np.ones(1, np.complex64))
            names = {"xp": library.xp, "x": x, "y": y, "z": z}
            timers.append(timeit.Timer(statement, globals=names))
        rounds = [[timer.timeit(10_000) for timer in timers] for _ in range(25)]
        times = map(min, zip(*rounds, strict=True))
        print(f"{statement:22}" + "".join(f"{best * 1e5:12.0f}" for best in times))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peer", choices=["numpy", "cupy"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[10**3, 10**6, 10**8])
    parser.add_argument("--only", nargs="+", choices=list(FAMILIES), default=list(FAMILIES))
    parser.add_argument("--program", type=Path, help="the gpulib command, to time through C too")
    options = parser.parse_args()

    ours, peer = libraries.load("gpulib"), libraries.load(options.peer)
    time_queuing(ours)
    for size in options.sizes:
        from_c = through_c(options.program, size, options.only) if options.program else {}
        contenders = [(library, Inputs(library, size)) for library in (ours, peer)]
        print(f"\n{f'us, {size}':20}{'C':>12}{'Python':>12}{options.peer:>12}{'gain':>8}")
        for name in options.only:
            own, theirs = race(
                [
                    (each, functools.partial(FAMILIES[name], each.xp, inputs))
                    for each, inputs in contenders
                ],
                rest=options.peer == "numpy",
            )
            print(
                f"{name:20}{from_c.get(name, math.nan):12.1f}{own:12.1f}{theirs:12.1f}"
                f"{theirs / own:8.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
