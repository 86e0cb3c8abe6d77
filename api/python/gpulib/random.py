"""Random numbers from a counter-based stream, which is the same on every backend."""

from __future__ import annotations

import secrets
import threading

from . import _core
from ._core import Array, BadValueError, as_shape
from ._creation import Shape
from ._types import DeviceLike, DType, float64

__all__ = ["Generator"]

# The stream comes in blocks of four 32-bit words.
_BLOCK_BYTES = 16
_taking = threading.Lock()


class Generator:
    """Gives consecutive parts of one seed's stream; with no seed, of a random seed's."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed = secrets.randbits(64) if seed is None else seed
        if not 0 <= self.seed < 2**64:
            raise BadValueError(f"a seed is from 0 to 2**64 - 1, not {seed}")
        self._blocks_used = 0

    def random(
        self, shape: Shape = (), *, dtype: DType = float64, device: DeviceLike = None
    ) -> Array:
        """Uniform in [0, 1)."""
        return self._take(shape, dtype, device, normal=False)

    def standard_normal(
        self, shape: Shape = (), *, dtype: DType = float64, device: DeviceLike = None
    ) -> Array:
        return self._take(shape, dtype, device, normal=True)

    def _take(self, shape: Shape, dtype: DType, device: DeviceLike, normal: bool) -> Array:
        per_block = _BLOCK_BYTES // _core.checked_dtype(dtype).itemsize
        with _taking:
            numbers = _core.random(
                device, dtype, as_shape(shape), normal, self.seed, self._blocks_used * per_block
            )
            self._blocks_used += -(-numbers.size // per_block)
        return numbers
