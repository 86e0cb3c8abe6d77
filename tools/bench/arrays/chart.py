"""Draws the medians that compare.py wrote, as each peer's time over gpulib's.

python3 chart.py chart.svg 'cuda, side 8192'=cuda.json 'cpu, side 2048'=cpu.json
"""

from __future__ import annotations

import json
import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    output, *panels = sys.argv[1:]
    pyplot = import_module("matplotlib.pyplot")
    pyplot.rcParams["svg.fonttype"] = "none"
    figure, grid = pyplot.subplots(
        1, len(panels), figsize=(5 * len(panels), 6), sharey=True, squeeze=False, layout="tight"
    )
    for axes, panel in zip(grid[0], panels, strict=True):
        title, path = panel.rsplit("=", 1)
        rows: dict[str, dict[str, float]] = json.loads(Path(path).read_text())
        subject, *peers = next(iter(rows.values()))
        for peer, marker in zip(peers, "osD^", strict=False):
            axes.plot(
                [row[peer] / row[subject] for row in rows.values()], list(rows), marker, label=peer
            )
        axes.axvline(1, color="black", linewidth=1)
        axes.set(title=title, xscale="log", xlabel=f"peer's time / {subject}'s")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=len(peers))
    grid[0][0].invert_yaxis()
    figure.savefig(output, metadata={"Date": None})


if __name__ == "__main__":
    main()
