"""The disk cache saves compilations, and no trouble with it does any harm."""

import shutil

import pytest

pytestmark = pytest.mark.toolkit

PROGRAM = """
import os
out = gp.zeros(1, dtype=gp.int32)
options = os.environ.get("OPTIONS", "").split()
gp.Kernel(os.environ["SOURCE"], "k<3>", options=options)(out, grid=1, block=1)
gp.Kernel(os.environ["SOURCE"], "plain")(out, grid=1, block=1)
print(int(gp.sum(out * 2)), gp.counters()["compilations"])
"""


@pytest.fixture
def variables(tmp_path):
    (tmp_path / "inner.h").write_text("#define INNER 10\n")
    (tmp_path / "outer.h").write_text(
        '#include "inner.h"\n#ifndef EXTRA\n#define EXTRA 0\n#endif\n'
    )
    (tmp_path / "k.cu").write_text("""#include "outer.h"
        template <int N> __global__ void k(int* out) { *out = N + INNER + EXTRA; }
        extern "C" __global__ void plain(int* out) { *out += 100; }""")
    return {"SOURCE": tmp_path / "k.cu", "GPULIB_CACHE_DIR": tmp_path / "cache"}


@pytest.fixture
def run(run_python, variables):
    """The program's result, and whether it compiled anything."""

    def run_program(**more):
        result, compilations = run_python(PROGRAM, **{**variables, **more}).split()
        return int(result), int(compilations) > 0

    return run_program


def test_a_second_process_compiles_nothing_unless_something_changed(run, tmp_path):
    assert run() == (226, True)
    assert run() == (226, False)
    assert run(OPTIONS="-DEXTRA=1") == (228, True)
    (tmp_path / "inner.h").write_text("#define INNER 20\n")
    assert run() == (246, True)
    assert run() == (246, False)


@pytest.mark.backends("cpu")
def test_another_processor_is_a_miss(run, run_python):
    assert run(GPULIB_CPU_ISA="sse2") == (226, True)
    has_more = "SSE2" not in run_python("print(gp.Device().description)", GPULIB_CPU_ISA=None)
    assert run(GPULIB_CPU_ISA=None) == (226, has_more)


def test_sixteen_processes_share_an_empty_cache(start_python, variables, run):
    processes = [start_python(PROGRAM, **variables) for _ in range(16)]
    assert {process.communicate()[0].split()[0] for process in processes} == {"226"}
    assert run() == (226, False)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:],
    ],
)
def test_a_damaged_entry_is_rebuilt(run, variables, damage):
    run()
    for entry in variables["GPULIB_CACHE_DIR"].iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert run() == (226, True)
    assert run() == (226, False)


def test_no_usable_folder(run, tmp_path):
    assert run(GPULIB_CACHE_DIR=None, XDG_CACHE_HOME=None, HOME=None) == (226, True)
    assert run(GPULIB_CACHE_DIR=None, XDG_CACHE_HOME=None, HOME="/proc") == (226, True)
    assert run(GPULIB_CACHE_DIR=tmp_path / "k.cu") == (226, True)


def test_a_full_disk_and_a_cache_deleted_midway(run_python, variables):
    limit_files = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert run_python(limit_files + PROGRAM, **variables).startswith("226 ")
    assert not any(variables["GPULIB_CACHE_DIR"].iterdir())
    folder = str(variables["GPULIB_CACHE_DIR"])
    delete = f"import shutil\nshutil.rmtree({folder!r})\nprint(float(gp.sum(gp.ones(2))))"
    assert run_python(PROGRAM + delete, **variables).endswith("\n2.0")


def test_old_entries_are_evicted(run, variables):
    folder = variables["GPULIB_CACHE_DIR"]
    run()
    old = set(folder.iterdir())
    shutil.copy(variables["SOURCE"], folder / "not-ours.txt")
    assert run(OPTIONS="-DEXTRA=1", GPULIB_CACHE_BYTES=6000) == (228, True)
    assert not old <= set(folder.iterdir())
    assert sum(entry.stat().st_size for entry in folder.glob("*.gpulib")) <= 6000
    assert (folder / "not-ours.txt").exists()
