"""Ten more array programs, of other kinds than those of workloads.py and in the same form."""

from typing import Any

import numpy as np
from workloads import MakeInputs, Workloads, uniform


def softmax(xp: Any, scores: Any) -> Any:
    weights = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
    return weights / xp.sum(weights, axis=1, keepdims=True)


def whiten_columns(xp: Any, table: Any) -> Any:
    return (table - xp.mean(table, axis=0)) / xp.std(table, axis=0)


def life(xp: Any, cells: Any) -> Any:
    for _ in range(4):
        band = cells + xp.roll(cells, 1, axis=0) + xp.roll(cells, -1, axis=0)
        around = band + xp.roll(band, 1, axis=1) + xp.roll(band, -1, axis=1) - cells
        cells = xp.astype((around == 3) | ((cells == 1) & (around == 2)), xp.uint8)
    return cells


def nearest_centre(xp: Any, points: Any, centres: Any) -> Any:
    offsets = points[:, None, :] - centres[None, :, :]
    return xp.argmin(xp.sum(offsets * offsets, axis=2), axis=1)


def newton_fractal(xp: Any, z: Any) -> Any:
    for _ in range(4):
        z = z - (z * z * z - 1) / (3 * z * z)
    return xp.where(xp.abs(z) < 2, xp.real(z), 0.0)


def symmetrise(xp: Any, matrix: Any) -> Any:
    return (matrix + matrix.T) * 0.5


def gravity(xp: Any, x: Any, y: Any, mass: Any) -> Any:
    dx, dy = x[None, :] - x[:, None], y[None, :] - y[:, None]
    squared = dx * dx + dy * dy + 0.01
    return xp.sum(mass * dx / (squared * xp.sqrt(squared)), axis=1)


def box_sums(xp: Any, image: Any) -> Any:
    table = xp.cumulative_sum(
        xp.cumulative_sum(image, axis=0, dtype=xp.int32), axis=1, dtype=xp.int32
    )
    return table[9:, 9:] - table[9:, :-9] - table[:-9, 9:] + table[:-9, :-9]


def edges(xp: Any, photo: Any) -> Any:
    colour = xp.astype(photo, xp.float32)
    grey = 0.299 * colour[:, :, 0] + 0.587 * colour[:, :, 1] + 0.114 * colour[:, :, 2]
    across, down = grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]
    return xp.astype(xp.clip(xp.sqrt(across * across + down * down), 0, 255), xp.uint8)


def logistic_fit(xp: Any, features: Any, labels: Any, weights: Any) -> Any:
    for _ in range(3):
        errors = 1 / (1 + xp.exp(-(features @ weights))) - labels
        weights = weights - (errors @ features) / features.shape[0]
    return weights


def square(rng: np.random.Generator, side: int) -> list[Any]:
    return [uniform(rng, (side, side))]


def integers(limit: int, dtype: type, *channels: int) -> MakeInputs:
    return lambda rng, side: [rng.integers(0, limit, (side, side, *channels), dtype)]


WORKLOADS: Workloads = {
    "softmax": (lambda rng, side: [uniform(rng, (side * side // 1000, 1000), -5, 5)], softmax),
    "whiten_columns": (square, whiten_columns),
    "life": (integers(2, np.uint8), life),
    "nearest_centre": (
        lambda rng, side: [uniform(rng, (side * side // 48, 3)), uniform(rng, (16, 3))],
        nearest_centre,
    ),
    "newton_fractal": (
        lambda rng, side: [uniform(rng, (side, side)) + 1j * uniform(rng, (side, side), -0.5, 0.5)],
        newton_fractal,
    ),
    "symmetrise": (square, symmetrise),
    "gravity": (lambda rng, side: [rng.random(side) for _ in range(3)], gravity),
    "box_sums": (integers(16, np.int32), box_sums),
    "edges": (integers(256, np.uint8, 3), edges),
    "logistic_fit": (
        lambda rng, side: [
            uniform(rng, (side * side // 100, 100), -1, 1),
            uniform(rng, side * side // 100, 0, 1),
            uniform(rng, 100, -0.1, 0.1),
        ],
        logistic_fit,
    ),
}
