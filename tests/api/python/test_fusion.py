"""What shares a pass over memory, and that sharing changes nothing."""

import gpulib as gp
import numpy as np
import pytest
from oracle import same, sample


@pytest.mark.backends("cpu", "cuda")
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_neighbouring_reductions_share_a_pass(axis, counted):
    host = sample((700, 900), "int32")
    x = gp.asarray(host)
    results = [gp.min(x, axis=axis), gp.sum(x * x, axis=axis), gp.any(x > 48, axis=axis)]
    gp.synchronize(*results)
    assert counted("programs") == 1
    for result, expected in zip(
        results, [host.min(axis), (host * host).sum(axis), (host > 48).any(axis)], strict=True
    ):
        same(result, expected)


def test_one_formula_at_several_places_and_with_other_arguments():
    def program(xp, z, k):
        quotient, rest = z / (z + 100), k % 7
        return (
            quotient[1:].imag - quotient[:-1].real + ((z + 100) / (z + 200))[1:].imag,
            rest + rest.T + k % 7 + k % 5 + (k // 7) % 7,
        )

    z, k = sample(99, "complex128"), sample((9, 9), "int32")
    given, expected = program(gp, gp.asarray(z), gp.asarray(k)), program(np, z, k)
    np.testing.assert_allclose(gp.to_numpy(given[0]), expected[0], atol=1e-14)
    same(given[1], expected[1])


def test_a_waiting_reduction_sees_its_input_as_it_was():
    def through_slice(a):
        a[1:3] = 9

    def in_place(a):
        a *= 5
        gp.synchronize(a)

    def scattered(a):
        a[gp.asarray([0, 2])] = 9

    for overwrite in (through_slice, in_place, scattered):
        a = gp.asarray(np.ones(40))
        total, dependent = gp.sum(a), gp.sum(a) + 1
        later = gp.sum(a * dependent)
        overwrite(a)
        assert (float(later), float(dependent), float(total)) == (1640, 41, 40)


def test_waiting_reductions_do_not_keep_their_inputs():
    device, ones = gp.Device(), np.ones(100_000)
    before = device.memory()["used_bytes"]
    totals = [gp.sum(gp.asarray(ones)) for _ in range(30)]
    assert device.memory()["used_bytes"] - before < 2 * ones.nbytes
    assert [float(total) for total in totals] == [100_000] * 30
    gp.sum(gp.asarray(ones))
    assert device.memory()["used_bytes"] - before < ones.nbytes


def test_a_short_sum_fuses_with_what_follows(counted):
    points, centres = sample((500, 3), "int32"), sample((16, 3), "int32", 1)
    offsets = gp.asarray(points)[:, None] - gp.asarray(centres)
    nearest = gp.argmin(gp.sum(offsets * offsets, axis=2, dtype=gp.int32), axis=1)
    same(nearest, ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1))
    assert counted("programs") <= 2


@pytest.mark.parametrize("first", [1e6, 1e-3, -1e12])
def test_a_variance_survives_a_far_mean_or_a_far_first_element(first):
    host = sample(200_000) + np.float32(1e6)
    host[0] = first
    same(gp.var(gp.asarray(host)), np.float32(host.astype(float).var()), ulps=1)


def test_indices_are_checked_again_once_written():
    x, index = gp.arange(5), gp.asarray([0, 4, 2, 1, 3, 0])
    same(x[index], [0, 4, 2, 1, 3, 0])
    with pytest.raises(IndexError, match="index 4"):
        x[:4][index]
    index[2] = 5
    with pytest.raises(IndexError, match="index 5"):
        x[index]
    order = gp.argsort(x)
    order[1:] += 1
    with pytest.raises(IndexError, match="index 5"):
        x[order]


def test_a_time_stepping_loop_compiles_little_and_holds_its_memory(counted):
    ez = gp.asarray(sample((24, 24)))
    hx, hy = ez * 0, ez * 0
    used = []
    for _ in range(1000):
        hx[:, :-1] -= 0.5 * (ez[:, 1:] - ez[:, :-1])
        hy[:-1] += 0.5 * (ez[1:] - ez[:-1])
        curl = (hy[1:-1, 1:-1] - hy[:-2, 1:-1]) - (hx[1:-1, 1:-1] - hx[1:-1, :-2])
        ez[1:-1, 1:-1] += 0.5 * curl
        used.append(gp.Device().memory()["used_bytes"])
    assert counted("compilations") + counted("cache_hits") <= 6
    assert max(used) == max(used[:3])
    assert gp.all(gp.isfinite(ez))


