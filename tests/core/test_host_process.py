"""gpulib lives in other people's processes."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import gpulib as gp
import pytest

WORK = "assert float(gp.sum(gp.sin(gp.zeros(1 << 20)) + 1)) == 1 << 20\n"


def compile_c(source, output, *options):
    subprocess.run(["cc", "-xc", "-", "-o", output, *options], input=source, text=True, check=True)
    return output


def run_plain(code, **variables):
    """Unlike run_python, it has not imported gpulib."""
    done = subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=200,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_a_plugin_with_a_missing_dependency(run_python, tmp_path):
    gone = compile_c("int f(void) { return 1; }", tmp_path / "libgone.so", "-shared")
    compile_c(
        "int f(void); int g(void) { return f(); }",
        tmp_path / "libgpulib_cuda.so",
        "-shared",
        "-fPIC",
        f"-L{tmp_path}",
        "-lgone",
    )
    gone.unlink()
    output = run_python(
        WORK + "print(gp.Device())\ntry: gp.init('cuda')\nexcept gp.Error as e: print(e)",
        GPULIB_PLUGIN_PATH=tmp_path,
        GPULIB_BACKEND=None,
    )
    assert output.startswith("cpu:0") and "libgone.so" in output and str(tmp_path) in output


def test_plugins_never_come_from_the_working_directory(run_python, tmp_path):
    for name in ("cpu", "cuda", "here"):
        compile_c(
            "__attribute__((constructor)) void f(void) { __builtin_trap(); }",
            tmp_path / f"libgpulib_{name}.so",
            "-shared",
        )
    code = f"import os; os.chdir({str(tmp_path)!r})\n{WORK}print(gp.devices())"
    assert "here" not in run_python(code, GPULIB_PLUGIN_PATH=":")


@pytest.mark.backends("cuda")
def test_without_cufft_only_transforms_fail(run_python, tmp_path):
    hider = compile_c(
        """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <string.h>
        void* dlopen(const char* name, int flags) {
          void* (*real)(const char*, int) = dlsym(RTLD_NEXT, "dlopen");
          return real(name && strstr(name, "cufft") ? "libcufft-is-hidden.so" : name, flags);
        }""",
        tmp_path / "hider.so",
        "-shared",
        "-fPIC",
    )
    code = f"try: gp.to_numpy(gp.fft.rfft(gp.ones(8)))\nexcept gp.Error as e: print(e)\n{WORK}"
    assert "cufft" in run_python(code, LD_PRELOAD=hider).lower()


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("ours_first", [False, True])
@pytest.mark.parametrize("other", ["numba", "torch"])
def test_beside_another_llvm_and_openmp(other, ours_first, tmp_path):
    if not importlib.util.find_spec(other):
        pytest.skip(f"needs {other}")
    theirs = {
        "numba": """import numba, numpy as np
@numba.njit(parallel=True)
def total(x): return (x + 1).sum()
assert total(np.zeros(1 << 20)) == 1 << 20
""",
        "torch": "import torch\nassert float((torch.zeros(1 << 20) + 1).sum()) == 1 << 20\n",
    }[other]
    ours = "import gpulib as gp\n" + WORK
    again = "assert float(gp.max(gp.cos(gp.zeros(1 << 20)) * 3)) == 3\n"
    code = (ours + theirs if ours_first else theirs + ours) + again + theirs
    run_plain(code, GPULIB_CACHE_DIR=str(tmp_path), PYTHONWARNINGS="ignore")


FORK = """import os, warnings
warnings.simplefilter('ignore')
{before}
if os.fork() == 0:
    try:
        {work}        print('computed', flush=True)
    except gp.Error as e: print(e, flush=True)
    os._exit(0)
assert os.wait()[1] == 0
{work}"""


def test_fork_after_work(run_python):
    output = run_python(FORK.format(before=WORK, work=WORK))
    assert ("fork" if gp.Device().backend == "cuda" else "computed") in output


def test_fork_after_merely_loading(run_python):
    assert run_python(FORK.format(before="", work=WORK)) == "computed"


def test_exit_with_live_arrays_and_queued_work(run_python):
    code = """import atexit, ctypes
