"""The guide to writing a backend, and the conformance suite."""

import os
import re
import subprocess

import pytest


def conform(prefix, backend, **variables):
    command = [prefix / "bin/gpulib", "conform", backend]
    return subprocess.run(
        command, env={**os.environ, **variables}, capture_output=True, text=True, check=False
    )


def test_the_guide(prefix, root, tmp_path, run_python):
    guide = (root / "docs/plugins.md").read_text()
    commands, native = (
        re.search(f"```{name}\n(.*?)```", guide, re.DOTALL)[1] for name in ("sh", "c")
    )
    output = subprocess.check_output(
        ["bash", "-ec", commands], cwd=tmp_path, env={**os.environ, "PREFIX": prefix}, text=True
    )
    assert "0 failed" in output and "skipped: the backend declares no run_program" in output
    folder = str(tmp_path / "mine/build")
    assert (tmp_path / "mine/build/libgpulib_example.so").exists()

    def fallbacks():
        return run_python(
            "x = gp.asarray(np.arange(5, dtype=np.float32))\n"
            "print(gp.to_numpy(x * x + 2).tolist(), gp.counters()['fallbacks'])",
            GPULIB_BACKEND="example",
            GPULIB_PLUGIN_PATH=folder,
        )

    assert fallbacks() == "[2.0, 3.0, 6.0, 11.0, 18.0] 1"
    source = tmp_path / "mine/example.c"
    text = source.read_text().replace("/* Further slots go here. */", native)
    source.write_text(text.replace(".copy = copy,", ".copy = copy, .run_program = run_program,"))
    subprocess.run(["cmake", "--build", folder], check=True)
    assert fallbacks() == "[2.0, 3.0, 6.0, 11.0, 18.0] 0"
    done = conform(prefix, "example", GPULIB_PLUGIN_PATH=folder)
    assert done.returncode == 0 and re.search("element-wise programs +passed", done.stdout)


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("upload", "uploads and downloads"),
        ("create_buffer", "buffers keep their contents"),
        ("copy", "copies between devices"),
        ("run_program", "element-wise programs"),
        ("sort", "sorts"),
        ("scan", "scans"),
    ],
)
def test_a_broken_plugin_is_caught(fault, check, prefix):
    done = conform(prefix, "broken", FAULT=fault)
    assert done.returncode != 0 and re.search(f"{check} +FAILED", done.stdout), done.stdout


def test_an_older_table_conforms_and_another_version_is_refused(prefix):
    assert conform(prefix, "minimal").returncode == 0
    done = conform(prefix, "future")
    assert done.returncode != 0 and "version 99" in done.stdout and "version 1" in done.stdout
