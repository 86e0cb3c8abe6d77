"""Memory accesses for which the cpu backend has special code. A GPU checks the tests."""

import gpulib as gp
import numpy as np
import pytest

pytestmark = pytest.mark.toolkit


@pytest.mark.parametrize("block", [(256, 1), (16, 16)])
@pytest.mark.parametrize("kind", ["int", "size_t"])
def test_butterfly_exchanges(kind, block):
    gaps = [1, 5, 16, 37, 64, 200]
    steps = "".join(
        f"""s[t] = v; __syncthreads(); v = 3 * s[t ^ {gap}] + in[(t ^ {gap}) + 1]; __syncthreads();
            if (v % 3) s[t ^ {gap}] = v; __syncthreads(); v += s[t]; __syncthreads();"""
        for gap in gaps
    )
    kernel = gp.Kernel(f"""__global__ void k(const unsigned* in, unsigned* out) {{
        __shared__ unsigned s[256]; const {kind} t = threadIdx.y * blockDim.x + threadIdx.x;
        unsigned v = in[t]; {steps} out[t ^ 3] = v; }}""")
    data = np.random.default_rng(1).integers(0, 1000, 257, dtype=np.uint32)
    out, t = np.zeros(256, np.uint32), np.arange(256)
    kernel(data, out, grid=1, block=block)
    v = data[:256]
    for gap in gaps:
        shared, v = v, 3 * v[t ^ gap] + data[(t ^ gap) + 1]
        v = v + np.where(v % 3 != 0, v, shared[t ^ gap])[t ^ gap]
    assert out[t ^ 3].tolist() == v.tolist()


@pytest.mark.parametrize("stride", [2, 3, 4, 7, 32])
def test_strided_accesses_by_some_lanes(stride):
    kernel = gp.Kernel(f"""__global__ void k(const int* chosen, int* out) {{
        __shared__ int s[128 * {stride}]; const int t = threadIdx.x;
        for (int i = t; i < 128 * {stride}; i += 128) s[i] = i;
        __syncthreads();
        if (chosen[t]) out[t * {stride}] += s[t * {stride}] += s[t * {stride} + 1];
        __syncthreads();
        for (int i = t; i < 128 * {stride}; i += 128) out[i] += s[i]; }}""")
    chosen = np.random.default_rng(stride).integers(0, 2, 128, dtype=np.int32)
    out, expected = np.zeros(128 * stride, np.int32), np.arange(128 * stride)
    kernel(chosen, out, grid=1, block=128)
    places = np.flatnonzero(chosen) * stride
    expected[places] = 2 * (2 * places + 1)
    assert out.tolist() == expected.tolist()


SPARSE = """__global__ void k(int rows, const int* starts, const int* columns, const int* values,
                              const int* x, int* y) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    int sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] += sum;
}"""


def sparse_matrix(lengths):
    rng = np.random.default_rng(2)
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return starts, *rng.integers(0, 50, (2, starts[-1]), dtype=np.int32)


@pytest.mark.parametrize("lengths", [np.arange(500) * 7 % 11, np.full(500, 4), np.full(500, 1)])
def test_short_loops_read_nothing_past_their_ends(lengths):
    starts, columns, values = sparse_matrix(lengths)
    x, y = np.arange(50, dtype=np.int32), np.ones(500, np.int32)
    totals = np.concatenate([[0], np.cumsum(values * columns)])
    for tail in (0, 3):
        y[:] = 1
        wild = np.concatenate([columns, np.full(tail, 2**30, np.int32)])
        gp.Kernel(SPARSE)(500, starts, wild, values, x, y, grid=4, block=128)
        assert (y - 1).tolist() == np.diff(totals[starts]).tolist()


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("column", [50, -1, 2**30])
@pytest.mark.parametrize("place", range(7))
def test_a_wild_gather_in_any_turn_is_caught(place, column):
    starts, columns, values = sparse_matrix(np.full(200, 7))
    columns[starts[150] + place] = column
    x, y = np.arange(200, dtype=np.int32)[100:150], np.zeros(200, np.int32)
    with pytest.raises(gp.KernelError, match=r"block \(1, 0, 0\), thread \(22, 0, 0\).*reads 4"):
        gp.Kernel(SPARSE)(200, starts, columns, values, x, y, grid=2, block=128)


@pytest.mark.backends("cpu")
def test_a_missing_bound_is_blamed_on_the_thread_that_reads_it():
    starts, columns, values = sparse_matrix(np.full(200, 7))
    x, y = np.arange(50, dtype=np.int32), np.zeros(200, np.int32)
    with pytest.raises(gp.KernelError, match=r"block \(1, 0, 0\), thread \(63, 0, 0\).*reads"):
        gp.Kernel(SPARSE)(200, starts[:192].copy(), columns, values, x, y, grid=2, block=128)


