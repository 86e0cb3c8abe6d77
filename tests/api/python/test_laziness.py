"""Lazy evaluation cannot be told from eager evaluation, and its costs are bounded."""

import gpulib as gp
import numpy as np
import pytest
from oracle import same, sample


def test_a_pending_result_keeps_its_inputs_old_values():
    def through_slice(a):
        a[1:3] = 9

    def whole(a):
        a[...] = 9

    def scattered(a):
        a[gp.asarray([0, 2])] = 9

    def in_place(a):
        a *= 5

    for overwrite in (through_slice, whole, scattered, in_place, lambda a: None):
        a = gp.asarray(np.ones(4))
        b = a + 1
        overwrite(a)
        del a
        same(b, np.full(4, 2.0))


@pytest.mark.parametrize("side", [2, 1000])
def test_overlapping_updates_read_everything_first(side):
    expected = np.arange(1, side * side + 1)
    x = gp.asarray(expected)
    x[1:] += x[:-1]
    expected[1:] += expected[:-1].copy()
    same(x, expected)
    m = gp.asarray(expected.reshape(side, side))
    m += m.T
    same(m, expected.reshape(side, side) + expected.reshape(side, side).T)


def test_long_chains(counted):
    x = gp.zeros(3)
    for _ in range(100_000):
        x = x + 1
    same(x, np.full(3, 100_000.0))
    assert counted("programs") < 1100
    x = gp.ones(3)
    for _ in range(60):
        x = x + x
    same(x, np.full(3, 2.0**60))


def test_many_inputs():
    total = gp.zeros(5)
    for _ in range(5000):
        total = total + gp.asarray(np.ones(5))
    same(total, np.full(5, 5000.0))


def test_pending_work_gives_way_when_memory_is_short():
    device, ones = gp.Device(), np.ones(100_000)
    device.set_memory_limit(device.memory()["used_bytes"] + 4 * ones.nbytes)
    try:
        total = gp.zeros(ones.size)
        for _ in range(20):
            total += gp.asarray(ones)
        same(total, 20 * ones)
        with pytest.raises(MemoryError, match="800000 bytes requested"):
            _held = [gp.asarray(ones) for _ in range(5)]
        same(total, 20 * ones)
    finally:
        device.set_memory_limit(0)


def test_new_scalars_compile_nothing_new(counted):
    a, b = gp.asarray(np.ones(7)), gp.zeros(7)
    for step in range(1000):
        b = b + float(step)
        c = b + a
        assert float(c[0]) == step * (step + 1) / 2 + 1
    assert counted("compilations") + counted("cache_hits") < 20


def test_a_shape_error_comes_from_its_own_call():
    with pytest.raises(ValueError, match=r"\(3\) and \(4\)"):
        gp.ones(3) + gp.ones(4)


def test_views_broadcasts_and_gathers_fuse(counted):
    image, row = sample((20, 30)), sample(30)
    x, y = gp.asarray(image), gp.asarray(row)
    index = gp.astype(gp.clip(gp.reshape(x * y * 100, (-1,)), 0, 599), gp.int64)
    result = gp.reshape(gp.take(gp.reshape(x, (-1,)), index), (20, 30)).T[::2] + 1
    expected = image.ravel()[np.clip(image * row * 100, 0, 599).astype(int)].T[::2] + 1
    same(result, expected)
    assert counted("programs") <= 2


def test_a_held_intermediate_is_stored_in_the_same_pass(counted):
    a, b, c = (gp.asarray(sample(50, seed=seed)) for seed in range(3))
    held = a * b + c
    result = gp.sqrt(gp.abs(held))
    gp.synchronize(result, held)
    assert counted("programs") == 1
    same(held, sample(50) * sample(50, seed=1) + sample(50, seed=2))


def test_fusion_does_not_contract():
    a = gp.asarray(np.full(100, 1 + 2.0**-12, np.float32))
    square = a * a
    same(square - (1 + 2.0**-11), np.zeros(100, np.float32))
    gp.synchronize(square)
    same(square - (1 + 2.0**-11), np.zeros(100, np.float32))
