"""The standard's manipulation functions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from . import _core
from ._core import Array, BadIndexError, BadValueError, as_shape
from ._creation import Shape, asarray
from ._types import Axes

__all__ = [
    "broadcast_arrays",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "tile",
    "unstack",
]


def checked_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise BadIndexError(f"axis {axis} is out of range for {rank} dimensions")
    return axis % rank


def checked_axes(axes: Axes | Sequence[int], rank: int) -> list[int]:
    """Every axis for None."""
    checked = (
        list(range(rank)) if axes is None else [checked_axis(axis, rank) for axis in as_shape(axes)]
    )
    if len(set(checked)) < len(checked):
        raise BadValueError(f"an axis is repeated in {axes}")
    return checked


def along(x: Array, axis: int, start: int, count: int, step: int = 1) -> Array:
    """A slice of one axis."""
    ranges = [(0, extent, 1) for extent in x.shape]
    ranges[axis] = (start, count, step)
    return _core.sliced(x, ranges)


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    return _core.reshape(_core.copy(x) if copy else x, as_shape(shape), copy is not False)


def flatten(x: Array) -> Array:
    return _core.reshape(x, [x.size], True)


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    return _core.transpose(x, axes)


def moveaxis(
    x: Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /
) -> Array:
    moved, places = checked_axes(source, x.ndim), checked_axes(destination, x.ndim)
    if len(moved) != len(places):
        raise BadValueError("source and destination must list as many axes as each other")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _core.transpose(x, order)


def matrix_transpose(x: Array, /) -> Array:
    if x.ndim < 2:
        raise BadValueError(f"shape {x.shape} is not that of a matrix")
    return moveaxis(x, -1, -2)


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    return _core.broadcast(x, as_shape(shape))


def broadcast_arrays(*arrays: Array) -> list[Array]:
    try:
        shape = np.broadcast_shapes(*(x.shape for x in arrays))
    except ValueError as error:
        raise BadValueError(str(error)) from None
    return [_core.broadcast(x, shape) for x in arrays]


def expand_dims(x: Array, /, axis: int | tuple[int, ...] = 0) -> Array:
    shape = list(x.shape)
    for place in sorted(checked_axes(axis, x.ndim + len(as_shape(axis)))):
        shape.insert(place, 1)
    return _core.reshape(x, shape, False)


def squeeze(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    axes = checked_axes(axis, x.ndim)
    if any(x.shape[i] != 1 for i in axes):
        raise BadValueError(f"cannot squeeze axis {axis} of shape {x.shape}")
    return _core.reshape(x, [extent for i, extent in enumerate(x.shape) if i not in axes], False)


def flip(x: Array, /, *, axis: Axes = None) -> Array:
    axes = checked_axes(axis, x.ndim)
    return _core.sliced(
        x, [(n - 1, n, -1) if i in axes else (0, n, 1) for i, n in enumerate(x.shape)]
    )


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    return _core.concatenate([flatten(x) for x in arrays] if axis is None else arrays, axis or 0)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    return _core.concatenate([expand_dims(x, axis=axis) for x in arrays], axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    axis = checked_axis(axis, x.ndim)
    return tuple(squeeze(along(x, axis, i, 1), axis) for i in range(x.shape[axis]))


def roll(x: Array, /, shift: int | tuple[int, ...], *, axis: Axes = None) -> Array:
    if axis is None:
        return reshape(roll(flatten(x), sum(as_shape(shift)), axis=0), x.shape)
    shifts = [0] * x.ndim
    for amount, which in np.broadcast(as_shape(shift), as_shape(axis)):
        shifts[checked_axis(int(which), x.ndim)] += int(amount)
    return _core.shift(x, shifts)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    return _core.repeat(
        flatten(x) if axis is None else x, asarray(repeats, device=x.device), axis or 0
    )


def tile(x: Array, repetitions: tuple[int, ...], /) -> Array:
    counts = as_shape(repetitions)
    rank = max(x.ndim, len(counts))
    pairs = list(
        zip([1] * (rank - len(counts)) + counts, (1,) * (rank - x.ndim) + x.shape, strict=True)
    )
    spaced = _core.reshape(x, [n for _, extent in pairs for n in (1, extent)], False)
    tiled = _core.copy(_core.broadcast(spaced, [n for pair in pairs for n in pair]))
    return _core.reshape(tiled, [count * extent for count, extent in pairs], True)