@pytest.mark.parametrize("block", [(128, 1), (8, 16)])
@pytest.mark.parametrize(
    "loop, visited",
    [
        ("for (int k = a; k < b; ++k) STEP(k);", range),
        ("for (int k = b - 1; k >= a; --k) STEP(k);", lambda a, b: range(b - 1, a - 1, -1)),
        ("int k = a; do STEP(k); while (++k < b);", lambda a, b: range(a, max(a + 1, b))),
        ("if (a <= b) do STEP(a); while (++a < b);", lambda a, b: range(a, b + (a == b))),
    ],
)
def test_walks_on_both_sides_of_a_pointer(loop, visited, block):
    kernel = gp.Kernel(f"""#define STEP(k) sum = 3 * sum + x[middle[k] - 1]
        __global__ void k(int* bounds, const int* middle, const unsigned* x) {{
        const int t = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
        int a = bounds[2 * t], b = bounds[2 * t + 1]; unsigned sum = 0;
        {loop} bounds[2 * t] = sum; }}""")
    rng = np.random.default_rng(4)
    bounds = rng.integers(-15, 15, (384, 2), dtype=np.int32)
    places, x = rng.integers(1, 51, 30, dtype=np.int32), rng.integers(0, 99, 50, dtype=np.uint32)
    expected = [
        sum(3**age * int(x[places[15 + k] - 1]) for age, k in enumerate(visited(a, b)[::-1]))
        for a, b in bounds.tolist()
    ]
    kernel(bounds, gp.asarray(places)[15:], x, grid=3, block=block)
    assert bounds[:, 0].view(np.uint32).tolist() == [total % 2**32 for total in expected]


@pytest.mark.parametrize("offset", [0, 1, 4])
def test_output_too_large_for_the_caches(offset):
    kernel = gp.Kernel("""struct Pair { int a, b; };
        __global__ void k(int n, int* single, Pair* pairs) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        if (i % 1000 != 7) single[i] = i;
        pairs[i] = {i, -i}; }""")
    n = 13_000_003
    single, pairs = gp.zeros(n + offset, dtype=gp.int32), gp.zeros((n, 2), dtype=gp.int32)
    kernel(n, single[offset:], pairs, grid=n // 256 + 1, block=256)
    i = gp.arange(n, dtype=gp.int32)
    assert gp.all(single[offset:] == gp.where(i % 1000 != 7, i, 0))
    assert gp.all((pairs[:, 0] == i) & (pairs[:, 1] == -i))


@pytest.mark.parametrize("block", [(200, 1), (64, 1), (10, 7), (1024, 1)])
@pytest.mark.parametrize("grid", [(2, 1), (3, 1), (11, 2)])
def test_each_thread_of_a_few_blocks_runs_once(grid, block):
    kernel = gp.Kernel("""__global__ void k(int turns, unsigned* out) {
        const int x = blockIdx.x * blockDim.x + threadIdx.x;
        const int i = (blockIdx.y * blockDim.y + threadIdx.y) * gridDim.x * blockDim.x + x;
        unsigned v = i;
        for (int turn = 0; turn < turns; ++turn) v = 3 * v + 1;
        out[i] += v; }""")
    count = np.prod(grid) * np.prod(block)
    out = np.zeros(count + 64, np.uint32)
    kernel(3, out, grid=grid, block=block)
    assert out.tolist() == [*(27 * np.arange(count) + 13), *[0] * 64]


def test_counters_keep_the_value_with_which_each_thread_left():
    kernel = gp.Kernel("""__global__ void k(int limit, const float* in, int* out) {
        int total = 0;
        for (int round = 1; round <= limit / 20; ++round) {
            float v = in[threadIdx.x] * round;
            int steps = 0;
            while (steps < limit && v < 1000) { v *= 1.5f; ++steps; }
            total = 100 * total + steps;
        }
        out[threadIdx.x] = total; }""")
    data = np.random.default_rng(3).permutation(np.geomspace(1e-6, 2000, 200, dtype=np.float32))
    out, expected = np.zeros(200, np.int32), 0
    kernel(40, data, out, grid=1, block=200)
    for factor in (1, 2):
        values = np.cumprod([data * factor] + [np.full(200, 1.5, np.float32)] * 39, axis=0)
        expected = 100 * expected + (values < 1000).sum(axis=0)
    assert out.tolist() == expected.tolist()
