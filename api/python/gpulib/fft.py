"""The standard's Fourier transform extension."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from . import _core
from ._core import (
    FFT_FORWARD,
    FFT_FROM_REAL,
    FFT_INVERSE,
    FFT_TO_REAL,
    Array,
    BadValueError,
    elementwise,
)
from ._creation import arange
from ._manipulation import checked_axes, roll
from ._types import DeviceLike, DType, float64

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]

Norm = Literal["backward", "ortho", "forward"]
Numbers = Sequence[int] | None


def _transform(
    kind: int, x: Array, s: Numbers, axes: Numbers, norm: Norm, scaled_by: Norm
) -> Array:
    """`scaled_by` is the norm under which this direction is the one that is divided by N."""
    if norm not in ("backward", "ortho", "forward"):
        raise BadValueError(f"norm is 'backward', 'ortho' or 'forward', not {norm!r}")
    scale = (
        _core.SCALE_SQRT_N
        if norm == "ortho"
        else _core.SCALE_N
        if norm == scaled_by
        else _core.SCALE_NONE
    )
    over = checked_axes(range(-len(s), 0) if axes is None and s is not None else axes, x.ndim)
    if s is not None and len(s) == len(over):
        s = [
            x.shape[axis] if length == -1 else length for length, axis in zip(s, over, strict=True)
        ]
    return _core.fft(kind, x, over, s, scale)


def _length(n: int | None) -> Numbers:
    return None if n is None else [n]


def fftn(x: Array, /, *, s: Numbers = None, axes: Numbers = None, norm: Norm = "backward") -> Array:
    return _transform(FFT_FORWARD, x, s, axes, norm, "forward")


def ifftn(
    x: Array, /, *, s: Numbers = None, axes: Numbers = None, norm: Norm = "backward"
) -> Array:
    return _transform(FFT_INVERSE, x, s, axes, norm, "backward")


def rfftn(
    x: Array, /, *, s: Numbers = None, axes: Numbers = None, norm: Norm = "backward"
) -> Array:
    return _transform(FFT_FROM_REAL, x, s, axes, norm, "forward")


def irfftn(
    x: Array, /, *, s: Numbers = None, axes: Numbers = None, norm: Norm = "backward"
) -> Array:
    return _transform(FFT_TO_REAL, x, s, axes, norm, "backward")


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    return fftn(x, s=_length(n), axes=[axis], norm=norm)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    return ifftn(x, s=_length(n), axes=[axis], norm=norm)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    return rfftn(x, s=_length(n), axes=[axis], norm=norm)


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    return irfftn(x, s=_length(n), axes=[axis], norm=norm)


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    return _transform(FFT_TO_REAL, elementwise.conj(x), _length(n), [axis], norm, "forward")


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    return elementwise.conj(_transform(FFT_FROM_REAL, x, _length(n), [axis], norm, "backward"))


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: DeviceLike = None
) -> Array:
    cycles = arange(n // 2, n + n // 2, device=device) % n - n // 2
    return _core.cast(cycles / (n * d), float64 if dtype is None else dtype)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: DeviceLike = None
) -> Array:
    return _core.cast(
        arange(n // 2 + 1, device=device) / (n * d), float64 if dtype is None else dtype
    )


def _shifted(x: Array, axes: int | Numbers, direction: int) -> Array:
    over = tuple(checked_axes(axes, x.ndim))
    return roll(x, tuple(direction * (x.shape[axis] // 2) for axis in over), axis=over)


def fftshift(x: Array, /, *, axes: int | Numbers = None) -> Array:
    return _shifted(x, axes, 1)


def ifftshift(x: Array, /, *, axes: int | Numbers = None) -> Array:
    return _shifted(x, axes, -1)
