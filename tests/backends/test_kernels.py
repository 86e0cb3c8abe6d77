"""Kernels that use the harder parts of CUDA. They run on a GPU too, which checks the tests."""

import shutil
import subprocess
import threading

import gpulib as gp
import numpy as np
import pytest

pytestmark = pytest.mark.toolkit


def run(body, count, *, before="", grid=1, block=None, options=()):
    """`body` has `out`, an array of `count` zeroed ints, and the thread's number `t`."""
    source = (
        f"{before}\n__global__ void k(int* out) {{ const int t = blockIdx.x * blockDim.x + "
        f"threadIdx.x;\n{body}\n}}"
    )
    out = np.zeros(count, np.int32)
    gp.Kernel(source, options=options)(out, grid=grid, block=block or count)
    return out.tolist()


def test_threads_that_return_do_not_hold_up_a_barrier():
    body = """__shared__ int total; if (t == 0) total = 0; if (t >= 100) return;
        __syncthreads(); atomicAdd(&total, 1); __syncthreads(); if (t == 0) *out = total;"""
    assert run(body, 1, block=256) == [100]


def test_shuffle_sum_and_a_short_warps_ballot():
    assert (
        run(
            "int v = t; for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d); out[t] = v;",
            32,
        )[0]
        == 496
    )
    assert run("out[t] = __ballot_sync(~0u, true);", 20) == [0xFFFFF] * 20


