"""The tests run on the backend that GPULIB_BACKEND names."""

import os
import subprocess
import sys
from pathlib import Path

import gpulib
import pytest

ROOT = Path(__file__).parent.parent
SKIPPED = 77


def has_toolkit():
    try:
        gpulib.Kernel("__global__ void k() {}", device="cpu")
    except gpulib.DeviceError:
        return False
    return True


def pytest_configure(config):
    config.addinivalue_line("markers", "toolkit: needs NVRTC and a backend that runs kernels")
    config.addinivalue_line("markers", "backends(*names): runs only on these")
    try:
        gpulib.init()
    except gpulib.DeviceError as error:
        # A machine may lack a GPU, but any other backend that fails to start is a failure.
        pytest.exit(str(error), SKIPPED if os.environ.get("GPULIB_BACKEND") == "cuda" else 1)


def pytest_collection_modifyitems(items):
    backend = gpulib.Device().backend
    can_compile = backend != "host" and has_toolkit()
    for item in items:
        for marker in item.iter_markers("backends"):
            if backend not in marker.args:
                item.add_marker(pytest.mark.skip(reason=f"only for {', '.join(marker.args)}"))
        if item.get_closest_marker("toolkit") and not can_compile:
            item.add_marker(pytest.mark.skip(reason="needs the CUDA Toolkit and custom kernels"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return Path(gpulib.__file__).parents[2]


@pytest.fixture(scope="session")
def prefix(build, tmp_path_factory):
    """An installed tree that has been moved."""
    folder = tmp_path_factory.mktemp("installation")
    command = ["cmake", "--install", build, "--prefix", folder / "first"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def counted():
    """counted(name) is how far that counter has risen during the test."""
    start = gpulib.counters()
    return lambda name: gpulib.counters()[name] - start[name]


@pytest.fixture
def start_python():
    """Starts code in a new process, with these variables set or, for None, unset."""

    def start(code, **variables):
        merged = {**os.environ, **variables}
        return subprocess.Popen(
            [sys.executable, "-c", "import gpulib as gp, numpy as np\n" + code],
            env={name: str(value) for name, value in merged.items() if value is not None},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


@pytest.fixture
def run_python(start_python):
    """Likewise, and returns its output. It must succeed with nothing on standard error."""

    def run(code, **variables):
        process = start_python(code, **variables)
        output, errors = process.communicate(timeout=300)
        assert (process.returncode, errors) == (0, "")
        return output.strip()

    return run
