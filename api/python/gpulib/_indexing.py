"""NumPy's subscripts, in terms of views, gathers and scatters."""

from __future__ import annotations

import operator
from typing import Any, Literal

import numpy as np

from . import _core
from ._core import Array, BadIndexError, BadTypeError, BadValueError, elementwise
from ._creation import arange, as_number, asarray
from ._manipulation import checked_axis, expand_dims, flatten, moveaxis
from ._types import int64

__all__ = ["nonzero", "take", "take_along_axis", "where"]

_OPERANDS = {Array, bool, int, float, complex}
_MODES = {"raise": _core.INDEX_CHECK, "clip": _core.INDEX_CLIP, "wrap": _core.INDEX_WRAP}


def nonzero(x: Array, /) -> tuple[Array, ...]:
    if x.ndim == 0:
        raise BadValueError("an array of no dimensions has no positions")
    rest = _core.flat_nonzero(x)
    indices = []
    for extent in x.shape[:0:-1]:
        indices.append(elementwise.fmod(rest, extent))
        rest = elementwise.trunc_divide(rest, extent)
    return (rest, *reversed(indices))


def _as_index(item: Any, x: Array) -> Any:
    if item is None or item is Ellipsis or type(item) in (slice, int, Array):
        return item
    if isinstance(item, (np.ndarray, list, tuple, bool, np.bool_)):
        return asarray(
            item,
            device=x.device,
            dtype=int64 if np.size(item) == 0 and isinstance(item, list) else None,
        )
    try:
        return operator.index(item)
    except TypeError:
        raise BadIndexError(f"a {type(item).__name__} cannot be an index") from None


def _axes_used(item: Any) -> int:
    if isinstance(item, Array):
        return item.ndim if item.dtype.kind == "b" else 1
    return 0 if item is None or item is Ellipsis else 1


def _select(x: Array, key: Any) -> tuple[Array, int, list[Array]]:
    """A view, and the index arrays for its axes from the returned one on."""
    items = [_as_index(item, x) for item in (key if isinstance(key, tuple) else (key,))]
    extents = x.shape
    spare = len(extents) - sum(map(_axes_used, items))
    ellipses = sum(item is Ellipsis for item in items)
    if spare < 0 or ellipses > 1:
        raise BadIndexError(f"too many indices for shape {extents}")
    if not ellipses:
        items.append(Ellipsis)
    has_arrays = any(type(item) is Array for item in items)

    ranges: list[tuple[int, int, int]] = []
    shape: list[int] = []
    indices: dict[int, Array] = {}  # by axis of the view
    places = []  # in the key, of the items that NumPy counts as advanced
    for place, item in enumerate(items):
        axis = len(ranges)
        if item is None:
            shape.append(1)
        elif type(item) is slice:
            chosen = range(*item.indices(extents[axis]))
            ranges.append((chosen.start, len(chosen), chosen.step if len(chosen) > 1 else 1))
            shape.append(len(chosen))
        elif type(item) is int:
            if not -extents[axis] <= item < extents[axis]:
                raise BadIndexError(
                    f"index {item} is out of range for axis {axis}, "
                    f"which has {extents[axis]} elements"
                )
            ranges.append((item % extents[axis], 1, 1))
            places.append(place)
        else:
            covered = extents[axis : axis + (spare if item is Ellipsis else _axes_used(item))]
            ranges += [(0, extent, 1) for extent in covered]
            if item is not Ellipsis:
                indices.update(enumerate(_index_arrays(item, covered), len(shape)))
                places.append(place)
            shape += covered if covered or item is Ellipsis else (1,)

    view = _core.sliced(x, ranges)
    if len(shape) != len(ranges) or view.shape != tuple(shape):
        view = _core.reshape(view, shape, False)
    if not has_arrays:
        return view, 0, []
    # Index arrays that something separates put their shape first.
    first = min(indices) if places[-1] - places[0] + 1 == len(places) else 0
    return (
        moveaxis(view, tuple(indices), tuple(range(first, first + len(indices)))),
        first,
        list(indices.values()),
    )


def _index_arrays(index: Array, extents: tuple[int, ...]) -> tuple[Array, ...]:
    if index.dtype.kind in "iu":
        return (index,)
    if index.dtype.kind != "b":
        raise BadIndexError(f"an array of {index.dtype} cannot be an index")
    if any(given not in (extent, 0) for given, extent in zip(index.shape, extents, strict=True)):
        raise BadIndexError(f"a mask of shape {index.shape} does not match the shape {extents}")
    return nonzero(index if extents else flatten(index))


def get_item(x: Array, key: Any) -> Array:
    view, axis, indices = _select(x, key)
    return _core.gather(view, axis, indices, _core.INDEX_CHECK) if indices else view


def set_item(x: Array, key: Any, value: Any) -> None:
    is_number = isinstance(value, (int, float, complex, np.generic))
    value = as_number(value, x.dtype) if is_number else asarray(value, device=x.device)
    if is_number and isinstance(key, Array) and key.dtype.kind == "b" and key.shape == x.shape:
        # This needs no count of the mask, so it stays lazy.
        _core.assign(x, _core.select(key, _core.full(x.device, x.dtype, [], value), x))
        return
    view, axis, indices = _select(x, key)
    if indices:
        _core.scatter(view, axis, indices, _core.INDEX_CHECK, value)
        return
    if not is_number and value.ndim > view.ndim and value.size == view.size:
        value = _core.reshape(value, value.shape[value.ndim - view.ndim :], True)
    _core.assign(view, value)


def take(
    x: Array,
    indices: Array,
    /,
    *,
    axis: int | None = None,
    mode: Literal["raise", "clip", "wrap"] = "raise",
) -> Array:
    if mode not in _MODES:
        raise BadValueError(f"mode is one of {', '.join(_MODES)}, not {mode!r}")
    return _core.gather(
        flatten(x) if axis is None else x,
        axis or 0,
        [asarray(indices, device=x.device)],
        _MODES[mode],
    )


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    axis = checked_axis(axis, x.ndim)
    if indices.ndim != x.ndim:
        raise BadValueError(f"indices of shape {indices.shape} do not suit shape {x.shape}")
    every = [
        expand_dims(arange(n, device=x.device), tuple(range(1, x.ndim - i)))
        for i, n in enumerate(x.shape)
    ]
    every[axis] = indices
    return _core.gather(x, 0, every, _core.INDEX_CHECK)


def where(condition: Array, x1: Array | complex, x2: Array | complex, /) -> Array:
    if not isinstance(condition, Array):
        raise BadTypeError("the condition must be an array")
    return _core.select(
        condition,
        x1 if type(x1) in _OPERANDS else asarray(x1, device=condition.device),
        x2 if type(x2) in _OPERANDS else asarray(x2, device=condition.device),
    )
