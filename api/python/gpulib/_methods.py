"""The methods of Array that are written in Python. The extension looks them up here by name."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from . import _core, _types
from ._core import Array, BadValueError, Device
from ._creation import asarray
from ._exchange import as_numpy, cuda_array_interface, dlpack, dlpack_device, placed, to_numpy
from ._indexing import take
from ._manipulation import matrix_transpose
from ._numpy_protocols import array_function, array_ufunc

__all__ = [
    "array_function",
    "array_ufunc",
    "as_numpy",
    "cuda_array_interface",
    "dlpack",
    "dlpack_device",
    "matrix_transpose",
]

_VERSIONS = (None, "2021.12", "2022.12", "2023.12", "2024.12")


def namespace(x: Array, *, api_version: str | None = None) -> ModuleType:
    if api_version not in _VERSIONS:
        raise BadValueError(f"gpulib does not follow version {api_version} of the array API")
    return sys.modules["gpulib"]


def _format_values(x: Array, **style: Any) -> str:
    """Fetches only the elements that NumPy would show."""
    options = np.get_printoptions()
    edge, is_long = options["edgeitems"], x.size > options["threshold"]
    for axis, extent in enumerate(x.shape):
        if is_long and extent > 2 * edge + 1:
            x = take(
                x, asarray(np.r_[: edge + 1, -edge:0], device=x.device), axis=axis, mode="wrap"
            )
    return np.array2string(to_numpy(x), threshold=0 if is_long else sys.maxsize, **style)


def represent(x: Array) -> str:
    shape = (
        f", shape={x.shape}" if x.size == 0 or x.size > np.get_printoptions()["threshold"] else ""
    )
    values = _format_values(x, separator=", ", prefix="Array(")
    return f"Array({values}{shape}, dtype={x.dtype}, device={x.device})"


def show(x: Array) -> str:
    return _format_values(x)


def format_array(x: Array, spec: str) -> str:
    return format(x.item() if spec and x.ndim == 0 else show(x), spec)


def iterate(x: Array) -> Iterator[Array]:
    return (x[i] for i in range(len(x)))


def to_list(x: Array) -> Any:
    return to_numpy(x).tolist()


def byte_count(x: Array) -> int:
    return x.size * x.dtype.itemsize


def reduce_for_pickle(x: Array) -> tuple[Any, ...]:
    """The array comes back on the default device of the process that loads it."""
    return sys.modules["gpulib"].asarray, (to_numpy(x),)


def to_device(x: Array, device: Device | str, /, *, stream: object = None) -> Array:
    if stream is not None:
        raise BadValueError("to_device takes no stream")
    return placed(x, device, None)


def matmul(x: Array, other: Any) -> Any:
    return (
        _core.matmul(x, asarray(other, device=x.device))
        if isinstance(other, (Array, np.ndarray))
        else NotImplemented
    )


def reflected_matmul(x: Array, other: Any) -> Any:
    return (
        _core.matmul(asarray(other, device=x.device), x)
        if isinstance(other, np.ndarray)
        else NotImplemented
    )


def matmul_in_place(x: Array, other: Array) -> Array:
    product = x @ other
    if product.shape != x.shape or not _types.can_cast(product, x.dtype):
        raise BadValueError(
            f"a product of {product.dtype} and shape {product.shape} cannot be kept in place"
        )
    _core.assign(x, product)
    return x
