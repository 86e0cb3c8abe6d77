"""Reductions, scans, sorting and histograms."""

import itertools

import gpulib as gp
import numpy as np
import pytest
from oracle import ALL, same, sample

SHAPES = [(1,), (70001,), (3, 5, 7), (301, 3), (3, 2999), (257, 130), (40, 6, 33)]


def subsets(rank):
    return [
        axes for count in range(rank + 1) for axes in itertools.combinations(range(rank), count)
    ]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_choice_of_axes(shape):
    host = sample(shape, "int32")
    x = gp.asarray(host)
    for axes in subsets(len(shape)):
        same(gp.sum(x, axis=axes), np.sum(host, axis=axes))
        same(
            gp.max(x.T[::-1], axis=axes, keepdims=True),
            np.max(host.T[::-1], axis=axes, keepdims=True),
        )


@pytest.mark.parametrize("dtype", ALL)
def test_every_kind(dtype):
    host = sample((5, 9), dtype)
    x = gp.asarray(host)
    names = ["sum", "prod", "mean", "var", "std", "all", "any", "count_nonzero"]
    names += (
        [] if host.dtype.kind == "c" else ["min", "max", "nanmin", "nanmax", "argmin", "argmax"]
    )
    for name, axis in itertools.product(names, (None, 0)):
        expected = np.asarray(getattr(np, name)(host, axis=axis))
        is_rounded = expected.dtype.kind in "fc"
        same(
            getattr(gp, name)(x, axis=axis),
            expected,
            30 * is_rounded,
            1e-6 * (expected.dtype in ("float32", "complex64")),
        )


@pytest.mark.parametrize("shape", [(700, 2051), (70, 40_001)])
def test_wide_tables(shape):
    host = sample(shape, "int16")
    x = gp.astype(gp.asarray(host), gp.float32)
    for axis in (0, 1):
        same(gp.sum(x, axis=axis), host.sum(axis).astype(np.float32))
        same(gp.argmax(x, axis=axis), host.argmax(axis))


@pytest.mark.parametrize("columns", [7, 8, 9, 16, 17, 32, 33, 129, 959, 961, 2049, 20_001])
def test_every_way_of_cutting_a_table(columns):
    rng = np.random.default_rng(columns)
    for rows in (2, 16, 17, 300_000 // columns + 18, 8_500_000 // columns):
        host = rng.integers(-9, 10, (rows, columns), dtype=np.int8)
        x = gp.asarray(host.astype(np.float32))
        for axis, weights in enumerate((host[:, :1], host[:1])):
            results = gp.sum(x * gp.asarray(weights), axis=axis), gp.min(x - 1, axis=axis)
            same(results[0], (host * weights).sum(axis).astype(np.float32))
            same(results[1], host.min(axis) - np.float32(1))
            same(gp.argmax(x[:, 1:], axis=axis), host[:, 1:].argmax(axis))
            same(gp.any(x[::-1, ::2] == 9, axis=axis), (host[::-1, ::2] == 9).any(axis))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize(
    "shape",
    [
        (9, 7301),
        (1003, 67),
        (8195, 8),
        (4099, 17),
        (131, 1024),
        (70, 2049),
        (4101, 2051),
        (3, 99, 333),
    ],
)
def test_products_with_vectors(shape, dtype):
    rng = np.random.default_rng(shape[0])
    matrix, right, left = (
        rng.integers(-2, 3, size).astype(dtype) for size in (shape, shape[-1], shape[-2])
    )
    x = gp.asarray(matrix)
    same(x @ gp.asarray(right), matrix @ right)
    same(gp.asarray(left) @ x, left @ matrix)


def test_products_with_vectors_are_rounded_once():
    near_one = np.float32(1 + 2**-23)
    matrix = np.tile(np.float32([near_one, -1, -1]), (3000, 10))
    vector = np.tile(np.float32([near_one, 1, 2**-22]), 10)
    same(gp.asarray(matrix) @ gp.asarray(vector), np.full(3000, 10 * 2**-46, np.float32))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8"])
def test_positions_in_long_vectors(dtype):
    size = (101 if gp.Device().backend == "cuda" else 2) * 2**20 // np.dtype(dtype).itemsize + 77
    x = gp.zeros(size, dtype=dtype)
    gp.synchronize(x)
    assert (int(gp.argmax(x)), int(gp.argmin(x))) == (0, 0)
    # Each is ahead of an equal one.
    for place in (size - 1, size - 77, size - 78, 5000, 4096, 4095, 1):
        x[place], x[place - 1] = 3, -3
        assert int(gp.argmax(x)) == place
        assert int(gp.argmin(x)) == place - 1
    if dtype != "int8":
        x[[size - 2, 9000]] = np.nan
        assert (int(gp.argmax(x)), int(gp.argmin(x))) == (9000, 9000)


@pytest.mark.parametrize("seed", range(20))
def test_random_views_and_axes(seed):
    rng = np.random.default_rng(seed)
    shape = rng.permutation([*rng.choice([2, 5, 8, 19], 2), rng.choice([3, 40, 1100]), 17])
    host = rng.integers(-99, 99, shape, dtype=np.int32)
    cut, order = (
        tuple(slice(None, None, rng.choice([1, 1, -1, 2])) for _ in shape),
        rng.permutation(4),
    )
    x, host = gp.permute_dims(gp.asarray(host)[cut], order.tolist()), host[cut].transpose(order)
    for axes in subsets(4):
        same(gp.sum(x, axis=axes), host.sum(axes))


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "argmin", "argmax", "all", "any"])
def test_methods_take_numpys_arguments(name):
    host = sample((3, 4, 2), "int16")
    ours, theirs = getattr(gp.asarray(host), name), getattr(host, name)
    same(ours(), theirs())
    same(ours(np.int8(1)), theirs(1))
    same(ours(axis=-1, keepdims=True), theirs(axis=-1, keepdims=True))
    if name in ("sum", "prod"):
        same(ours((0, 2), gp.int32), theirs((0, 2), np.int32))
        same(ours(()), theirs(()))
    with pytest.raises(TypeError, match="float"):
        ours(1.0)
    with pytest.raises(ValueError, match="64 bits"):
        ours(2**64)


