"""Matrix and tensor products."""

from __future__ import annotations

import math
from collections.abc import Sequence

from . import _core
from ._core import Array, BadValueError, elementwise
from ._manipulation import checked_axes, checked_axis, moveaxis
from ._statistics import sum

__all__ = ["matmul", "tensordot", "vecdot"]


def matmul(x1: Array, x2: Array, /) -> Array:
    return _core.matmul(x1, x2)


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    given = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    first, second = checked_axes(given[0], x1.ndim), checked_axes(given[1], x2.ndim)
    shared = [x1.shape[axis] for axis in first]
    if shared != [x2.shape[axis] for axis in second]:
        raise BadValueError(f"shapes {x1.shape} and {x2.shape} differ on the axes {axes}")
    left = moveaxis(x1, tuple(first), tuple(range(-len(first), 0)))
    right = moveaxis(x2, tuple(second), tuple(range(len(second))))
    rows, columns = left.shape[: x1.ndim - len(first)], right.shape[len(second) :]
    product = _core.matmul(
        _core.reshape(left, [math.prod(rows), math.prod(shared)], True),
        _core.reshape(right, [math.prod(shared), math.prod(columns)], True),
    )
    return _core.reshape(product, rows + columns, True)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    left, right = (moveaxis(x, checked_axis(axis, x.ndim), -1) for x in (x1, x2))
    if left.shape[-1] != right.shape[-1]:
        raise BadValueError(f"shapes {x1.shape} and {x2.shape} differ on axis {axis}")
    terms = elementwise.conj(left) * right
    return sum(terms, axis=-1, dtype=terms.dtype)
