"""Runs each test_*.m here in an Octave of its own, from the installed tree."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TESTS = [
    pytest.param(file.stem, marks=[pytest.mark.toolkit] * ("kernel" in file.stem))
    for file in sorted(HERE.glob("test_*.m"))
]

pytestmark = pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")


@pytest.fixture
def octave(prefix, tmp_path):
    folder = prefix / "share/gpulib/matlab"
    if not folder.exists():
        pytest.skip("needs GPULIB_MATLAB=ON")

    def run(code):
        done = subprocess.run(
            ["octave-cli", "-q", "-f", "-H", "-p", folder, "-p", HERE, "--eval", code],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("name", TESTS)
def test_script(name, octave):
    octave(name)


@pytest.mark.toolkit
def test_the_manuals_example(octave, root):
    example = re.search("```matlab\n(.*?)```", (root / "docs/matlab.md").read_text(), re.DOTALL)[1]
    assert "5150" in octave(example)
