"""What only large arrays get: lazy shifts and writes to slices, and other ways through memory."""

import random

import gpulib as gp
import numpy as np
import pytest
from oracle import same

pytestmark = pytest.mark.backends("cpu", "cuda")


def grid(side, dtype, seed=0):
    return np.random.default_rng(seed).integers(-50, 50, (side, side), dtype=np.int8).astype(dtype)


def side_for_writes():
    return 4100 if gp.Device().backend == "cuda" else 2050


def side_for_shifts():
    return 2052 if gp.Device().backend == "cuda" else 264


def run_both(steps, hosts):
    actual = {name: gp.asarray(value) for name, value in hosts.items()}
    for step in steps:
        step(np, hosts)
        step(gp, actual)
    for name, value in hosts.items():
        assert np.array_equal(gp.to_numpy(actual[name]), value), name


def random_write(rng, side):
    target, first, second = (rng.choice("abc") for _ in range(3))
    margins = rng.choice([(0, 1), (1, 0), (1, 1), (2, 2), (2, 2)])
    place, left, right = (
        tuple(slice(low := rng.randint(0, margin), side - margin + low) for margin in margins)
        for _ in range(3)
    )

    def update(xp, v):
        v[target][place] += v[first][left] - v[second][right]

    def follow(xp, v):
        v[target][1:-1, 1:-1] -= v[first][1:-1, 1:-1] + v[second][1:-1, :-2]

    def fill(xp, v):
        v[target][place] = 7

    def remember(xp, v):
        v["old"] = v[first][left] * 3

    def total(xp, v):
        v["total"] = v["total"] + xp.sum(v[first][left])

    def replace(xp, v):
        v[target] = v[first].T + 1

    def poke(xp, v):
        v[target][5, 6] += 1

    return rng.choice([update] * 5 + [follow] * 3 + [fill, remember, total, replace, poke])


@pytest.mark.parametrize("seed", range(5))
def test_random_writes_to_slices(seed):
    rng, side = random.Random(seed), side_for_writes()
    hosts = {name: grid(side, np.int64, seed + i) for i, name in enumerate("abc")}
    run_both([random_write(rng, side) for _ in range(16)], hosts | {"total": np.zeros((), int)})


def test_a_staggered_grid_takes_one_pass_a_step_and_holds_its_memory(run_python):
    code = f"""
ez, hx, hy = (gp.asarray(np.ones(({side_for_writes()},) * 2)) for _ in range(3))
used = set()
for _ in range(30):
    hx[:, :-1] -= 0.5 * (ez[:, 1:] - ez[:, :-1])
    hy[:-1] += 0.5 * (ez[1:] - ez[:-1])
    ez[1:-1, 1:-1] += 0.5 * ((hy[1:-1, 1:-1] - hy[:-2, 1:-1]) - (hx[1:-1, 1:-1] - hx[1:-1, :-2]))
    used.add(gp.Device().memory()["used_bytes"] / ez.nbytes)
kernels = gp.counters()["compilations"] + gp.counters()["cache_hits"]
print(used, gp.Device().memory()["peak_bytes"] / ez.nbytes, kernels <= 8)
"""
    assert run_python(code).split() == ["{3.0}", "6.0", "True"]


def test_a_lone_write_needs_no_more_memory():
    host = grid(side_for_writes(), np.float64)
    x, device = gp.asarray(host), gp.Device()
    x[1:, 1:] += 1
    device.set_memory_limit(device.memory()["used_bytes"] + x.nbytes // 2)
    try:
        x[:-1] *= 2
        with pytest.raises(MemoryError):
            x[1:] = x[:-1]
        gp.synchronize(x)
    finally:
        device.set_memory_limit(0)
    host[1:, 1:] += 1
    host[:-1] *= 2
    assert np.array_equal(gp.to_numpy(x), host)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.complex128])
@pytest.mark.parametrize("start", [1, 37])
def test_misaligned_writes_leave_their_neighbours(dtype, start):
    def write(xp, v):
        v["a"][:, start:1500] = v["b"][:, start:1500] * 2
        v["a"][:, start + 1 : 1501] += v["b"][:, :1] + xp.arange(1500 - start).astype(dtype)
        xp.reshape(v["b"], (-1,))[start : start + 2**20] = xp.reshape(v["a"], (-1,))[: 2**20]

    run_both([write], {"a": grid(2048, dtype), "b": grid(2048, dtype, 1)})


def random_shift(rng, side):
    target, first, second = (rng.choice("abc") for _ in range(3))
    shape = rng.choice([(side, side)] * 3 + [(side * side,), (4, 3, -1), (2, side // 2, 6, -1)])
    axes = tuple(axis for axis in range(len(shape)) if rng.random() < 0.7) or (0,)
    shifts = tuple(rng.choice([1, -1, 2, side // 2, 0, -7]) for _ in axes)

    def shifted(xp, x):
        return xp.reshape(xp.roll(xp.reshape(x, shape), shifts, axis=axes), (side, side))

    def combine(xp, v):
        v[target] = shifted(xp, v[first]) - v[second]

    def transposed(xp, v):
        v[target] = shifted(xp, v[first].T).T[::-1] + shifted(xp, v[second])

    def stencil(xp, v):
        v[target] = v[second] + sum(xp.roll(v[first], k, axis=d) for k in shifts for d in (0, 1))

    def reduce(xp, v):
        v[target] = v[first] + xp.sum(shifted(xp, v[second]), axis=0, dtype=xp.int32)

    def assign(xp, v):
        v[target][1:] = shifted(xp, v[first])[:-1]

    def in_place(xp, v):
        v[target] += shifted(xp, v[first])

    return rng.choice([combine, combine, transposed, stencil, reduce, assign, in_place])


@pytest.mark.parametrize("seed", range(8))
def test_random_shifts(seed):
    rng, side = random.Random(seed), side_for_shifts()
    hosts = {name: grid(side, np.int32, seed + i) for i, name in enumerate("abc")}
    run_both([random_shift(rng, side) for _ in range(8)], hosts)


def test_shifts_are_not_copied(counted):
    host = grid(side_for_shifts(), np.complex64) * (1 + 2j)
    x = gp.asarray(host)
    result = gp.roll(x, 1, axis=1) - gp.roll(x, -1, axis=1)
    same(result, np.roll(host, 1, axis=1) - np.roll(host, -1, axis=1))
    assert counted("programs") == 3  # the first column, the last, and the rest


@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.int32, np.float32])
def test_reductions_that_outgrow_the_caches(dtype):
    host = np.abs(np.random.default_rng(1).integers(-3, 9, (701, 12347), np.int8)).astype(dtype)
    x = gp.asarray(host)
    for part in (np.s_[:], np.s_[1:, 3:-9]):
        for axis in (None, 1):
            exact = host[part].sum(axis, dtype=np.int64)
            same(gp.sum(x[part], axis=axis), exact.astype(gp.sum(x[:1, :1]).dtype))
            same(gp.count_nonzero(x[part], axis=axis), np.count_nonzero(host[part], axis=axis))
            same(gp.max(x[part], axis=axis), host[part].max(axis))
