"""Arrays to and from other libraries."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Array, BadTypeError, BadValueError, Device, DeviceError
from ._types import DeviceLike, DType

__all__ = ["from_dlpack", "to_numpy"]

# DLPack's device types, and its numbers for the streams that need no waiting for.
_CPU, _CUDA, _CUDA_PINNED, _CUDA_MANAGED = 1, 2, 3, 13
_ORDERED_STREAMS = (None, -1, 1)


def to_numpy(a: Array) -> NDArray[Any]:
    """A copy of the array in host memory."""
    result = np.empty(a.shape, a.dtype)
    _core.download(a, result)
    return result


def upload(data: object, dtype: DType | None, device: DeviceLike) -> Array:
    host = np.asarray(data, dtype=dtype)
    element = _core.checked_dtype(host.dtype.newbyteorder("="))
    column_major = host.flags.f_contiguous and not host.flags.c_contiguous
    host = np.asarray(host, dtype=element, order="F" if column_major else "C")
    return _core.upload(device, host, element, column_major)


def _device_for_host_memory() -> Device:
    if Device().host_addressable:
        return Device()
    try:
        return Device("cpu")
    except DeviceError:
        return Device("host")


def share(x: Any, preferred: DeviceLike = None) -> Array:
    """An array over the memory of another library's, on a device that can reach it."""
    if hasattr(x, "__dlpack_device__"):
        kind, index = x.__dlpack_device__()
        if kind in (_CUDA, _CUDA_MANAGED):
            return _core.wrap_tensor(f"cuda:{index}", x)
        if kind not in (_CPU, _CUDA_PINNED):
            raise BadTypeError(f"gpulib cannot use memory of DLPack's device type {kind}")
    elif hasattr(x, "__cuda_array_interface__"):
        return _share_cuda_array(x, preferred)
    reachable = preferred is not None and Device(preferred).host_addressable
    return _core.wrap_tensor(preferred if reachable else _device_for_host_memory(), x)


def _share_cuda_array(x: Any, preferred: DeviceLike) -> Array:
    described = x.__cuda_array_interface__
    dtype = np.dtype(described["typestr"])
    strides = described.get("strides")
    if described.get("mask") is not None or any(
        stride % dtype.itemsize for stride in strides or ()
    ):
        raise BadValueError(
            "masked arrays, and strides that are not whole elements, cannot be shared"
        )
    if described.get("stream") not in _ORDERED_STREAMS:
        raise BadValueError("the array is busy on its own CUDA stream; pass it through DLPack")
    device = Device(preferred)
    address, read_only = described["data"]
    steps = None if strides is None else [stride // dtype.itemsize for stride in strides]
    return _core.wrap_pointer(
        device if device.backend == "cuda" else "cuda",
        address,
        dtype,
        described["shape"],
        steps,
        read_only,
        x,
    )


def is_on_gpu(x: Any) -> bool:
    if hasattr(x, "__dlpack_device__"):
        return x.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)
    return hasattr(x, "__cuda_array_interface__")


def placed(x: Array, device: DeviceLike, copy: bool | None) -> Array:
    """`x` on the device, if one is given, copied as the standard's `copy` argument says."""
    if device is None or Device(device) == x.device:
        return _core.copy(x) if copy else x
    if copy is False:
        raise BadValueError(f"moving an array from {x.device} to {device} needs a copy")
    return _core.copy_to(x, device)


def from_dlpack(x: object, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array that shares `x`'s memory, unless it must be copied to reach `device`."""
    return placed(x if isinstance(x, Array) else share(x, device), device, copy)


def dlpack_device(x: Array) -> tuple[int, int]:
    if x.device.host_addressable:
        return _CPU, 0
    if x.device.backend != "cuda":
        raise BufferError(f"DLPack has no device type for {x.device}")
    return _CUDA, x.device.index


def dlpack(
    x: Array,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if dl_device is not None and tuple(dl_device) != dlpack_device(x):
        if copy is False or dl_device[0] != _CPU:
            raise BufferError(
                f"an array on {x.device} cannot be exported to the device {dl_device}"
            )
        return to_numpy(x).__dlpack__(max_version=max_version)
    if copy:
        x = _core.copy(x)
    exported = _core.export_tensor(x, *dlpack_device(x))
    if stream not in _ORDERED_STREAMS:
        _core.synchronize([x])
    return exported.__dlpack__(max_version=max_version)


def cuda_array_interface(x: Array) -> dict[str, Any]:
    if x.device.backend != "cuda":
        raise AttributeError(f"an array on {x.device} has no __cuda_array_interface__")
    strides = tuple(stride * x.dtype.itemsize for stride in x.element_strides)
    return {
        "version": 3,
        "shape": x.shape,
        "typestr": x.dtype.str,
        "data": _core.export_pointer(x),
        "strides": strides,
        "stream": 1,
    }


def as_numpy(x: Array, dtype: DType | None = None, copy: bool | None = None) -> NDArray[Any]:
    """Sharing would end laziness for the array, so it takes an explicit `copy=False`."""
    if copy is not False:
        return np.asarray(to_numpy(x), dtype=dtype)
    if not x.device.host_addressable:
        raise BadValueError(f"an array on {x.device} cannot become NumPy's without a copy")
    return np.asarray(np.from_dlpack(x), dtype=dtype, copy=False)