def test_nan_and_ties():
    nan = np.nan
    for values, least, skipping in (([3, nan, 1], nan, 1.0), ([nan], nan, nan)):
        same(gp.min(gp.asarray(values)), least)
        same(gp.nanmin(gp.asarray(values)), skipping)
    a, b = gp.asarray([nan, 1]), gp.asarray([1, nan])
    same(gp.maximum(a, b), [nan, nan])
    same(gp.fmax(a, b), [1.0, 1.0])
    assert int(gp.argmin(gp.asarray([0, 1, 2, 3, 0]))) == 0
    assert int(gp.argmax(gp.asarray([9, nan, 3, nan]))) == 1


@pytest.mark.parametrize("shape", [(0,), (3, 0)])
def test_empty_arrays_launch_nothing(shape, counted):
    x = gp.asarray(np.zeros(shape))
    for result in (x.copy(), -x, x + x, gp.zeros(shape), gp.sort(x), gp.cumulative_sum(x, axis=0)):
        same(result, np.zeros(shape))
    assert counted("programs") == 0
    same(gp.sum(x), 0.0)
    with pytest.raises(ValueError, match="empty"):
        gp.min(x)


@pytest.mark.backends("cpu", "cuda")
def test_long_float_sums_are_accurate_and_repeatable(run_python):
    code = """
ones = gp.asarray(np.ones((2**25, 2), np.float32))
noise = gp.random.Generator(1).standard_normal((999, 4001)) ** 3
print(float(gp.sum(ones[:, 0])), gp.sum(ones, axis=0).tolist(),
      float(gp.cumulative_sum(ones[:, 1])[-1]))
print(float(gp.sum(noise)).hex(), gp.sum(noise, axis=0).tolist()[::500],
      float(gp.cumulative_sum(noise.reshape(-1))[-1]).hex())
"""
    outputs = {run_python(code, OMP_NUM_THREADS=threads) for threads in (1, 8, 3)}
    assert len(outputs) == 1
    assert outputs.pop().startswith("33554432.0 [33554432.0, 33554432.0] 33554432.0\n")


