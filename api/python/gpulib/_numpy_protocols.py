"""NumPy's functions on gpulib arrays: on the device where gpulib has them, else on a copy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import (
    _core,
    _creation,
    _indexing,
    _manipulation,
    _products,
    _sorting,
    _statistics,
    _types,
    fft,
)
from ._core import Array, Error, elementwise
from ._exchange import to_numpy

_UFUNCS: dict[Any, Callable[..., Array]] = {
    getattr(np, name): getattr(elementwise, name)
    for name in dir(elementwise)
    if isinstance(getattr(np, name, None), np.ufunc)
}
_UFUNCS[np.rint] = elementwise.round


def _same_in_numpy(namespace: Any, module: Any, names: str) -> dict[Any, Callable[..., Any]]:
    return {getattr(namespace, name): getattr(module, name) for name in names.split()}


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **_same_in_numpy(
        np, _statistics, "sum prod mean min max nanmin nanmax argmin argmax all any var std"
    ),
    **_same_in_numpy(
        np, _manipulation, "reshape permute_dims moveaxis broadcast_to expand_dims squeeze"
    ),
    **_same_in_numpy(np, _manipulation, "flip concat stack roll tile"),
    **_same_in_numpy(np, _creation, "zeros_like ones_like empty_like full_like tril triu"),
    **_same_in_numpy(np, _indexing, "where nonzero take"),
    **_same_in_numpy(np, _sorting, "sort argsort"),
    **_same_in_numpy(np, _products, "tensordot"),
    **_same_in_numpy(np, _types, "result_type"),
    **_same_in_numpy(np.fft, fft, "fft ifft rfft irfft fftn ifftn rfftn irfftn fftshift ifftshift"),
    np.ndim: lambda x: x.ndim,
    np.shape: lambda x: x.shape,
    np.copy: lambda x: _core.copy(x),
    np.real: lambda x: x.real,
    np.imag: lambda x: x.imag,
}


def _on_host(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)(map(_on_host, value))
    if not isinstance(value, Array):
        return value
    copy = to_numpy(value)
    copy.flags.writeable = False  # a write to the copy would be lost
    return copy


def _call_on_host(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    return function(*_on_host(args), **{name: _on_host(value) for name, value in kwargs.items()})


def array_ufunc(x: Array, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    operands = _creation.as_operands(*inputs)
    if operands is None:
        return NotImplemented
    (out, *_) = kwargs.get("out", (None,))
    function = _products.matmul if ufunc is np.matmul else _UFUNCS.get(ufunc)
    if (
        function is None
        or method != "__call__"
        or kwargs.keys() - {"out"}
        or isinstance(out, np.ndarray)
    ):
        if method == "at" and isinstance(inputs[0], Array):
            return NotImplemented
        return _call_on_host(getattr(ufunc, method), inputs, kwargs)
    if out is None:
        return function(*operands)
    _core.assign(out, function(*operands))
    return out


def array_function(
    x: Array, function: Callable[..., Any], types: Any, args: Any, kwargs: dict[str, Any]
) -> Any:
    if not all(issubclass(kind, (Array, np.ndarray)) for kind in types):
        return NotImplemented
    ours = _FUNCTIONS.get(function)
    if (
        ours is not None
        and all(issubclass(kind, Array) for kind in types)
        and (kwargs.get("axis", 0) is not None or ours.__module__ != _sorting.__name__)
    ):
        try:
            return ours(*args, **kwargs)
        except TypeError as error:
            if isinstance(error, Error):
                raise
            # Otherwise it is a form that only NumPy has.
    return _call_on_host(function, args, kwargs)
