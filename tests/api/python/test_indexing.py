"""Subscripts and rearrangement."""

import gpulib as gp
import numpy as np
import pytest
from oracle import same, sample

HOST = sample((4, 5, 6), "int32")
ROWS, COLUMNS = np.array([[3], [-1], [0]]), np.array([1, 1, -5, 4], np.int8)
KEYS = [
    2, (-1, 2, 3), (..., 1), (None, slice(None, None, -2), None, ...), slice(9, 2), (),
    ROWS, (ROWS, COLUMNS),
    (slice(1, 3), COLUMNS), (ROWS, slice(None), COLUMNS), (slice(None), 1, COLUMNS),
    (1, ..., COLUMNS), [2, 0], [],
    HOST > 0, (slice(None), HOST[0] > 0), (HOST[:, 0, 0] > 0, 2), np.array(True), np.array(2),
]  # fmt: skip


def on_device(key):
    if isinstance(key, tuple):
        return tuple(map(on_device, key))
    return gp.asarray(key) if isinstance(key, np.ndarray) else key


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_reading_and_writing(key):
    same(gp.asarray(HOST)[on_device(key)], HOST[key])
    for value in (77, sample(HOST[key].shape, "int32", 1)):
        x, expected = gp.asarray(HOST), HOST.copy()
        x[on_device(key)] = on_device(value)
        expected[key] = value
        same(x, expected)


def test_the_last_write_wins_and_sees_old_values():
    index = sample(100_000, "uint8")
    x, expected = gp.zeros(50), np.zeros(50)
    x[gp.asarray(index)] = gp.arange(100_000.0)
    expected[index] = np.arange(100_000.0)
    same(x, expected)
    x = gp.asarray([2, 0, 1])
    x[x] = x + 10
    same(x, [10, 11, 12])


def test_indices_out_of_range():
    x = gp.asarray([10, 20, 30])
    with pytest.raises(IndexError, match="index 3 is out of range"):
        x[3]
    with pytest.raises(IndexError, match="index -4 is out of range"):
        x[gp.asarray([0, -4])] = 0
    with pytest.raises(IndexError, match="index 3 is out of range"):
        gp.take(x, gp.arange(3) + 1)
    with pytest.raises(IndexError, match="float64"):
        x[gp.asarray([0.0])]
    same(gp.take(x, gp.asarray([-4, 7]), mode="clip"), [10, 30])
    same(gp.take(x, gp.asarray([-4, 7]), mode="wrap"), [30, 20])


def test_rearrangement():
    x = gp.asarray(HOST)
    calls = {
        ("roll"): (((3, -7),), {"axis": (0, 2)}), "flip": ((), {"axis": 1}),
        "tile": (((2, 1, 1, 2),), {}),
        "repeat": ((2,), {"axis": 1}), ("moveaxis"): ((0, -1), {}), "tril": ((), {"k": 1}),
        "diff": ((), {"n": 2}),
    }  # fmt: skip
    for name, (args, options) in calls.items():
        same(getattr(gp, name)(x, *args, **options), getattr(np, name)(HOST, *args, **options))
    same(gp.repeat(x, gp.asarray([0, 3, 1, 2]), axis=0), np.repeat(HOST, [0, 3, 1, 2], axis=0))
    same(gp.concat([x, x[:, :2] * 0.5], axis=1), np.concatenate([HOST, HOST[:, :2] * 0.5], axis=1))
    same(gp.take_along_axis(x, gp.argsort(x, axis=1), axis=1), np.sort(HOST, axis=1))
    same(gp.reshape(gp.ones((2,) * 12).T + 1, (-1,)), np.full(4096, 2.0))
    with pytest.raises(ValueError, match="broadcast view"):
        gp.broadcast_to(x, (2, 4, 5, 6))[...] = 1


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64", "complex64"])
@pytest.mark.parametrize("count", [300, 30_000])
def test_sparse_and_dense_scatters_into_a_view(count, dtype):
    host, values = sample((9000, 2), dtype), sample(count, dtype, 1)
    index = np.random.default_rng(count).integers(-100, count // 4, count)
    x = gp.asarray(host)
    x[::-1, 1][gp.asarray(index)] = gp.asarray(values)
    host[::-1, 1][index] = values
    same(x, host)


@pytest.mark.parametrize("count", [1, 4095, 4097, 300_001])
def test_nonzero_across_chunks(count):
    for share in (0, 0.01, 0.6, 1):
        mask = np.random.default_rng(count).random(count + 1) < share
        same(gp.nonzero(gp.asarray(mask)[1:])[0], np.nonzero(mask[1:])[0])


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64", "complex64"])
@pytest.mark.parametrize("step", [-2, -1, 2, 3, 4, 5])
def test_strided_reads_and_writes(step, dtype):
    host = sample(1001, dtype)
    x = gp.asarray(host)
    same(x[::step] + 1, host[::step] + 1)
    x[::step] += 2
    host[::step] += 2
    same(x, host)


@pytest.mark.backends("cpu", "cuda")
@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex64"])
def test_an_output_too_large_for_the_caches_at_any_alignment(dtype):
    side = 7333 // np.dtype(dtype).itemsize
    row = gp.asarray(sample(side, dtype))
    x = gp.zeros((7333, side + 2), dtype=dtype)
    x[:, 1:-1] = row
    assert gp.all(x[:, 1:-1] == row)
    assert not gp.any(x[:, :: side + 1])


def test_methods_take_shapes_as_numpy_does():
    host = np.arange(24, dtype=np.int32)
    x = gp.asarray(host)
    for shape in ((24,), (2, -1), ((2, 3, 4),), ([4, 6],), (np.array([3, 8]),), (np.int8(-1),)):
        same(x.reshape(*shape), host.reshape(*shape))
    for axes in ((), (1, 0, 2), ((2, 0, 1),)):
        same(x.reshape(2, 3, 4).transpose(*axes), host.reshape(2, 3, 4).transpose(*axes))
    assert x.astype(gp.int32, copy=False) is x
    for duplicate in (x.copy(), x.astype(gp.int32)):
        duplicate[0] = 9
    same(x, host)


@pytest.mark.backends("cpu", "cuda")
@pytest.mark.parametrize("columns", [9, 20, 33, 67])
def test_taking_many_short_rows(columns):
    rng = np.random.default_rng(columns)
    table = rng.random((100, columns), np.float32)
    index = rng.integers(0, 100, 26_000_000 // columns, np.int32)
    given = gp.take(gp.asarray(table), gp.asarray(index), axis=0, mode="clip")
    assert np.array_equal(gp.to_numpy(given), table[index])