def test_warp_operations_under_divergence():
    other_branch = (
        "out[t] = t % 2 ? __shfl_sync(~0u, 1000 + t, (t ^ 1) % 32) : 2 * __shfl_sync(~0u, "
        "t, (t + 3) % 32);"
    )
    assert run(other_branch, 64) == [
        t - 1 if t % 2 else 2 * (1000 + t // 32 * 32 + (t + 3) % 32) for t in range(64)
    ]
    subset = """const unsigned mask = __ballot_sync(~0u, t % 3 == 0);
        if (t % 3 == 0) out[t] = __popc(__match_any_sync(mask, t % 2)) + 100 * __all_sync(mask,
        t < 40);"""
    members = [range(0, 32, 3), range(33, 64, 3)]
    expected = [
        0 if t % 3 else sum(m % 2 == t % 2 for m in members[t // 32]) + 100 * (t < 32)
        for t in range(64)
    ]
    assert run(subset, 64) == expected
    uneven = (
        "int v = 0; for (int i = 0; i < t % 5; ++i) v += atomicAdd(out + t, 1); "
        "out[t] = __shfl_xor_sync(~0u, v, 16);"
    )
    assert run(uneven, 96) == [sum(range((t ^ 16) % 5)) for t in range(96)]


def test_reducing_and_named_barriers():
    body = (
        "if (t >= 90) return; "
        "out[t] = __syncthreads_count(t % 2) + 100 * __syncthreads_and(t < 90) + 1000 * "
        "__syncthreads_or(t == 77);"
    )
    assert run(body, 90, block=128) == [1145] * 90
    handover = """__shared__ int cell[32];
        for (int round = 1; round <= 3; ++round) {
          if (t < 32) { cell[t] = round * t; asm volatile("bar.arrive 1, 64;" ::: "memory");
          asm volatile("bar.sync 2, 64;" ::: "memory"); }
          else if (t < 64) { asm volatile("bar.sync 1, 64;" ::: "memory");
          out[t - 32] += cell[63 - t]; asm volatile("bar.arrive 2, 64;" ::: "memory"); }
        }
        __syncthreads();"""
    assert run(handover, 32, block=128) == [6 * (31 - t) for t in range(32)]


def test_counting_in_shared_memory():
    body = """__shared__ int bins[128]; bins[t] = 0; __syncthreads();
        atomicAdd(bins + t % 5, t); atomicAdd(bins + 7 + t % 2, 3); __syncthreads();
        out[t] = bins[t];"""
    sums = [sum(range(first, 128, 5)) for first in range(5)]
    assert run(body, 128)[:10] == [*sums, 0, 0, 192, 192, 0]


def test_a_million_atomic_increments_and_constant_memory():
    kernel = gp.Kernel(
        "__constant__ int step; __global__ void k(int* n, float* x) { atomicAdd(n, step); "
        "atomicAdd(x, 1.0f); }"
    )
    count, total = np.zeros(1, np.int32), np.zeros(1, np.float32)
    kernel.set_variable("step", np.int32(3))
    kernel(count, total, grid=4000, block=250)
    assert (count[0], total[0]) == (3_000_000, 1_000_000)


def test_spin_locks_within_a_warp_and_waits_between_warps_and_blocks():
    lock = (
        "while (atomicCAS(out, 0, 1) != 0) {} __threadfence(); "
        "((volatile int*)out)[1] += 1; __threadfence(); atomicExch(out, 0);"
    )
    assert run(lock, 2, grid=4, block=96) == [0, 384]
    relay = (
        "volatile int* turn = out; while (*turn != 127 - t) {} out[1 + t] = *turn; "
        "__threadfence(); *turn = 128 - t;"
    )
    assert run(relay, 129, block=128) == [128, *range(127, -1, -1)]
    chain = (
        "volatile int* done = out; "
        "if (t > 0) while (!done[t - 1]) {} done[t] = t ? done[t - 1] + 1 : 1;"
    )
    assert run(chain, 50, grid=50, block=1) == list(range(1, 51))


def test_large_local_arrays_from_a_thread_with_a_small_stack():
    body = """int data[4096]; for (int i = 0; i < 4096; ++i) data[i] = i * t + out[t];
        __syncthreads();
        out[t] = data[(out[t] + t * 7) % 4096] + ((unsigned char*)data)[4 + out[t]];"""
    results = []
    previous = threading.stack_size(512 << 10)
    thread = threading.Thread(target=lambda: results.extend(run(body, 1024)))
    thread.start()
    threading.stack_size(previous)
    thread.join()
    assert results == [t * 7 % 4096 * t + t % 256 for t in range(1024)]


FEATURES = r"""
struct Pair { short a; double b; };
struct Shape { __device__ virtual int size() const = 0; __device__ virtual ~Shape() {} };
struct Square : Shape { int side;
__device__ Square(int s) : side(s) {} __device__ int size() const { return side * side; } };
struct Line : Shape { __device__ int size() const { return -1; } };
__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ Pair twice(Pair p, int* counter) { ++*counter;
return {short(2 * p.a), 2 * p.b}; }
__device__ __noinline__ int plus_one(int x) { return x + 1; }
__device__ __noinline__ int negate(int x) { return -x; }
__device__ __noinline__ int depth_sum(int n, const int* outer) { int own[2] = {n, *outer};
return n ? depth_sum(n - 1, own) + own[1] : own[1]; }
__device__ int (*table[])(int) = {plus_one, negate, fibonacci};
__device__ int primes[] = {2, 3, 5, 7};
__device__ int* third_prime = &primes[2];

extern "C" __global__ void __launch_bounds__(64) features(int* __restrict__ all) {
  __shared__ int cells[64];
  const int t = threadIdx.x;
  int* out = all + 10 * t;
  out[0] = table[t % 3](t % 11);
  int local = 0;
  cells[t] = 10;
  int* somewhere = t % 3 == 0 ? &local : t % 3 == 1 ? &cells[t] : &out[9];
  const Pair p = twice({short(t), 0.5}, somewhere);
  out[1] = p.a + p.b + local + cells[t];
  out[2] = __isShared(somewhere) + 2 * __isGlobal(somewhere);
  out[3] = *third_prime + primes[t % 4];
  Shape* shape = t % 2 ? (Shape*)new Square(t) : new Line;
  out[4] = shape->size();
  delete shape;
  out[5] = depth_sum(t % 5, &t);
  int steps = 0, n = t;
  if (t % 2) goto inside;
  while (n > 0) { n -= 3; inside: n -= 1; ++steps; }
  out[6] = steps;
  switch (t % 7) { case 0: out[7] = 4; break; case 1: out[7] = plus_one(t); break;
  case 2: case 5: out[7] = 9; break; case 3: out[7] = negate(t); break; }
  out[8] = int(floor(1000 * sin(1e6 * t) + 0.5)) + int(pow(1.5, t % 9));
}
"""


def expected_features(t):
    fibonacci = [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55]
    n, steps = (t - 1, 1) if t % 2 else (t, 0)
    return [
        (t % 11 + 1, -(t % 11), fibonacci[t % 11])[t % 3],
        2 * t + 11 + (t % 3 < 2),
        t % 3,
        5 + (2, 3, 5, 7)[t % 4],
        t * t if t % 2 else -1,
        t + sum(range(t % 5 + 1)),
        steps + -(-n // 4),
        (4, t + 1, 9, -t, 0, 9, 0)[t % 7],
        int(np.floor(1000 * np.sin(1e6 * t) + 0.5)) + int(1.5 ** (t % 9)),
        int(t % 3 == 2),
    ]


def check_features(kernel):
    out = np.zeros((64, 10), np.int32)
    kernel(out, grid=1, block=64)
    assert out.tolist() == [expected_features(t) for t in range(64)]


def test_calls_pointers_and_jumps_from_nvrtc():
    check_features(gp.Kernel(FEATURES))


@pytest.mark.parametrize(
    "option", ["-O3", "-G", "-lineinfo", "--use_fast_math", "-arch=sm_90", "-arch=sm_120"]
)
def test_the_same_from_nvcc(option, tmp_path):
    if not shutil.which("nvcc") or (option == "-arch=sm_120" and gp.Device().backend == "cuda"):
        pytest.skip("needs nvcc, and a device that takes this target")
    (tmp_path / "k.cu").write_text(FEATURES)
    subprocess.run(["nvcc", "--ptx", option, "k.cu"], cwd=tmp_path, check=True)
    check_features(gp.Kernel(tmp_path / "k.ptx"))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_ptx_from_clang(level, tmp_path):
    if not shutil.which("clang-22"):
        pytest.skip("needs clang-22")
    (tmp_path / "k.cu").write_text("""
        #define DEVICE __attribute__((device))
        DEVICE long factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
        extern "C" __attribute__((global)) void k(long* out, double scale) {
          static __attribute__((shared)) long cells[20];
          const int t = __nvvm_read_ptx_sreg_tid_x();
          cells[t] = factorial(t);
          __syncthreads();
          out[t] = cells[19 - t] + long(scale * t);
        }""")
    options = [
        "--cuda-device-only",
        "--cuda-gpu-arch=sm_75",
        "-nocudainc",
        "-nocudalib",
        "-Wno-unknown-cuda-version",
    ]
    subprocess.run(
        ["clang-22", *options, level, "-S", "k.cu", "-o", "k.ptx"], cwd=tmp_path, check=True
    )
    out = np.zeros(20, np.int64)
    gp.Kernel(tmp_path / "k.ptx")(out, 2.5, grid=1, block=20)
    assert out.tolist() == [int(np.prod(np.arange(1, 20 - t))) + int(2.5 * t) for t in range(20)]


def test_cooperative_groups_halves_and_asynchronous_copies():
    before = (
        "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>\n#include "
        "<cuda_fp16.h>\nnamespace cg = cooperative_groups;"
    )
    body = """auto tile = cg::tiled_partition<8>(cg::this_thread_block());
        out[t] = cg::reduce(tile, t, cg::plus<int>()) + __half2int_rn(__hfma2(__float2half2_rn(t),
        __float2half2_rn(2), __float2half2_rn(1)).y);
        __syncthreads();
        __shared__ int copy[64];
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;"
            :: "r"((unsigned)__cvta_generic_to_shared(copy + t)),
               "l"(out + 63 - t), "r"(t ? 4 : 0) : "memory");
        asm volatile("cp.async.wait_all;" ::: "memory");
        __syncthreads();
        out[t] = copy[t];"""
    values = [64 * (t // 8) + 28 + 2 * t + 1 for t in range(64)]
    assert run(body, 64, before=before) == [0, *values[::-1][1:]]


def test_alloca_and_wrapping_indices():
    body = """int* cells;
    asm volatile("alloca.u64 %0, %1, 4; cvta.local.u64 %0, %0;" : "=l"(cells) : "l"(4L * t + 4));
        for (int i = 0; i <= t; ++i) cells[i] = i + out[t];
        out[t] = cells[(t + out[t]) / 2];"""
    assert run(body, 40) == [t // 2 for t in range(40)]
    # The index wraps within one vector of lanes, and is used only where it has not.
    assert run("const unsigned i = t - 5; if (t >= 5) out[i] = t;", 59, block=64) == list(
        range(5, 64)
    )


def test_vector_types_and_strides():
    kernel = gp.Kernel("""__global__ void k(float4* a, uchar3* b, double2* c, short* d, int n) {
        const int t = blockIdx.x * blockDim.x + threadIdx.x;
        if (t >= n) return;
        a[t] = {a[t].w, a[t].z, a[t].y, a[t].x};  b[t].y = b[t].x + b[t].z;
        c[n - 1 - t].x += c[n - 1 - t].y;  d[5 * t] = -d[5 * t + 1];
    }""")
    n = 150
    arrays = [
        np.arange(n * parts).astype(kind).reshape(n, parts)
        for kind, parts in (("f4", 4), ("u1", 3), ("f8", 2), ("i2", 5))
    ]
    a, b, c, d = (array.copy() for array in arrays)
    kernel(*arrays, n, grid=2, block=128)
    b[:, 1], c[:, 0], d[:, 0] = b[:, 0] + b[:, 2], c[:, 0] + c[:, 1], -d[:, 1]
    for actual, expected in zip(arrays, (a[:, ::-1], b, c, d), strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("block", [(16, 16, 1), (10, 5, 3), (7, 1, 2), (1, 9, 1)])
@pytest.mark.parametrize("extra", ["0", "threadIdx.x", "blockIdx.y"])
def test_every_thread_of_a_wide_grid_runs_once(block, extra):
    kernel = gp.Kernel(f"""__global__ void k(int* out) {{
        const int x = blockIdx.x * blockDim.x + threadIdx.x,
        y = blockIdx.y * blockDim.y + threadIdx.y;
        const int z = blockIdx.z * blockDim.z + threadIdx.z;
        out[(z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x] +=
            x + 3 * y + 7 * z + {extra};
    }}""")
    grid = (101, 2, 3)
    z, y, x = np.indices(np.multiply(grid, block)[::-1])
    out = np.ones(x.shape, np.int32)
    kernel(out, grid=grid, block=block)
    extras = {"0": 0, "threadIdx.x": x % block[0], "blockIdx.y": y // block[1]}
    np.testing.assert_array_equal(out, 1 + x + 3 * y + 7 * z + extras[extra])


def test_fields_of_structs_keep_their_order():
    kernel = gp.Kernel("""struct Record { int a, b, c, d, e, f, g; };
    __global__ void k(Record* in, Record* out, int n) {
        const int t = blockIdx.x * blockDim.x + threadIdx.x;
        if (t >= n) return;
        const Record old = in[t];
        out[t].b = old.a;  out[t].a = old.c + old.g;  out[t].c = in[t].b;
        out[t].e = old.f;  out[t].f = old.e;  out[t].g = old.d;
    }""")
    records = np.arange(7 * 150, dtype=np.int32).reshape(-1, 7)
    a, _, c, d, e, f, g = records.T
    both = gp.asarray(records)
    kernel(both, both, 150, grid=2, block=128)
    np.testing.assert_array_equal(gp.to_numpy(both).T, [c + g, a, a, d, f, e, d])


def test_square_roots_that_are_nearly_halfway():
    """These are the doubles nearest to the square of a 54-bit odd number, the hardest to round."""
    squares = []
    for distance in range(1 - 8 * 500, 8 * 500, 8):
        root = 1
        for bit in range(3, 56):
            root += (root * root - distance) % 2 ** (bit + 1) // 2
        for odd in {(sign * root) % 2**53 + 2**53 for sign in (1, -1)}:
            squares.append(float(odd * odd))
    x = np.outer([2.0**-108, 2.0**-900, 2.0**700, 2.0**-1070], squares).ravel()
    x = np.concatenate([x, np.random.default_rng(0).random(100_000)])
    roots = x.copy()
    kernel = gp.Kernel(
        "__global__ void k(double* x) { x += blockIdx.x * 32 + threadIdx.x; *x = sqrt(*x); }"
    )
    kernel(roots, grid=x.size // 32, block=32)
    np.testing.assert_array_equal(roots, np.sqrt(x))


def test_integer_division_never_signals():
    assert (
        len(
            run(
                (
                    "out[t] = (INT_MIN + out[t]) / (out[t] - t) + 7 % (out[t] + t) + (LLONG_MIN + "
                    "out[t]) / (out[t] - t);"
                ),
                2,
            )
        )
        == 2
    )
    numerators, divisors = (
        gp.asarray([7, -(2**31)], dtype=gp.int32),
        gp.asarray([0, -1], dtype=gp.int32),
    )
    assert ((numerators // divisors).tolist(), (numerators % divisors).tolist()) == (
        [0, -(2**31)],
        [0, 0],
    )


def test_printf(run_python):
    code = r"""
gp.Kernel(r'''__global__ void k() {
if (threadIdx.x == 3) printf("%d|%5.2f|%-4s|%llx|%c|%%|%*d|%hu\n",
    -7, 2.5f, "ab", 1ull << 40, 'z', 3, 4, 9); }''')(grid=1, block=8)
gp.synchronize()
"""
    assert run_python(code) == "-7| 2.50|ab  |10000000000|z|%|  4|9"


def test_rare_syntax():
    kernel = gp.Kernel(""".version 8.0
        .target sm_75
        .address_size 64
        .file 1 "k.cu"
        .global .align 4 .u32 grid[2][3] = {{1, 2, 3}, {4, (1 << 3) - 2}};
        .func (.reg .u32 result) triple(.reg .u32 x) { mul.lo.u32 result, x, 3; ret; }
        .visible .entry k(.param .u64 .ptr .global .align 4 out) .maxntid 64, 1, 1 {
          .reg .u64 %a; .reg .u32 %t, %v; .reg .f32 %f; .reg .v2 .f32 %pair; .reg .pred %p;
          .loc 1 2 3
          ld.param.u64 %a, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %a, %t, 8, %a;
          setp.gt.u32 %p, %t, 2; @%p exit;
          targets: .branchtargets first, second, third;
          brx.idx %t, targets;
          first: ld.global.u32 {%v}, [grid+16]; bra done;
          second: call (%v), triple, (WARP_SZ); bra done;
          third: ld.global.u32 %v, [grid+20];
          done: cvt.rn.f32.u32 %pair.x, %v; div.rp.f32 %f, 1.0, 3.0; mov.f32 %pair.y, %f;
          st.global.v2.f32 [%a], %pair;
        }""")
    out = np.zeros((4, 2), np.float32)
    kernel(out, grid=1, block=4)
    third = float(np.float32(1 / 3))
    assert (out.tolist(), kernel.max_threads_per_block) == (
        [[6, third], [96, third], [0, third], [0, 0]],
        64,
    )


def test_the_same_ptx_rounds_alike_everywhere():
    """The driver would fuse this multiplication and addition if it were let."""
    kernel = gp.Kernel(""".version 7.0
        .target sm_75
        .address_size 64
        .visible .entry k(.param .u64 p) { .reg .u64 %a; .reg .f32 %x, %y;
          ld.param.u64 %a, [p]; ld.global.f32 %x, [%a]; mul.f32 %y, %x, %x;
          add.f32 %y, %y, 0fBF801000; st.global.f32 [%a], %y; }""")
    x = np.array([1 + 2.0**-12], np.float32)
    kernel(x, grid=1, block=1)
    assert x[0] == 0


def test_a_grid_stride_loop_whose_index_is_narrowed_from_64_bits():
    kernel = gp.Kernel("""#include <cooperative_groups.h>
        __global__ void k(int* out, int n) {
          const auto grid = cooperative_groups::this_grid();
          for (int i = grid.thread_rank(); i < n; i += grid.size()) out[i] += i;
        }""")
    out = np.zeros(1000, np.int32)
    kernel(out, 1000, grid=2, block=96)
    assert out.tolist() == list(range(1000))


def test_a_shuffle_from_a_lane_that_is_elsewhere_gives_zero():
    kernel = gp.Kernel("""__global__ void k(int* out) {
          int sum = out[threadIdx.x];
          const unsigned members = __ballot_sync(~0u, threadIdx.x < 8);
          if (threadIdx.x >= 8) return;
          for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(members, sum, step);
          out[threadIdx.x] = sum;
        }""")
    out = np.ones(32, np.int32)
    kernel(out, grid=1, block=32)
    assert out[0] == 8


@pytest.mark.parametrize(("word", "letter", "bits"), [("unsigned", "r", 32), ("size_t", "l", 64)])
def test_a_volatile_pair_is_never_seen_half_written(word, letter, bits):
    kernel = gp.Kernel(f"""__global__ void k(size_t* pair, int* torn) {{
          for ({word} i = 0, a, b; i < 200000; ++i) {{
            if (blockIdx.x == 0) {{
              asm volatile("st.volatile.v2.u{bits} [%0], {{%1, %1}};" :: "l"(pair), "{letter}"(i));
            }} else {{
              asm volatile("ld.volatile.v2.u{bits} {{%0, %1}}, [%2];"
                           : "={letter}"(a), "={letter}"(b) : "l"(pair));
              if (a != b) ++*torn;
            }}
          }}
        }}""")
    torn = np.zeros(1, np.int32)
    kernel(gp.zeros(2, dtype=gp.uint64), torn, grid=2, block=1)
    assert torn[0] == 0
