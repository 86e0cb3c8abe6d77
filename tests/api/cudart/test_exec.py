"""Whole CUDA programs, run by the installed `gpulib exec`."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"

pytestmark = [
    pytest.mark.toolkit,
    pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc"),
]


@pytest.fixture(scope="module")
def nvcc(tmp_path_factory):
    @functools.cache
    def build(source, *options):
        program = tmp_path_factory.mktemp("program") / "program"
        command = ["nvcc", "-std=c++20", "-cudart=shared", *options, PROGRAMS / source]
        subprocess.run([*command, "-o", program], check=True)
        return program

    return build


@pytest.fixture
def execute(prefix):
    def run(*command, options=(), **variables):
        return subprocess.run(
            [prefix / "bin/gpulib", "exec", *options, "--", *command],
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    return run


def passes(done):
    assert (done.returncode, done.stdout) == (0, "passed\n"), done.stderr
    return done.stderr


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-G",
        "--no-compress",
        "--compress-mode=speed",
        "-arch=sm_90",
        "-Xlinker=--disable-new-dtags,-rpath,/usr/local/cuda/lib64",
    ],
)
def test_first_steps(options, nvcc, execute):
    log = passes(execute(nvcc("first_steps.cu", *options.split()), GPULIB_LOG="1"))
    assert "launching times_ten" in log


@pytest.mark.parametrize("stream", ["legacy", "per-thread"])
def test_runtime_calls(stream, nvcc, execute):
    assert passes(execute(nvcc("runtime_calls.cu", f"--default-stream={stream}"))) == ""


def test_cooperative_groups_cub_and_thrust(nvcc, execute):
    assert passes(execute(nvcc("libraries.cu", "-arch=compute_75"))) == ""


@pytest.mark.backends("cuda")
@pytest.mark.parametrize("command", ["first_steps.cu", "runtime_calls.cu", "faults.cu address"])
def test_nvidias_runtime_agrees(command, nvcc):
    source, *arguments = command.split()
    passes(subprocess.run([nvcc(source), *arguments], capture_output=True, text=True, check=False))


@pytest.mark.parametrize(
    ("mode", "message"),
    [("address", "store"), ("assert", "doubt"), ("missing", "cudaMallocArray is not supported")],
)
def test_faults_stick_and_are_explained(mode, message, nvcc, execute):
    assert message in passes(execute(nvcc("faults.cu"), mode))


def test_a_source_file_with_an_odd_name_and_the_programs_status(execute, tmp_path):
    source = tmp_path / "-ü $(touch x) `y`.cu"
    source.write_bytes(
        b"\xef\xbb\xbf" + (PROGRAMS / "first_steps.cu").read_bytes().replace(b"\n", b"\r\n")
    )
    done = execute(source, "42", options=[f"-X-I{PROGRAMS}"])
    assert (done.returncode, done.stdout, done.stderr) == (42, "passed\n", "")


def test_separate_compilation(nvcc, execute, tmp_path):
    common = """#include <cstdio>
        template <class T> __device__ T shared_count = 0;
        template <class T> __device__ __noinline__ T twice(T x) { return 2 * x; }\n"""
    (tmp_path / "a.cu").write_text(f"""{common} extern __device__ int v; __device__ int f(int);
        __global__ void k() {{ shared_count<int> = 100; printf("%d\\n", f(1) + twice(v)); }}
        int main() {{ k<<<1, 1>>>(); return cudaDeviceSynchronize(); }}""")
    (tmp_path / "b.cu").write_text(f"""{common} __device__ int v = 5;
        __device__ int f(int x) {{ printf("f "); return twice(x) + shared_count<int>; }}""")
    done = execute(nvcc(tmp_path / "a.cu", "-rdc=true", "-lineinfo", tmp_path / "b.cu"))
    assert (done.returncode, done.stdout) == (0, "f 112\n"), done.stderr


def test_the_static_runtime_gets_advice(nvcc, execute, tmp_path):
    program = tmp_path / "static"
    subprocess.run(["nvcc", PROGRAMS / "first_steps.cu", "-o", program], check=True)
    done = execute(program)
    assert done.returncode != 0 and "static CUDA runtime" in done.stderr
    assert "-cudart shared" in done.stderr


@pytest.mark.backends("cpu")
def test_a_program_without_ptx_gets_advice(nvcc, execute):
    done = execute(nvcc("first_steps.cu", "-gencode=arch=compute_75,code=sm_75"))
    assert done.returncode != 0 and "no PTX" in done.stderr and "-arch=compute_75" in done.stderr


def test_a_missing_program(execute):
    done = execute("./no such program")
    assert done.returncode != 0 and "cannot run ./no such program" in done.stderr


FINDINGS = {
    "global_write": r"\(127, 0, 0\): out of bounds: it writes 4 .* offset 512 of argument 1",
    "global_byte": "out of bounds: it reads 1 bytes .* offset 512 of argument 1, which has 512",
    "global_before": r"\(0, 0, 0\): out of bounds: it updates .* offset -4 of argument 1",
    "variable": r"\(112, 0, 0\): out of bounds",
    "from_malloc": "out of bounds .* block from malloc",
    "shared_write": r"\(127, 0, 0\): out of bounds: it writes 4 bytes at shared",
    "shared_neighbour": r"\(127, 0, 0\): out of bounds: it reads 1 bytes at shared",
    "shared_dynamic": r"\(127, 0, 0\): out of bounds: it writes 4 bytes at shared",
    "local_read": r"\(6, 0, 0\): out of bounds: it reads 4 bytes at local",
    "misaligned_global": "misaligned: it reads 4 bytes",
    "misaligned_double": "misaligned: it writes 8 bytes",
    "misaligned_shared": "misaligned: it writes 4 bytes at shared",
    "after_free": "use after free",
    "uninitialised": r"block \(2, 0, 0\), thread \(0, 0, 0\): uninitialised",
    "uninitialised_counter": "uninitialised: it updates",
    "race_read": r"thread \(1, 0, 0\): race: it reads .* thread \(0, 0, 0\) wrote",
    "race_write": "race",
    "race_sum": "race",
    "race_in_one_block": r"block \(2, 0, 0\), thread \(1, 0, 0\): race: it writes",
    "race_in_update": r"block \(2, 0, 0\).* race",
    "barrier_skipped": r"divergent barrier.* thread \(\d+, 0, 0\) went on",
    "barrier_split": r"divergent barrier.* thread \(48, 0, 0\) waits at",
}
PLANTED = (PROGRAMS / "planted.cu").read_text()


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("option", ["-lineinfo", "-G"])
@pytest.mark.parametrize("kernel", re.findall(r"^KERNEL\((\w+)\)", PLANTED, re.MULTILINE))
def test_the_checker(kernel, option, nvcc, execute):
    done = execute(nvcc("planted.cu", option), kernel, options=["--check"])
    if kernel.startswith("correct"):
        assert (done.returncode, done.stderr) == (0, "")
        return
    line = PLANTED[: PLANTED.index(f"// {kernel}\n")].count("\n") + 1
    assert done.returncode != 0 and re.search(FINDINGS[kernel], done.stderr), done.stderr
    assert re.search(rf"kernel \S*{kernel}.*block \(.*thread \(", done.stderr)
    # Without inlining, an atomic operation is on a line of the Toolkit's headers.
    assert f"planted.cu:{line}" in done.stderr or (option == "-G" and "atom" in done.stderr)


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("command", [("first_steps.cu",), ("libraries.cu", "-arch=compute_75")])
def test_the_checker_passes_correct_programs(command, nvcc, execute):
    assert passes(execute(nvcc(*command), options=["--check"])) == ""
