"""Reductions and scans."""

from __future__ import annotations

import builtins

from . import _core
from ._core import (
    Array,
    BadValueError,
    all,
    any,
    argmax,
    argmin,
    as_shape,
    count_nonzero,
    elementwise,
    max,
    mean,
    min,
    nanmax,
    nanmin,
    prod,
    sum,
)
from ._creation import full, linspace
from ._manipulation import along, checked_axis, concat, flatten
from ._types import Axes, DType

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "clip",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "histogram",
    "max",
    "mean",
    "min",
    "nanmax",
    "nanmin",
    "prod",
    "std",
    "sum",
    "var",
]


def var(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    return _core.variance(x, None if axis is None else as_shape(axis), keepdims, correction)


def std(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    return elementwise.sqrt(var(x, axis=axis, correction=correction, keepdims=keepdims))


def _accumulate(
    kind: int, x: Array, axis: int | None, dtype: DType | None, include_initial: bool
) -> Array:
    if axis is None and x.ndim > 1:
        raise BadValueError("an axis is needed for an array of several dimensions")
    running = _core.accumulate(kind, flatten(x) if axis is None else x, axis or 0, dtype)
    if not include_initial:
        return running
    shape = list(running.shape)
    shape[axis or 0] = 1
    return concat(
        [full(shape, kind == _core.PRODUCT, dtype=running.dtype, device=x.device), running],
        axis=axis or 0,
    )


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    return _accumulate(_core.SUM, x, axis, dtype, include_initial)


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    return _accumulate(_core.PRODUCT, x, axis, dtype, include_initial)


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    axis = checked_axis(axis, x.ndim)
    if n < 0:
        raise BadValueError(f"the order of a difference cannot be {n}")
    if prepend is not None or append is not None:
        x = concat([part for part in (prepend, x, append) if part is not None], axis=axis)
    subtract = elementwise.not_equal if x.dtype.kind == "b" else elementwise.subtract
    for _ in range(builtins.min(n, x.shape[axis])):
        count = x.shape[axis] - 1
        x = subtract(along(x, axis, 1, count), along(x, axis, 0, count))
    return x


def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    result = x if min is None else elementwise.maximum(x, min)
    return _core.cast(result if max is None else elementwise.minimum(result, max), x.dtype)


def histogram(
    x: Array, /, bins: int = 10, range: tuple[float, float] | None = None
) -> tuple[Array, Array]:
    """The counts in equal bins, and the bins' edges, as NumPy gives them."""
    low, high = range or ((float(min(x)), float(max(x))) if x.size else (0.0, 1.0))
    if low == high:
        low, high = low - 0.5, high + 0.5
    return _core.histogram(x, bins, low, high), linspace(low, high, bins + 1, device=x.device)
