"""Element types, constants and the inspection namespace."""

from __future__ import annotations

import builtins
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._core import Array, Device

__all__ = [
    "astype",
    "bool",
    "can_cast",
    "complex64",
    "complex128",
    "finfo",
    "float32",
    "float64",
    "iinfo",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "result_type",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

DType: TypeAlias = np.dtype[Any]
DeviceLike: TypeAlias = Device | str | None
Axes: TypeAlias = int | tuple[int, ...] | None

bool = np.dtype("bool")
int8, int16, int32, int64 = (np.dtype(f"int{bits}") for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64))
float32, float64 = np.dtype("float32"), np.dtype("float64")
complex64, complex128 = np.dtype("complex64"), np.dtype("complex128")

_ALL: list[DType] = [bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64]
_ALL += [float32, float64, complex64, complex128]


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


def _dtype_of(given: object) -> DType:
    return _core.checked_dtype(
        given.dtype if isinstance(given, (Array, np.ndarray, np.generic)) else given
    )


def finfo(type: DType | Array, /) -> FloatInfo:
    info = np.finfo(_dtype_of(type))
    limits = (float(value) for value in (info.eps, info.max, info.min, info.smallest_normal))
    eps, largest, lowest, smallest_normal = limits
    return FloatInfo(info.bits, eps, largest, lowest, smallest_normal, info.dtype)


def iinfo(type: DType | Array, /) -> np.iinfo[Any]:
    return np.iinfo(_dtype_of(type))


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> builtins.bool:
    return np.isdtype(dtype, kind)


def result_type(*arrays_and_dtypes: object) -> DType:
    numbers = [
        item for item in arrays_and_dtypes if type(item) in (builtins.bool, int, float, complex)
    ]
    others = [
        item for item in arrays_and_dtypes if type(item) not in (builtins.bool, int, float, complex)
    ]
    return _core.promote([_dtype_of(item) for item in others], numbers)


def can_cast(from_: DType | Array, to: DType, /) -> builtins.bool:
    return builtins.bool(result_type(from_, to) == to)


def astype(
    x: Array, dtype: DType, /, *, copy: builtins.bool = True, device: DeviceLike = None
) -> Array:
    if device is not None and Device(device) != x.device:
        x, copy = _core.copy_to(x, device), False
    return x if not copy and x.dtype == dtype else _core.cast(x, dtype)


class NamespaceInfo:
    """What `__array_namespace_info__` returns."""

    def capabilities(self) -> dict[str, builtins.bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _core.MAX_RANK,
        }

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> list[Device]:
        return _core.devices()

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        return {
            "real floating": float64,
            "complex floating": complex128,
            "integral": int64,
            "indexing": int64,
        }

    def dtypes(
        self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        return {dtype.name: dtype for dtype in _ALL if kind is None or isdtype(dtype, kind)}
