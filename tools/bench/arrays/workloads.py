"""Array programs as a scientist writes them, against any array-API namespace `xp`.

Each entry of WORKLOADS maps a name to (make_inputs, program). `make_inputs(rng, side)` returns
NumPy arrays of about side * side elements; `program(xp, *arrays)` returns one array and leaves
its inputs unchanged.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

MakeInputs = Callable[[np.random.Generator, int], list[Any]]
Workloads = dict[str, tuple[MakeInputs, Callable[..., Any]]]


def uniform(
    rng: np.random.Generator, shape: int | tuple[int, ...], low: float = 0.5, high: float = 1.5
) -> Any:
    return rng.random(shape, dtype=np.float32) * np.float32(high - low) + np.float32(low)


def vectors(count: int) -> MakeInputs:
    return lambda rng, side: [uniform(rng, side * side) for _ in range(count)]


def add_into(array: Any, index: Any, value: Any) -> Any:
    """`array[index] += value`, also for libraries whose arrays are immutable."""
    if hasattr(array, "at"):
        return array.at[index].add(value)
    array[index] += value
    return array


def add(xp: Any, x: Any, y: Any) -> Any:
    return x + y


def total(xp: Any, x: Any) -> Any:
    return xp.sum(x)


def option_price(xp: Any, spot: Any, strike: Any, years: Any) -> Any:
    def normal_cdf(d: Any) -> Any:
        return 0.5 * (1 + xp.tanh(0.7978846 * (d + 0.044715 * d * d * d)))

    spread = 0.3 * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + 0.065 * years) / spread
    return spot * normal_cdf(d1) - strike * xp.exp(-0.02 * years) * normal_cdf(d1 - spread)


def standardise(xp: Any, x: Any) -> Any:
    centred = x - xp.mean(x)
    return centred / xp.sqrt(xp.mean(centred * centred))


def fdtd(xp: Any, start: Any) -> Any:
    ez, hx, hy = start * 1, start * 0, start * 0
    inner, head = slice(1, -1), slice(None, -1)
    for _ in range(10):
        hx = add_into(hx, (slice(None), head), -0.5 * (ez[:, 1:] - ez[:, :-1]))
        hy = add_into(hy, (head, slice(None)), 0.5 * (ez[1:, :] - ez[:-1, :]))
        curl = (hy[1:-1, 1:-1] - hy[:-2, 1:-1]) - (hx[1:-1, 1:-1] - hx[1:-1, :-2])
        ez = add_into(ez, (inner, inner), 0.5 * curl)
    return ez


def spectral_angle(xp: Any, cube: Any, reference: Any) -> Any:
    norms = xp.sqrt(xp.sum(cube * cube, axis=1) * xp.sum(reference * reference))
    return xp.acos(xp.sum(cube * reference, axis=1) / norms)


def swirl(xp: Any, image: Any, axis: Any) -> Any:
    side = image.shape[0]
    middle = (side - 1) / 2
    x, y = axis[None, :] - middle, axis[:, None] - middle
    angle = 2 * xp.exp(-xp.sqrt(x * x + y * y) * (4 / side))
    u = xp.clip(x * xp.cos(angle) - y * xp.sin(angle) + middle, 0, side - 1.5)
    v = xp.clip(x * xp.sin(angle) + y * xp.cos(angle) + middle, 0, side - 1.5)
    column, row = xp.floor(u), xp.floor(v)
    corner = xp.reshape(xp.astype(row, xp.int64) * side + xp.astype(column, xp.int64), (-1,))

    def pixel(offset: Any) -> Any:
        return xp.reshape(xp.take(xp.reshape(image, (-1,)), corner + offset), image.shape)

    du, dv = u - column, v - row
    top = pixel(0) * (1 - du) + pixel(1) * du
    return top * (1 - dv) + (pixel(side) * (1 - du) + pixel(side + 1) * du) * dv


def deconvolve(xp: Any, image: Any, psf: Any) -> Any:
    transfer = xp.fft.rfftn(psf / xp.sum(psf))
    estimate = image
    for _ in range(3):
        blurred = xp.fft.irfftn(xp.fft.rfftn(estimate) * transfer)
        ratio = xp.fft.rfftn(image / (blurred + 1e-6))
        estimate = estimate * xp.fft.irfftn(ratio * xp.conj(transfer))
    return estimate


def pendulums(xp: Any, angle: Any, speed: Any) -> Any:
    """Many steps on a short vector: the cost per call decides, not the bandwidth."""
    for _ in range(50):
        speed = speed - 0.01 * (xp.sin(angle) + 0.1 * speed)
        angle = angle + 0.01 * speed
    return angle


def smooth_image(side: int) -> Any:
    wave = np.sin(np.linspace(0, 8 * math.pi, side, dtype=np.float32))
    return 2 + np.outer(wave, wave)


WORKLOADS: Workloads = {
    "add": (vectors(2), add),
    "total": (vectors(1), total),
    "option_price": (vectors(3), option_price),
    "standardise": (vectors(1), standardise),
    "fdtd": (lambda rng, side: [uniform(rng, (side, side))], fdtd),
    "spectral_angle": (
        lambda rng, side: [uniform(rng, (side * side // 224, 224)), uniform(rng, 224)],
        spectral_angle,
    ),
    "swirl": (lambda rng, side: [smooth_image(side), np.arange(side, dtype=np.float32)], swirl),
    "deconvolve": (lambda rng, side: [smooth_image(side), uniform(rng, (side, side))], deconvolve),
    "pendulums": (lambda rng, side: [uniform(rng, 1000), uniform(rng, 1000)], pendulums),
}
