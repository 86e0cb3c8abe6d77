"""Input past a limit of docs/limits.md is refused, within caps on memory and processor time."""

import pytest

pytestmark = pytest.mark.backends("cpu")

PRELUDE = """import resource
gp.zeros(1)
in_use = int(open('/proc/self/statm').read().split()[0]) * 4096
resource.setrlimit(resource.RLIMIT_AS, (in_use + (3 << 30),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
def kernel(body, before=''):
    head = '.version 8.0\\n.target sm_75\\n.address_size 64\\n'
    declared = '.reg .b32 %r<2000000000>; .reg .pred %p;'
    return gp.Kernel(head + before + '.entry k(.param .u64 p) {' + declared + body + '}')
def launch(body): kernel(body)(0, grid=1, block=32)
"""

CASES = {
    "module size": ("kernel(' ' * (256 << 20))", "the limit is 268435456"),
    "nested scopes": ("kernel('{' * 10**6 + '}' * 10**6)", "limit of 200"),
    "nested operands": ("kernel('mov.b32 %r1, ' + '(' * 10**6 + ';')", "limit of 200"),
    "nested loops": (
        "launch(''.join(f'a{i}: add.u32 %r1, %r1, 1;' for i in range(2000))"
        " + ''.join(f'@%p bra a{1999 - i};' for i in range(2000)))",
        "limit of 1000",
    ),
    "registers": (
        "launch(''.join(f'@%p add.u32 %r{i}, %r{i}, 1;' for i in range(100000))"
        " + ''.join(f'st.u32 [0], %r{i};' for i in range(100000)))",
        "the limit on their product",
    ),
    "local memory": (
        "kernel('.local .b8 d[1000000000]; st.local.u32 [d], %r1;')",
        "the limit is 524288",
    ),
    "shared memory": (
        "kernel('.shared .b8 s[1000000000]; st.shared.u32 [s], %r1;')",
        "the limit is 49152",
    ),
    "variable": ("kernel('', '.global .b64 v[1000000000][1000000000];')", "limit of 2^40"),
    "array size": ("gp.zeros((1 << 30, 1 << 30))", "the limit is 2^56"),
    "rank": ("gp.zeros((1,) * 33)", "the limit is 32"),
    "memory": ("gp.synchronize(gp.ones(1 << 40))", "out of memory"),
    "memory under a cap": ("gp.synchronize(gp.ones(1 << 30, dtype=gp.float32))", "out of memory"),
}


@pytest.mark.parametrize("name", CASES)
def test_refusal(name, run_python):
    statement, message = CASES[name]
    attempt = f"try: {statement}\nexcept gp.Error as e: print(str(e)[:300])\n"
    output = run_python(PRELUDE + attempt + "print(int(gp.sum(gp.ones(3))))")
    assert message in output and output.endswith("\n3")


KERNEL = "gp.Kernel('__global__ void k(float* x) { x[0] = 2; }')(x, grid=1, block=1) or x"
WORK = [
    pytest.param("x * 3 + 1", 4, id="program"),
    pytest.param("gp.fft.fft(x[:100003])", 100003, id="transform"),
    pytest.param("m @ m", 200, id="product"),
    pytest.param(KERNEL, 2, id="kernel", marks=pytest.mark.toolkit),
]


@pytest.mark.parametrize("threads", [2, 40])
@pytest.mark.parametrize(("work", "expected"), WORK)
def test_libraries_that_abort_are_never_left_short(work, expected, threads, run_python, tmp_path):
    """The cap on address space rises. Each try gives the result or an error."""
    code = f"""import resource
x, m = gp.asarray(np.ones(120000, 'f')), gp.asarray(np.ones((200, 200), 'f'))
for room in (1, 4, 8, 20, 60, 140, 200, 300, 500, 1000, 8000):
    in_use = int(open('/proc/self/statm').read().split()[0]) * 4096
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (room << 20), resource.RLIM_INFINITY))
    try: gp.synchronize(result := {work})
    except MemoryError: result = None
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
print(round(abs(np.asarray(result).flat[0])))"""
    assert run_python(code, OMP_NUM_THREADS=threads, GPULIB_CACHE_DIR=tmp_path) == str(expected)
