import os
import subprocess

import numpy as np
import pytest


@pytest.fixture
def gpulib(build, tmp_path):
    def run(*args, status=0, **variables):
        command = [build / "bin/gpulib", *map(str, args)]
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


def test_info_lists_devices_and_failures(gpulib, tmp_path):
    (tmp_path / "libgpulib_broken.so").write_text("not a library" * 10)
    output = gpulib(
        "info", GPULIB_BACKEND="host", GPULIB_PLUGIN_PATH=f"{tmp_path}:{tmp_path}/missing"
    )
    assert [line.split()[0] for line in output.splitlines() if "[chosen]" in line] == ["host:0"]
    assert "cpu:0" in output
    assert f"broken ({tmp_path}/libgpulib_broken.so)\n  not available: " in output
    assert "invalid ELF header" in output
    assert "cannot read the plugin folder" in output
    assert "broken" not in gpulib("info", GPULIB_PLUGIN_PATH=":")
    assert "unknown backend 'abacus'" in gpulib("info", status=1, GPULIB_BACKEND="abacus")


def test_help_has_examples(gpulib):
    for command in ("info", "inspect", "run", "bench", "conform", "exec"):
        assert f"gpulib {command}" in gpulib(command, "--help").split("Example:")[1]


@pytest.mark.toolkit
def test_inspect(gpulib, root):
    output = gpulib("inspect", root / "tests/data/seeds.cu")
    assert "get_nans<double>(double*, const int*)\n" in output
    assert "  1: inout float32 vector\n  2: in float32 scalar\n  3: in int32 scalar\n" in output
    assert "4096 bytes of static shared memory" in output


def test_run(gpulib, root, tmp_path):
    matrix = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3))
    np.save(tmp_path / "my input.npy", matrix)
    command = [
        "run",
        root / "tests/data/scale.ptx",
        "-p",
        "float*, const float*, float, int",
        "--grid",
        "2,1",
        "--block",
        "4",
        "zeros:float32:2,3",
    ]
    gpulib(*command, "my input.npy", -0.5, 6, "-o", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), matrix * -0.5)
    assert gpulib(*command, "my input.npy", 2, 6) == "argument 1, float32 (2, 3): 0 2 4 6 8 10\n"
    assert "takes 4 arguments" in gpulib(*command, "my input.npy", status=1)

    whole = (tmp_path / "my input.npy").read_bytes()
    for data, reason in (
        (whole[:-1], "cut short"),
        (b"hello, world!", "not a .npy"),
        (whole.replace(b"<f4", b"<U1"), "'<U1'"),
    ):
        (tmp_path / "bad.npy").write_bytes(data)
        assert reason in gpulib(*command, "bad.npy", 2, 6, status=1)


def test_the_demo(build):
    output = subprocess.run(
        [build / "bin/gpulib_demo"], capture_output=True, text=True, check=True
    ).stdout
    assert output.count("correct") == 2


def test_bench_reports_transfers_launches_and_operations(gpulib):
    output = gpulib("bench", "--size", 1000)
    for title in ("put 64 KiB", "get 3 KiB", "launch a kernel", "add"):
        assert f"\n{title} " in output
    assert "\nsort " in gpulib("bench", "--only", "sort", "fft", "--size", 100)
    assert "no operation 'srot'" in gpulib("bench", "--only", "srot", status=1)
