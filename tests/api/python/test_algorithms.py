"""Products, transforms, resampling and random numbers."""

import itertools

import gpulib as gp
import numpy as np
import pytest
from oracle import COMPLEX, FLOATS, same, sample


def close(actual, expected):
    same(actual, expected, absolute=60 * np.finfo(expected.dtype).eps * np.abs(expected).max())


@pytest.mark.parametrize("dtype", ["bool", "int16", *FLOATS, *COMPLEX])
def test_matrix_products(dtype):
    check = close if np.dtype(dtype).kind in "fc" else same
    pairs = [
        ((5, 7), (7, 3)),
        ((7,), (7,)),
        ((5, 7), (7,)),
        ((7,), (2, 7, 3)),
        ((2, 1, 5, 7), (3, 7, 4)),
        ((4, 1), (1, 6)),
    ]
    for left, right in pairs:
        a, b = sample(left, dtype), sample(right, dtype, 1)
        check(gp.asarray(a) @ gp.asarray(b), np.asarray(a @ b))
    host = sample((40, 40), dtype)
    x = gp.asarray(host)
    views = [lambda m: m[:20, 3:23], lambda m: m.T[1:21, :20], lambda m: m[::2, ::-2]]
    for first, second in itertools.product(views, views):
        check(first(x) @ second(x), first(host) @ second(host))
    same(gp.ones((2, 0), dtype=dtype) @ gp.ones((0, 3), dtype=dtype), np.zeros((2, 3), dtype))
    with pytest.raises(ValueError, match=r"\(40, 40\) and \(3\)"):
        x @ gp.ones(3)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "shape", [(1,), (2,), (97,), (3, 60), (6, 1), (1, 5), (5, 6, 7), (2, 3, 4, 5)]
)
def test_transforms(shape, dtype):
    real = sample(shape, dtype)
    signal = real + 1j * sample(shape, dtype, 1)
    every = tuple(range(len(shape)))
    for axes in (every, (0,), every[::-1][:2]):
        lengths = [shape[axis] + 1 for axis in axes]
        for name, host in (
            ("fftn", signal),
            ("ifftn", signal),
            ("rfftn", real),
            ("irfftn", signal),
        ):
            for options in ({"s": lengths, "norm": "ortho"}, {"s": [shape[axis] for axis in axes]}):
                expected = getattr(np.fft, name)(host, axes=axes, **options)
                close(getattr(gp.fft, name)(gp.asarray(host), axes=axes, **options), expected)


def test_a_real_transform_leaves_its_input_alone():
    for x in (
        gp.asarray([1.0, 2, 3, 4]),
        gp.asarray([4.0, 3, 2, 1])[::-1],
        gp.asarray([0.0, 1, 0, 2, 0, 3, 0, 4])[1::2],
        gp.asarray([0.0, 1, 2, 3, 4])[1:],
    ):
        spectrum = gp.fft.rfft(x)
        close(gp.fft.irfft(spectrum), np.array([1.0, 2, 3, 4]))
        close(spectrum, np.array([10, -2 + 2j, -2]))


def test_interpolation():
    line, points = sample(9, "float64"), np.linspace(-2, 11, 53)
    close(
        gp.interpolate(gp.asarray(line), gp.asarray(points)), np.interp(points, np.arange(9), line)
    )
    # A function that is linear along each axis is reproduced exactly.
    grid = np.fromfunction(lambda z, y, x: (z + 1) * (y - 2) * (2 * x + 3), (4, 5, 6))
    z, y, x = np.array([0.25, 3.0, 9.0])[:, None], np.array([[1.5]]), np.array([-1, 0.75, 4.5])
    expected = (np.clip(z, 0, 3) + 1) * (y - 2) * (2 * np.clip(x, 0, 5) + 3)
    close(gp.interpolate(*map(gp.asarray, (grid, z, y, x))), expected)
    same(gp.interpolate(gp.asarray([0, 5, 20]), gp.asarray([0.5, 1.9])), [2, 18])
    same(gp.interpolate(gp.asarray([1, np.inf]), gp.asarray([0, np.nan])), [1, np.nan])


def test_congrid_and_rebin():
    x = gp.asarray([0.0, 10, 20])
    same(gp.rebin(x, 6), [0.0, 5, 10, 15, 20, 20])
    same(gp.rebin(x, 6, sample=True), [0.0, 0, 10, 10, 20, 20])
    same(gp.congrid(x, 5), [0.0, 0, 10, 10, 20])
    close(gp.congrid(x, 5, linear=True), np.array([0.0, 6, 12, 18, 20]))
    same(gp.congrid(x, 5, linear=True, minus_one=True), [0.0, 5, 10, 15, 20])
    image = sample((6, 8), "float64")
    close(gp.rebin(gp.asarray(image), (3, 2)), image.reshape(3, 2, 2, 4).mean(axis=(1, 3)))
    same(
        gp.congrid(gp.asarray(image), (4, 11)),
        image[np.arange(4) * 6 // 4][:, np.arange(11) * 8 // 11],
    )
    same(gp.rebin(gp.asarray([1, 2, 4, 7]), 2), [1, 5])
    with pytest.raises(ValueError, match="whole factors"):
        gp.rebin(x, 4)


@pytest.mark.parametrize("dtype", FLOATS)
def test_random_numbers(dtype):
    count = 100_000
    stream, reference = gp.random.Generator(7), gp.random.Generator(7)
    uniform = stream.random(count, dtype=dtype)
    same(uniform, gp.to_numpy(reference.random(count, dtype=dtype, device="host")))
    assert np.abs(np.sort(gp.to_numpy(uniform)) - np.linspace(0, 1, count)).max() < 0.01

    # The next part of the stream, by Box and Muller's formula.
    first, second = gp.to_numpy(reference.random((count // 2, 2), dtype=dtype)).astype(float).T
    normal = np.sqrt(-2 * np.log(1 - first)) * np.exp(2j * np.pi * second)
    close(stream.standard_normal(count, dtype=dtype), normal.view(float).astype(dtype))
    assert abs(normal.view(float).std() - 1) < 0.01


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(1, 300, 250), (3, 129, 97), (1, 33, 40, 62)])
def test_large_transforms_of_several_axes(shape, dtype):
    real = sample(shape, dtype)
    signal = real + 1j * sample(shape, dtype, 1)
    options = {"axes": tuple(range(1, len(shape))), "s": shape[1:]}
    for name, host in (("fftn", signal), ("ifftn", signal), ("rfftn", real), ("irfftn", signal)):
        expected = getattr(np.fft, name)(host, **options)
        close(getattr(gp.fft, name)(gp.asarray(host), **options), expected)


@pytest.mark.parametrize("length", [17, 31, 32, 33, 1001, 70_001])
def test_vector_products_are_accurate_at_any_length(length):
    a, v = np.abs(sample((9, length), "float32")), np.abs(sample((length,), "float32", 1))
    exact = a.astype(float) @ v.astype(float)
    x, y = gp.asarray(a), gp.asarray(v)
    # The last factor is NaN in the lanes past a row's end.
    for product in (x @ y, y @ x.T, gp.asarray(a.T.copy()).T @ y, x @ (y + 0 / (y + 1e-30) / y)):
        np.testing.assert_allclose(np.asarray(product), exact, rtol=2e-7)
