"""Inputs, and comparison with NumPy."""

import gpulib as gp
import numpy as np

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float32", "float64"]
COMPLEX = ["complex64", "complex128"]
ALL = ["bool", *INTEGERS, *FLOATS, *COMPLEX]


def sample(shape, dtype="float32", seed=0):
    """Values of moderate size."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)
    if dtype.kind == "f":
        return rng.normal(size=shape).astype(dtype)
    return rng.integers(
        -50 if dtype.kind == "i" else 0, 2 if dtype.kind == "b" else 50, shape
    ).astype(dtype)


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, limits.bits - 1, limits.bits, 100, limits.max - 1, limits.max]
        return np.array(
            values + ([-1, -2, -7, limits.min, limits.min + 1] if limits.min else []), dtype
        )
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        large = np.log(limits.max)
        values = [0, limits.smallest_subnormal, limits.tiny, 1e-5, 0.1, 0.5, 1, 1.5, 2.5, 7, 100.25]
        values += [large - 0.1, large + 0.3, 2.0**31, 1e25, limits.max, np.inf]
        return np.array([*values, *np.negative(values), np.nan], dtype)
    if dtype.kind == "c":
        parts = np.array([0.0, -0.0, 1e-6, 0.5, -0.75, 2, -3, 30])
        values = np.empty((8, 8), dtype)
        values.real, values.imag = parts[:, None], parts
        return values.ravel()
    return np.array([False, True])


def same(actual, expected, ulps=0, absolute=0.0):
    """Checks the type, the shape and the values; a complex error is relative to the magnitude."""
    actual, expected = gp.to_numpy(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if ulps == 0 and absolute == 0:
        np.testing.assert_array_equal(actual, expected)
        return
    limits = np.finfo(expected.dtype)
    absolute += ulps * float(limits.smallest_subnormal)
    if expected.dtype.kind == "c":
        # Where one part is infinite, the parts are compared separately.
        odd = ~np.isfinite(expected)
        for part in (np.real, np.imag):
            np.testing.assert_allclose(
                part(actual[odd]), part(expected[odd]), rtol=ulps * float(limits.eps)
            )
        actual, expected = actual[~odd], expected[~odd]
    np.testing.assert_allclose(actual, expected, rtol=ulps * float(limits.eps), atol=absolute)
