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
