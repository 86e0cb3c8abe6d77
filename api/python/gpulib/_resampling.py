"""GPULib's interpolation and resampling."""

from __future__ import annotations

from . import _core
from ._core import Array, as_shape
from ._creation import Shape

__all__ = ["congrid", "interpolate", "rebin"]


def interpolate(x: Array, /, *coordinates: Array) -> Array:
    """Linear interpolation at points given by one array for each axis; it clamps to the edges."""
    return _core.interpolate(x, coordinates)


def congrid(x: Array, /, shape: Shape, *, linear: bool = False, minus_one: bool = False) -> Array:
    """Resample to any shape, by the sample below or linearly; `minus_one` keeps both ends."""
    return _core.congrid(x, as_shape(shape), linear, minus_one)


def rebin(x: Array, /, shape: Shape, *, sample: bool = False) -> Array:
    """Resample by whole factors: shrinking averages and growing interpolates, unless `sample`."""
    return _core.rebin(x, as_shape(shape), sample)
