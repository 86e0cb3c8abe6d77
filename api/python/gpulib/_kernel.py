"""Custom kernels."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _exchange
from ._core import Array, BadTypeError, BadValueError, Device, as_shape
from ._types import DeviceLike, DType

__all__ = ["Kernel"]

_PLAIN = (Array, bool, int, float, complex, bytes)


def _is_path(source: str | bytes | os.PathLike[str]) -> bool:
    """Any kernel's text has a brace or several lines."""
    if isinstance(source, str):
        return os.path.isfile(source) or ("{" not in source and "\n" not in source)
    return not isinstance(source, bytes)


def _extents(name: str, given: int | Sequence[int]) -> list[int]:
    extents = [given] if type(given) is int else as_shape(given)
    if not 1 <= len(extents) <= 3:
        raise BadValueError(f"the {name} has one to three dimensions, not {len(extents)}")
    return extents + [1] * (3 - len(extents))


class Kernel:
    """A CUDA kernel, from a path or from text, as CUDA C++ or PTX.

    `name` chooses among several kernels or instantiates a template. `prototype` gives the
    parameters of an `extern "C"` kernel in PTX. `options` go to the compiler.
    """

    def __init__(
        self,
        source: str | bytes | os.PathLike[str],
        name: str | None = None,
        prototype: str | os.PathLike[str] | None = None,
        *,
        options: Sequence[str] = (),
        device: DeviceLike = None,
    ) -> None:
        self.device = Device(device)
        load = _core.load_module_file if _is_path(source) else _core.load_module
        module = load(self.device, os.fsencode(source), options)
        self._function = _core.Function(module, name or "", os.fsencode(prototype or ""))
        self._is_output = [is_output for _, is_output in self._function.parameters]
        self._blocks_caller = self.device.host_addressable

    @property
    def entry_point(self) -> str:
        return self._function.entry_point

    @property
    def signature(self) -> str:
        return self._function.signature

    @property
    def max_threads_per_block(self) -> int:
        return self._function.max_threads_per_block

    def __repr__(self) -> str:
        return f"<gpulib.Kernel {self.signature} on {self.device}>"

    def __call__(
        self, *args: Any, grid: int | Sequence[int], block: int | Sequence[int], shared: int = 0
    ) -> None:
        """Launch the kernel, which works in place, on NumPy's, CuPy's and PyTorch's arrays too."""
        values = list(args)
        copies: list[tuple[Array, Array]] = []
        for i, given in enumerate(args):
            if type(given) in _PLAIN:
                continue
            values[i] = value = self._convert(given)
            if isinstance(value, Array) and value.device != self.device:
                # One copy serves every argument that is this object, as one pointer would.
                earlier = [values[j] for j in range(i) if args[j] is given]
                values[i] = earlier[0] if earlier else _core.copy_to(value, self.device)
                if i < len(self._is_output) and self._is_output[i]:
                    copies.append((values[i], value))
        interruptible = (
            self._blocks_caller and threading.current_thread() is threading.main_thread()
        )
        self._function.launch(
            _extents("grid", grid), _extents("block", block), shared, values, interruptible
        )
        for result, original in copies:
            _core.copy_into(result, original)

    def _convert(self, given: Any) -> Any:
        if isinstance(given, (np.void, np.float16)):
            return given.tobytes()
        if isinstance(given, np.generic):
            return given.item()
        if isinstance(given, (ctypes.Structure, bytearray)):
            return bytes(given)
        if isinstance(given, np.ndarray) and (given.dtype.names or given.dtype == np.float16):
            # The kernel knows what these bytes are, and gpulib need not.
            given = given.view(np.uint8 if given.dtype.names else np.uint16)
        if hasattr(given, "__dlpack__") or hasattr(given, "__cuda_array_interface__"):
            return _exchange.share(given, self.device)
        if isinstance(given, int):
            return int(given)
        raise BadTypeError(f"a {type(given).__name__} cannot be a kernel's argument")

    def set_variable(self, name: str, value: ArrayLike) -> None:
        """Copy the bytes of `value`, unconverted, to a `__constant__` or `__device__` variable."""
        if not hasattr(value, "dtype") and not isinstance(value, bytes):
            raise BadTypeError("the value needs a type of its own, as numpy.float32(2) has")
        self._function.put_variable(
            name, value if isinstance(value, bytes) else np.asarray(value).tobytes()
        )

    def get_variable(self, name: str, dtype: DType) -> NDArray[Any]:
        """The contents of a variable, as a vector of `dtype`."""
        return np.frombuffer(self._function.get_variable(name), dtype).copy()