x = gp.ones(1 << 22); pending = x + 1; gp.synchronize(x); queued = gp.cumulative_sum(x)
atexit.register(lambda kept: kept.clear(), [x * 2])
ctypes.pythonapi.Py_IncRef(ctypes.py_object(gp.sqrt(x)))"""
    assert "leaked" not in run_python(code)


def test_reloading_and_a_free_from_an_exit_handler(build, root, tmp_path):
    program = compile_c(
        """#include <dlfcn.h>
        #include <gpulib.h>
        #include <stdlib.h>
        #define FIND(name) ((__typeof__(name)*)dlsym(library, #name))
        #define CALL(name, ...) if (FIND(name)(__VA_ARGS__)) _Exit(1)
        static void* library;
        static gpulib_array kept;
        static void tidy(void) { CALL(gpulib_free, kept); }
        int main(int argc, char** argv) {
          atexit(tidy);
          for (int turn = 0; turn < 100; ++turn) {
            if (library) dlclose(library);
            library = dlopen(argv[1], RTLD_NOW);
            gpulib_array total = 0;
            gpulib_value value;
            CALL(gpulib_findgen, 0, 1 << 17, &kept);
            CALL(gpulib_total, kept, &total);
            CALL(gpulib_get_scalar, total, &value);
            if (value.real != 65536.0 * 131071) return 2;
          }
        }""",
        tmp_path / "program",
        f"-I{root}/api/c",
        f"-I{root}/core/include",
        "-ldl",
    )
    done = subprocess.run([program, build / "lib/libgpulib.so"], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.backends("cuda")
def test_the_callers_context_is_restored(run_python):
    code = f"""import ctypes
cuda, own, seen = ctypes.CDLL('libcuda.so.1'), ctypes.c_void_p(), ctypes.c_void_p()
assert cuda.cuInit(0) == 0 and cuda.cuCtxCreate_v2(ctypes.byref(own), 0, 0) == 0
{WORK}cuda.cuCtxGetCurrent(ctypes.byref(seen))
print(seen.value == own.value)"""
    assert run_python(code) == "True"


def test_locale_handlers_and_floating_point_mode_are_left_as_found(run_python, tmp_path):
    if not Path("/usr/share/i18n/locales/de_DE").exists():
        pytest.skip("needs the package locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], check=True)
    code = """import ctypes, locale, signal
libc, libm = ctypes.CDLL(None), ctypes.CDLL('libm.so.6')
def handlers():
    actions = [ctypes.create_string_buffer(256) for _ in range(32)]
    for number in range(1, 32): libc.sigaction(number, None, actions[number])
    return [action.raw[:8] for action in actions]
for number in signal.SIGSEGV, signal.SIGFPE, signal.SIGINT, signal.SIGABRT:
    signal.signal(number, print)
locale.setlocale(locale.LC_ALL, 'de_DE')
before, ones = handlers(), np.ones(1 << 20, np.float32)
libm.feenableexcept(4); libm.fesetround(0xC00)  # trap on division by zero; round towards zero
x = gp.asarray(ones)
half, infinite, third = (gp.to_numpy(y) for y in (x * 0.5, x / (x - 1), x / 3))
if x.device.backend != 'host' and KERNELS:
    gp.Kernel('__global__ void k(float* x) { x[0] = x[0] * 0.5f + 1.25f; }')(x, grid=1, block=1)
    assert float(x[0]) == 1.75
assert (libm.fedisableexcept(4), libm.fegetround()) == (4, 0xC00)
libm.fesetround(0)
assert (half == 0.5).all() and np.isinf(infinite).all() and (third == ones / 3).all()
print(handlers() == before, locale.localeconv()['decimal_point'])"""
    kernels = Path(gp.__file__).parents[2] / "tests/seeds.ptx"
    code = code.replace("KERNELS", str(kernels.exists()))
    assert run_python(code, LOCPATH=tmp_path, GPULIB_CACHE_DIR=tmp_path) == "True ,"
