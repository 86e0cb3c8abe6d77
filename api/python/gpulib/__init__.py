"""GPU arrays and custom CUDA kernels, with or without a GPU.

This is a namespace of the Python array API standard. Its operations are lazy and fused.
"""

import copyreg as _copyreg
from math import e as e, inf as inf, nan as nan, pi as pi

from . import _core, _creation, _methods as _methods, fft as fft, random as random
from ._core import (
    Array as Array,
    BadIndexError as BadIndexError,
    BadTypeError as BadTypeError,
    BadValueError as BadValueError,
    CompileError as CompileError,
    Device as Device,
    DeviceError as DeviceError,
    Error as Error,
    FileError as FileError,
    KernelError as KernelError,
    OutOfMemoryError as OutOfMemoryError,
    RangeError as RangeError,
    UnknownNameError as UnknownNameError,
    UnsupportedError as UnsupportedError,
    cancel as cancel,
    counters as counters,
    devices as devices,
    init as init,
)
from ._core.elementwise import *
from ._creation import *
from ._exchange import *
from ._indexing import *
from ._kernel import *
from ._manipulation import *
from ._products import *
from ._resampling import *
from ._sorting import *
from ._statistics import *
from ._types import *
from ._types import NamespaceInfo

__version__: str = _core.version
__array_api_version__ = "2024.12"
__array_namespace_info__ = NamespaceInfo
newaxis = None

# Pickles name this function, so they must find it here whatever becomes of the modules inside.
_creation.asarray.__module__ = __name__
# Like Python's own functions, the extension's are pickled by name, to be sent to workers.
_copyreg.pickle(type(_core.sum), lambda function: function.__name__)


def synchronize(*arrays: Array) -> None:
    """Compute these arrays, or with none all pending work on the default device, and wait."""
    _core.synchronize(arrays)
