"""A kernel that goes wrong ends with an error, and the process lives on."""

import signal

import gpulib as gp
import numpy as np
import pytest

pytestmark = pytest.mark.toolkit

FAULTS = {
    "out[n << 30] = 1;": (
        r"writes 4 bytes at address 0x[0-9a-f]+, which is outside the device's allocations"
    ),
    "out[0] = *(int*)(size_t)(n - 1);": "reads 4 bytes at address 0x0,",
    "out[0] = out[t * 1000 * n];": "outside the device's allocations",
    "__shared__ int s[8]; atomicAdd(s + n * 9999, 1); __syncwarp(1 << 5);": "updates.*shared",
    "atomicAdd(out - (n << 30), 1);": "updates 4 bytes",
    "atomicAdd((int*)((char*)out + n), 1);": "misaligned",
    (
        "__shared__ int s[8]; s[n * 9999] = 1; __syncwarp(1 << 5); out[0] = s[n];"
    ): "shared address 0x9c3c, which is outside the block's 32 bytes",
    "__shared__ int s[8]; s[n] = 1; out[0] = s[t * t * n];": "shared address",
    "int a[8] = {}; a[n * 9999] = 1; out[0] = a[n];": "local address",
    "__trap();": "trapped",
    "assert(n == 0);": r"assertion 'n == 0' failed at source\.cu:5",
    "out[0] = endless(n);": "stack overflow",
    "out[0] = ((int (*)(int))(size_t)n)(1);": "pointer that is not a function's",
    "free(out);": "malloc did not give",
    'printf("%s", (char*)(size_t)n);': "address 0x1,",
    "__syncwarp();": "lanes of its warp that can never arrive",
}


def faulty(statement):
    return gp.Kernel(f"""__device__ __noinline__ int endless(int n) {{
        return n ? endless(n + 1) * endless(n + 2) : clock(); }}
        __global__ void faulty(int* out, long n) {{
        const int t = threadIdx.x;
        if (n && blockIdx.x == 2 && t == 37) {{ {statement} }}
        __syncthreads();
        out[blockIdx.x] = 7;
    }}""")


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("statement", FAULTS, ids=range(len(FAULTS)))
def test_one_thread_faults_while_the_others_wait(statement):
    kernel, out = faulty(statement), gp.zeros(4, dtype=gp.int32)
    with pytest.raises(
        gp.KernelError,
        match=r"faulty.*block \(2, 0, 0\), thread \(37, 0, 0\).*" + FAULTS[statement],
    ):
        kernel(out, 1, grid=4, block=64)
    kernel(out, 0, grid=4, block=64)
    assert out.tolist() == [7] * 4


@pytest.mark.backends("cpu")
def test_the_hosts_memory_is_out_of_reach():
    kernel = gp.Kernel(
        "__global__ void fill(int* out, size_t shift) { out[shift + threadIdx.x] = 1; }"
    )
    host = np.zeros(64, np.int32)
    with pytest.raises(gp.KernelError, match=r"thread \(16, 0, 0\)"):
        kernel(host[:16], 0, grid=1, block=32)
    assert not host[16:].any()
    # Nor does the allocation that an instruction used last stay open to it once it is freed.
    other = np.zeros(64, np.int32)
    kernel(other, 0, grid=1, block=64)
    with pytest.raises(gp.KernelError):
        kernel(host, (other.ctypes.data - host.ctypes.data) // 4 % 2**64, grid=1, block=64)


@pytest.mark.backends("cpu")
def test_a_fault_in_a_wide_grid_is_placed_as_launched():
    kernel = gp.Kernel("""__global__ void k(int* p) {
        const int x = blockIdx.x * blockDim.x + threadIdx.x,
        y = blockIdx.y * blockDim.y + threadIdx.y;
        if (x == 613 && y == 7) p[1ll << 40] = 1;
    }""")
    with pytest.raises(gp.Error, match=r"block \(61, 1, 0\), thread \(3, 2, 0\)"):
        kernel(gp.zeros(1, dtype=gp.int32), grid=(70, 2), block=(10, 5))


@pytest.mark.backends("cpu")
def test_a_barrier_that_cannot_complete():
    kernel = gp.Kernel(
        '__global__ void stuck() { if (threadIdx.x < 32) asm("bar.sync 1;"); '
        'else asm("bar.sync 2;"); }'
    )
    with pytest.raises(gp.KernelError, match=r"stuck.*thread \(0, 0, 0\).*can never complete"):
        kernel(grid=1, block=64)


@pytest.mark.backends("cpu")
@pytest.mark.parametrize(
    ("statement", "feature"),
    [
        ("*out = tex1Dfetch<int>(*out, 0);", r"'tex\.1d.*textures"),
        (
            (
                'asm volatile("wmma.store.d.sync.aligned.row.m8n8k32.s32 [%0], {%1, %1};" :: '
                '"l"(out), "r"(1));'
            ),
            "tensor-core",
        ),
        ('asm volatile("barrier.cluster.arrive;");', "cluster"),
        ("cooperative_groups::this_grid().sync();", "grid-wide"),
    ],
)
def test_what_is_not_supported_is_named(statement, feature):
    header = "#include <cooperative_groups.h>\n" * ("groups" in statement)
    source = (
        f"{header}__global__ void fine() {{}}\n__global__ void exotic(int* out) {{ {statement} }}"
    )
    with pytest.raises(NotImplementedError, match=r"exotic.*line \d+.*" + feature):
        gp.Kernel(source, "exotic")
    gp.Kernel(source, "fine")(grid=1, block=1)


@pytest.mark.backends("cpu")
def test_ctrl_c_ends_a_launch(start_python):
    process = start_python("""
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores the signal
flag = np.zeros(1, np.int32)
def announce():
    while not flag[0]: pass
    print("running", flush=True)
threading.Thread(target=announce).start()
try:
    gp.Kernel("__global__ void k(volatile int* p) { *p = 1; while (*p) __syncthreads(); }")(flag,
    grid=8, block=128)
except KeyboardInterrupt:
    print(float(gp.sum(gp.ones(3))))
""")
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60) == ("3.0\n", "")


@pytest.mark.backends("cuda")
def test_a_lost_gpu(run_python):
    output = run_python("""
x = gp.ones(4) * 2
wild = gp.Kernel('extern "C" __global__ void wild(int* p) { p[1ll << 44] = 1; }')
wild(gp.zeros(1, dtype=gp.int32), grid=1, block=1)
for attempt in (gp.synchronize, lambda: gp.empty(5)):
    try:
        attempt()
    except gp.DeviceError as error:
        print(error)
del x
print(float(gp.sum(gp.ones(3, device="cpu"))))
""").splitlines()
    assert ["wild" in line and "restart" in line for line in output] == [True, True, False]
    assert output[2] == "3.0"


@pytest.mark.backends("cpu")
def test_checking_names_the_argument_offset_and_thread(run_python):
    code = """host = np.zeros(64, np.int32)
kernel = gp.Kernel('''__global__ void fill(int value, int* out) {
  out[threadIdx.x] = value; }''')
try: kernel(7, host[:16], grid=1, block=32)
except gp.Error as error: print(error)
kernel(7, host[:16], grid=1, block=16)
print(host.sum())"""
    message, total = run_python(code, GPULIB_CHECK=1).splitlines()
    assert "thread (16, 0, 0)" in message and "offset 64 of argument 2" in message
    assert "source.cu:2" in message and total == "112"