@pytest.mark.backends("cpu", "cuda")
def test_more_than_two_to_the_31_elements():
    count = 2**31 + 5
    x = gp.ones(count, dtype=gp.uint8)
    gp.synchronize(x)
    assert int(gp.sum(x)) == count
    incremented = x + 1
    gp.synchronize(incremented)
    assert int(incremented[-1]) == 2
    del incremented
    assert int(gp.cumulative_sum(x, dtype=gp.uint32)[-1]) == count
    gp.Device().trim()


@pytest.mark.parametrize("shape", [*SHAPES, (9000, 2, 3)])
def test_scans_along_each_axis(shape):
    host = sample(shape, "int16")
    for axis in range(len(shape)):
        same(gp.cumulative_sum(gp.asarray(host), axis=axis), np.cumsum(host, axis=axis))


@pytest.mark.parametrize("dtype", ALL)
def test_scans_of_every_type(dtype):
    host = sample((2, 90), dtype)
    wide = host.astype(np.result_type(host, np.float64)) if host.dtype.kind in "fc" else host
    for ours, theirs in ((gp.cumulative_sum, np.cumsum), (gp.cumulative_prod, np.cumprod)):
        expected = theirs(wide, axis=1).astype(theirs(host).dtype)
        tolerance = (100, 100 * np.finfo(host.dtype).eps) if host.dtype.kind in "fc" else ()
        same(ours(gp.asarray(host), axis=1), expected, *tolerance)


@pytest.mark.parametrize("dtype", ALL[:-2])
@pytest.mark.parametrize("shape", [(200_003,), (3, 2049), (70, 33), (2048,)])
def test_sorting_is_stable(shape, dtype):
    host = sample(shape, dtype)
    if host.dtype.kind == "f":
        host.flat[::17], host.flat[::19], host.flat[::23], host.flat[::29] = (
            np.nan,
            -np.inf,
            0.0,
            -0.0,
        )
    elif host.dtype.kind != "b":
        host.flat[::7], host.flat[::11] = np.iinfo(dtype).max, np.iinfo(dtype).min
    x = gp.asarray(host)
    for axis in range(len(shape)):
        same(gp.sort(x, axis=axis), np.sort(host, axis=axis))
        same(gp.argsort(x, axis=axis), np.argsort(host, axis=axis, kind="stable"))
    reversed_order = shape[-1] - 1 - np.argsort(host[..., ::-1], kind="stable")[..., ::-1]
    same(gp.argsort(x, descending=True), reversed_order)


@pytest.mark.backends("cpu", "cuda")
@pytest.mark.parametrize("dtype", ["uint32", "uint64"])
@pytest.mark.parametrize("shape", [(3_000_001,), (7, 70_001), (500, 1001)])
def test_sorting_keys_of_every_magnitude(shape, dtype):
    rng, bits = np.random.default_rng(3), np.iinfo(dtype).bits
    host = rng.integers(0, 2**bits, shape, dtype) >> rng.integers(0, bits, shape, dtype)
    same(gp.sort(gp.asarray(host)), np.sort(host))
    same(gp.argsort(gp.asarray(host)), np.argsort(host, kind="stable"))


def test_searching_and_sets():
    host = sample((7, 11), "int32")
    x, ordered = gp.asarray(host), np.sort(host[0])
    for side in ("left", "right"):
        same(
            gp.searchsorted(gp.asarray(ordered), x, side=side),
            np.searchsorted(ordered, host, side=side),
        )
    for ours, theirs in zip(gp.unique_all(x), np.unique_all(host), strict=True):
        same(ours, theirs)
    for ours, theirs in zip(gp.nonzero(x > 0), np.nonzero(host > 0), strict=True):
        same(ours, theirs)


@pytest.mark.parametrize(("bins", "limits"), [(10, None), (7, (-1.0, 0.4)), (3000, (0.0, 3.0))])
def test_histograms(bins, limits):
    host = np.concatenate([sample(100_000, "float64"), np.linspace(*(limits or (0, 1)), bins + 1)])
    counts, bin_edges = gp.histogram(gp.asarray(host), bins, limits)
    same(counts, np.histogram(host, bins, limits)[0])
    same(bin_edges, np.histogram(host, bins, limits)[1])
