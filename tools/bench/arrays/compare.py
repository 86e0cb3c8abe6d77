"""Times array programs on several libraries in one run, and checks each against the last.

    python3 compare.py --side 8192 gpulib torch torch.compile cupy
    python3 compare.py --side 2048 gpulib jax.jit numpy

Prints median milliseconds, with the first call's in brackets, and then each peer's time over the
first library's as a geometric mean.
"""

from __future__ import annotations

import argparse
import functools
import json
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import libraries
import numpy as np
import workloads
import workloads_wide

SETS = {"nine": workloads.WORKLOADS, "ten": workloads_wide.WORKLOADS}
TOLERANCE = 1e-3


def bind(program: Callable[..., Any], xp: Any) -> Callable[..., Any]:
    """A function of the arrays alone, with a code object of its own for tracing compilers."""

    def bound(*arrays: Any) -> Any:
        return program(xp, *arrays)

    bound.__code__ = bound.__code__.replace(co_name=program.__name__)
    return bound


def measure(
    library: libraries.Library, program: Callable[..., Any], inputs: list[Any], repeats: int
) -> tuple[float, float, Any]:
    """The median time, the first call's, and the result."""
    compiled = library.prepare(bind(program, library.xp))
    run = functools.partial(compiled, *map(library.upload, inputs))
    libraries.settle()
    times = [library.milliseconds(run) for _ in range(repeats + 2)]
    return statistics.median(times[2:]), times[0], library.download(run())


def check(title: str, results: dict[str, Any]) -> None:
    *_, reference = results.values()
    step = max(reference.size // 2**20, 1) | 1
    sampled = {name: result.reshape(-1)[::step].astype(float) for name, result in results.items()}
    *_, expected = sampled.values()
    for name, given in sampled.items():
        error = np.linalg.norm(given - expected) / np.linalg.norm(expected)
        if not error < TOLERANCE:
            raise SystemExit(f"{title}: {name} differs by {error:.2g}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("libraries", nargs="+", choices=libraries.NAMES)
    parser.add_argument("--side", type=int, default=2048, help="arrays have side * side elements")
    parser.add_argument("--repeats", type=int, default=11)
    parser.add_argument("--only", nargs="+", help="sets (nine, ten) or workloads")
    parser.add_argument("--json", type=Path, help="write the medians here, for chart.py")
    options = parser.parse_args()

    loaded = {name: libraries.load(name) for name in options.libraries}
    subject, *peers = loaded
    recorded: dict[str, dict[str, float]] = {}
    for set_name, members in SETS.items():
        chosen = [t for t in members if not options.only or {t, set_name} & set(options.only)]
        if not chosen:
            continue
        print(f"{set_name:16}" + "".join(f"{name:>20}" for name in loaded))
        for title in chosen:
            make_inputs, program = members[title]
            inputs = make_inputs(np.random.default_rng(0), options.side)
            row, results = f"{title:16}", {}
            for name, library in loaded.items():
                median, first, results[name] = measure(library, program, inputs, options.repeats)
                recorded.setdefault(title, {})[name] = round(median, 4)
                row += f"{f'{median:.3f} ({first:.0f})':>20}"
            print(row, flush=True)
            check(title, results)
        for peer in peers:
            ratios = (recorded[title][peer] / recorded[title][subject] for title in chosen)
            print(f"{peer} / {subject}: {statistics.geometric_mean(ratios):.2f}")
    if options.json:
        options.json.write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    main()
