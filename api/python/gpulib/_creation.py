"""The standard's creation functions."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from . import _core, _exchange
from ._core import Array, BadValueError, as_shape, empty, ones, zeros
from ._types import DeviceLike, DType, float64, int64, result_type

__all__ = [
    "arange",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]

Shape = int | Iterable[int]
_ANY_DIAGONAL = 2**62


def as_number(value: Any, dtype: DType | None = None) -> Any:
    """One of Python's own numbers. An integer may exceed 64 bits if it is for a floating type."""
    if isinstance(value, (np.generic, Array)):
        return value.item()
    return (
        float(value)
        if type(value) is int and dtype is not None and np.dtype(dtype).kind in "fc"
        else value
    )


def as_operands(*operands: Any) -> list[Any] | None:
    """The operands with other libraries' arrays converted, or None if one is no kind of array."""
    arrays = [operand for operand in operands if isinstance(operand, Array)]
    device, dtype = (arrays[0].device, arrays[0].dtype) if arrays else (None, None)
    converted = []
    for operand in operands:
        if isinstance(operand, (np.ndarray, np.generic, list, tuple)) or (
            not arrays and isinstance(operand, (int, float, complex))
        ):
            converted.append(asarray(operand, device=device))
        elif isinstance(operand, (Array, int, float, complex)):
            converted.append(operand if isinstance(operand, Array) else as_number(operand, dtype))
        else:
            return None
    return converted


def asarray(
    obj: Any, /, *, dtype: DType | None = None, device: DeviceLike = None, copy: bool | None = None
) -> Array:
    """Host data is copied unless `copy` is False, since shared memory cannot be computed lazily."""
    if isinstance(obj, np.generic) and not copy:
        value = obj.item()
        return _core.full(device, obj.dtype if dtype is None else dtype, [], value)
    if isinstance(obj, Array):
        x = obj
    elif copy is False and isinstance(obj, (int, float, complex, list, tuple)):
        raise BadValueError(f"a {type(obj).__name__} cannot become an array without a copy")
    elif copy is False or _exchange.is_on_gpu(obj):
        x = _exchange.share(obj, device)
    else:
        return _exchange.upload(obj, dtype, device)
    if dtype is None or dtype == x.dtype:
        return _exchange.placed(x, device, copy)
    if copy is False:
        raise BadValueError(f"converting {x.dtype} to {np.dtype(dtype)} needs a copy")
    return _core.cast(_exchange.placed(x, device, None), dtype)


def full(
    shape: Shape, fill_value: complex, *, dtype: DType | None = None, device: DeviceLike = None
) -> Array:
    dtype = result_type(fill_value) if dtype is None else dtype
    return _core.full(device, dtype, as_shape(shape), as_number(fill_value, dtype))


def _like(x: Array, dtype: DType | None, device: DeviceLike) -> tuple[DeviceLike, DType, list[int]]:
    return x.device if device is None else device, x.dtype if dtype is None else dtype, [*x.shape]


def full_like(
    x: Array, /, fill_value: complex, *, dtype: DType | None = None, device: DeviceLike = None
) -> Array:
    device, dtype, shape = _like(x, dtype, device)
    return full(shape, fill_value, dtype=dtype, device=device)


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    return _core.full(*_like(x, dtype, device), 0.0)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    return _core.full(*_like(x, dtype, device), 1.0)


def empty_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    device, dtype, shape = _like(x, dtype, device)
    return empty(shape, dtype=dtype, device=device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Array:
    if stop is None:
        start, stop = 0, start
    start, stop, step = as_number(start), as_number(stop), as_number(step)
    if step == 0:
        raise BadValueError("the step of a range cannot be 0")
    whole = all(isinstance(value, int) for value in (start, stop, step))
    count = -((start - stop) // step) if whole else math.ceil((stop - start) / step)
    if dtype is None:
        dtype = int64 if whole else float64
    return _core.arange(
        device, dtype, max(int(count), 0), as_number(start, dtype), as_number(step, dtype)
    )


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
    endpoint: bool = True,
) -> Array:
    start, stop = as_number(start, float64), as_number(stop, float64)
    return _core.linspace(
        device,
        result_type(float64, start, stop) if dtype is None else dtype,
        num,
        start,
        stop,
        endpoint,
    )


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Array:
    shape = (n_rows, n_rows if n_cols is None else n_cols)
    return _core.band(ones(shape, dtype=dtype, device=device), _diagonal(k), _diagonal(k))


def _diagonal(k: int) -> int:
    return max(-_ANY_DIAGONAL, min(k, _ANY_DIAGONAL))


def tril(x: Array, /, *, k: int = 0) -> Array:
    return _core.band(x, -_ANY_DIAGONAL, _diagonal(k))


def triu(x: Array, /, *, k: int = 0) -> Array:
    return _core.band(x, _diagonal(k), _ANY_DIAGONAL)


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> list[Array]:
    if indexing not in ("xy", "ij"):
        raise BadValueError(f"indexing is 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [arrays[axis].size for axis in axes]
    lines = [
        _core.reshape(x, [x.size if i == axis else 1 for i in range(len(axes))], True)
        for x, axis in zip(arrays, axes, strict=True)
    ]
    return [_core.copy(_core.broadcast(line, shape)) for line in lines]
