"""GPU arrays and custom CUDA kernels, with or without a GPU.

This is a namespace of the Python array API standard. Its operations are lazy and fused.
"""

from math import e, inf, nan, pi

from . import _core, _methods, fft, random
from ._core.elementwise import *  # noqa: F403
from ._core import Array, Device, Error, BadIndexError, BadTypeError, BadValueError, CompileError, DeviceError, FileError, KernelError, OutOfMemoryError, RangeError, UnknownNameError, UnsupportedError, cancel, counters, devices, init
from ._creation import arange, asarray, empty, empty_like, eye, full, full_like, linspace, meshgrid, ones, ones_like, tril, triu, zeros, zeros_like
from ._exchange import from_dlpack, to_numpy
from ._indexing import nonzero, take, take_along_axis, where
from ._kernel import Kernel
from ._manipulation import broadcast_arrays, broadcast_to, concat, expand_dims, flip, matrix_transpose, moveaxis, permute_dims, repeat, reshape, roll, squeeze, stack, tile, unstack
from ._products import matmul, tensordot, vecdot
from ._resampling import congrid, interpolate, rebin
from ._sorting import argsort, searchsorted, sort, unique_all, unique_counts, unique_inverse, unique_values
from ._statistics import all, any, argmax, argmin, clip, count_nonzero, cumulative_prod, cumulative_sum, diff, histogram, max, mean, min, nanmax, nanmin, prod, std, sum, var
from ._types import astype, bool, can_cast, complex64, complex128, finfo, float32, float64, iinfo, int8, int16, int32, int64, isdtype, result_type, uint8, uint16, uint32, uint64
from ._types import NamespaceInfo as __array_namespace_info__

__version__: str = _core.version
__array_api_version__ = "2024.12"
newaxis = None

# Pickles name this function, so they must find it here whatever becomes of the modules inside.
asarray.__module__ = __name__


def synchronize(*arrays: Array) -> None:
    """Compute these arrays, or with none all pending work on the default device, and wait."""
    _core.synchronize(arrays)
