"""Runs each test_ procedure of the .pro files here, and each example, in a GDL of its own."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[2] / "docs/examples/idl"
TESTS = [
    pytest.param(file.stem, name, marks=[pytest.mark.toolkit] * (file.stem == "kernels"), id=name)
    for file in sorted(HERE.glob("*.pro"))
    for name in re.findall(r"^pro (test_\w+)", file.read_text(), re.MULTILINE)
]

pytestmark = pytest.mark.skipif(not shutil.which("gdl"), reason="needs GDL")


@pytest.fixture
def gdl(prefix, tmp_path):
    def run(*statements):
        # GDL stops a batch file at an error, but still exits with 0.
        (tmp_path / "batch.pro").write_text("\n".join([*statements, "print, 'finished'", "exit\n"]))
        path = f"{prefix}/share/gpulib/idl:{HERE}:{EXAMPLES}:+/usr/share/gnudatalanguage/lib"
        done = subprocess.run(
            ["gdl", "-quiet", "batch.pro"],
            cwd=tmp_path,
            env={**os.environ, "GDL_PATH": path, "SHELL": "/bin/sh"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        output = re.sub(r"% Compiled module.*\n", "", done.stdout)
        assert done.returncode == 0 and "\nfinished" in output, output
        assert "Execution halted" not in output, output
        return output

    return run


@pytest.mark.parametrize(("file", "name"), TESTS)
def test_procedure(file, name, gdl, tmp_path):
    # Some faults make GDL leave a procedure without a word.
    text = (HERE / f"{file}.pro").read_text()
    marked = re.sub(rf"(?ms)(^pro {name}$.*?)^end$", r"\1print, 'reached its end'\nend", text)
    (tmp_path / "marked.pro").write_text(marked)
    assert "reached its end" in gdl(".compile marked", "gpuinit", name)


@pytest.mark.parametrize("name", sorted(file.stem for file in EXAMPLES.glob("demo_*.pro")))
def test_example(name, gdl, tmp_path):
    assert "agree" in gdl(f"{name}, 32")
    makes_image = name in ("demo_decon_hubble", "demo_fdtd", "demo_sam", "demo_swirl")
    assert [file.name for file in tmp_path.glob("*.png")] == [f"{name[5:]}.png"] * makes_image


def test_the_manuals_example(gdl, root):
    example = re.search("```idl\n(.*?)```", (root / "docs/idl.md").read_text(), re.DOTALL)[1]
    assert "63.6396" in gdl(*example.splitlines())