def test_the_log_says_what_was_fused_and_why_it_was_cut(start_python):
    code = "x = gp.asarray(np.ones(9)); y = gp.sin(x) * x; gp.synchronize(y[:, None] + y)"
    _, log = start_python(code, GPULIB_LOG=1).communicate()
    assert "cutting an expression: it would be computed repeatedly" in log
    assert "over (9): load, sin, mul -> store" in log


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_sine_and_cosine_together_have_the_bits_of_each_alone(dtype):
    x = gp.asarray(sample(50_000, dtype) * np.logspace(-3, 9, 50_000, dtype=dtype))
    alone = gp.to_numpy(gp.sin(x)) + 1j * gp.to_numpy(gp.cos(x))
    same(gp.make_complex(gp.sin(x), gp.cos(x)), alone)
    same(gp.make_complex(gp.sin(x) + gp.sin(x), gp.cos(x) + gp.cos(x)), alone + alone)


@pytest.mark.backends("cpu", "cuda")
@pytest.mark.parametrize("shape", [(600_000,), (800, 750), (80, 90, 85)])
def test_a_large_update_leaves_the_old_values_to_their_readers(shape):
    host = sample(shape, "float64")
    x, inner, before = gp.asarray(host), (slice(1, -1),) * len(shape), (slice(-2),) * len(shape)
    view, reader, old = x.T, x * 2, host * 2
    for array in (x, host):
        array[inner] += 1
        array[inner] = array[before] * 3
    same(view, host.T)
    same(reader, old)


@pytest.mark.backends("cpu")
def test_a_much_used_program_is_compiled_once_more_and_keeps_its_bits(run_python):
    code = """
rng = gp.random.Generator(1)
x, table = rng.standard_normal(1_000_003, dtype=gp.float32), rng.random(999)
index = gp.astype(gp.clip(gp.abs(x) * 200, 0, 998), gp.int64)
gp.synchronize(x, table, index)
def compute():
    y = gp.sin(x * x * x * 40) + gp.abs(x) ** x + gp.take(table, index, mode="clip")
    return gp.to_numpy(gp.where(x < 1, y, gp.arange(x.size) // 3)).tobytes()
def loaded():
    return gp.counters()["compilations"] + gp.counters()["cache_hits"]
first, before = compute(), loaded()
print(all(compute() == first for _ in range(12)), loaded() - before)
"""
    assert run_python(code, OMP_NUM_THREADS=1).split() == ["True", "1"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("function", [gp.sin, gp.cos, gp.tan, gp.exp, gp.lgamma, lambda x: x**x])
def test_a_result_does_not_depend_on_its_neighbours(function, dtype):
    host = np.random.default_rng(0).uniform(0, 12, (40_000, 2)).astype(dtype)
    alone = gp.to_numpy(function(gp.asarray(host)))[:, 0]
    for neighbour in (-1e3, 1e5, 1e20, np.nan):
        host[:, 1] = neighbour
        assert np.array_equal(gp.to_numpy(function(gp.asarray(host)))[:, 0], alone)


def test_work_in_place_on_an_expression_needs_no_copy_of_it(counted):
    host = sample(64, "complex128")
    z = gp.asarray(host)
    squares, products = z.real * z.real, z * z
    running = gp.cumulative_sum(squares)
    gp.synchronize(running)
    assert counted("programs") == 1
    signal = gp.fft.irfft(products, norm="forward")
    gp.synchronize(signal)
    assert counted("programs") == 3  # the product, and the spectrum's ends
    assert np.allclose(gp.to_numpy(running), np.cumsum(host.real**2))
    assert np.allclose(gp.to_numpy(signal), np.fft.irfft(host * host, norm="forward"))
    assert np.allclose(gp.to_numpy(products + squares), host * host + host.real**2)
