"""gpulib arrays among Python's and other libraries' objects."""

import copy
import gc
import pickle
import subprocess
import sys
import threading
import weakref

import gpulib as gp
import numpy as np
import pytest
from oracle import ALL, same, sample


@pytest.fixture
def scale(root):
    return gp.Kernel(root / "tests/data/scale.ptx", prototype="float*, const float*, float, int")


@pytest.mark.parametrize("dtype", ALL)
def test_round_trips(dtype):
    host = sample((3, 4), dtype)
    for given in (
        host,
        host.T,
        host[::-1, ::2],
        host[0, 0],
        host.astype(host.dtype.newbyteorder()),
    ):
        same(gp.asarray(given), np.asarray(given, dtype))
    x = gp.asarray(host)
    for clone in (
        pickle.loads(pickle.dumps(x)),
        copy.copy(x),
        copy.deepcopy(x),
        x.to_device("host"),
    ):
        same(clone, host)


def test_text():
    device = gp.Device()
    assert repr(gp.asarray([1.5, 2])) == f"Array([1.5, 2. ], dtype=float64, device={device})"
    assert str(gp.arange(10**6)) == str(np.arange(10**6))
    assert "shape=(0, 2)" in repr(gp.zeros((0, 2)))
    assert f"{gp.asarray(2 / 3):.2f}" == "0.67"
    assert str(gp.ones(1).device) == f"{device.backend}:0"


def test_functions_can_be_pickled():
    for function in (gp.sin, gp.sum, gp.zeros, gp.sort):
        assert pickle.loads(pickle.dumps(function)) is function


def test_errors_are_also_the_builtin_ones():
    x = gp.ones(3, dtype=gp.int32)
    cases = {
        ValueError: lambda: gp.reshape(x, (2,)),
        IndexError: lambda: gp.sum(x, axis=1),
        TypeError: lambda: x.__iadd__(0.5),
        MemoryError: lambda: gp.ones(2**50),
        OverflowError: lambda: x + 2**70,
        RuntimeError: lambda: gp.Device("abacus"),
    }
    for builtin, fail in cases.items():
        with pytest.raises(builtin) as caught:
            fail()
        assert isinstance(caught.value, gp.Error)
    with pytest.raises(TypeError):
        gp.asarray(["text"])
    with pytest.raises(TypeError):
        x + "text"


def test_numpys_functions():
    host = sample((3, 4), "float64")
    x = gp.asarray(host)
    same(host + x, host + host)
    same(np.abs(x) * np.float32(2), np.abs(host) * 2)
    same(np.max(x, axis=0), host.max(axis=0))
    same(np.concatenate([x, x]), np.concatenate([host, host]))
    assert np.median(x) == np.median(host)
    assert np.std(x, ddof=1) == np.std(host, ddof=1)
    assert np.add(x, 1, out=x) is x
    np.testing.assert_array_equal(np.asarray(x), host + 1)
    with pytest.raises(ValueError, match="read-only"):
        np.copyto(x, 0)


@pytest.mark.backends("cpu", "host")
def test_dlpack_shares_memory_with_numpy():
    host = np.arange(6.0).reshape(2, 3)
    x = gp.from_dlpack(host[:, ::-1])
    before = x + 1
    host += 10
    same(before, [[3.0, 2, 1], [6, 5, 4]])
    x[0] = -1
    assert host[0].tolist() == [-1, -1, -1]

    y = gp.ones(4) * 2
    pending = y + 1
    shared = np.from_dlpack(y)
    shared[0] = 7
    same(pending, np.full(4, 3.0))
    y += 1
    del y
    assert shared.tolist() == [8, 3, 3, 3]

    host.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        gp.from_dlpack(host)[0] = 0


def test_shared_memory_is_released():
    host = np.ones(3)
    alive, x = weakref.ref(host), gp.from_dlpack(host)
    del host
    gc.collect()
    assert alive() is not None
    del x
    assert alive() is None


@pytest.mark.backends("cuda")
@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_gpu_libraries(name, scale):
    library = pytest.importorskip(name)
    on_gpu = {"device": "cuda"} if name == "torch" else {}
    theirs = library.arange(6, dtype=library.float32, **on_gpu).reshape(2, 3)
    ours = gp.from_dlpack(theirs.T)
    ours += 1
    assert (str(ours.device), theirs.tolist()) == ("cuda:0", [[1, 2, 3], [4, 5, 6]])
    scale(theirs, theirs, 2, 6, grid=1, block=32)
    same(ours, np.array([[2, 8], [4, 10], [6, 12]], np.float32))
    through_interface = library.as_tensor if name == "torch" else library.asarray
    for share in (library.from_dlpack, lambda x: through_interface(x, **on_gpu)):
        x = gp.arange(4.0) * 2
        share(x)[1] = 50
        same(x, [0.0, 50, 4, 6])


@pytest.mark.backends("cpu", "cuda")
def test_a_kernel_works_in_place_on_numpys_arrays(scale):
    source, target = np.arange(4, dtype=np.float32), np.zeros(8, np.float32)
    source.flags.writeable = False
    scale(target[::2], source, np.float32(3), 4, grid=(1,), block=(32, 1))
    assert target.tolist() == [0, 0, 3, 0, 6, 0, 9, 0]
    with pytest.raises(ValueError, match="read-only"):
        scale(source, source, 1, 4, grid=1, block=32)
    with pytest.raises(TypeError, match=r"argument 2 .* float64"):
        scale(target, np.zeros(4), 1, 4, grid=1, block=32)
    with pytest.raises(OSError, match=r"missing\.cu"):
        gp.Kernel("missing.cu")


@pytest.mark.toolkit
def test_a_kernel_with_structs_and_variables():
    kernel = gp.Kernel(
        """struct Point { float x; int n; };
        __constant__ float offset;
        template <int N> __global__ void move(Point* p, Point by) {
        p[threadIdx.x].x += N * by.x + offset; }""",
        "move<2>",
    )
    points = np.zeros(2, [("x", "f4"), ("n", "i4")])
    kernel.set_variable("offset", np.float32(0.5))
    kernel(points, np.array((3, 0), points.dtype)[()], grid=1, block=2)
    assert points["x"].tolist() == [6.5, 6.5]
    assert kernel.get_variable("offset", gp.float32).tolist() == [0.5]


@pytest.mark.toolkit
@pytest.mark.backends("cpu")
def test_other_threads_run_during_a_wait_and_can_cancel():
    kernel = gp.Kernel(
        "__global__ void forever(volatile int* flag) { *flag = 1; while (*flag) {} }"
    )
    flag = np.zeros(1, np.int32)

    def cancel_once_running():
        while not flag[0]:
            pass
        gp.cancel()

    threading.Thread(target=cancel_once_running).start()
    with pytest.raises(gp.Error, match="cancelled"):
        kernel(flag, grid=100, block=64)
    same(gp.ones(2) + 1, [2.0, 2.0])


def test_the_dask_example(root):
    pytest.importorskip("distributed")
    done = subprocess.run(
        [sys.executable, root / "docs/examples/dask_chunks.py"],
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "2 worker processes" in done.stdout
