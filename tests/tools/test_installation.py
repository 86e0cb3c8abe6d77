"""The installed tree works after it has been moved, and so do the manual's examples."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def first_block(page, language):
    return re.search(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)[1]


def compiler_flags(prefix):
    variables = {**os.environ, "PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    return shlex.split(output_of("pkg-config", "--cflags", "--libs", "gpulib", env=variables))


def test_the_fixed_names(prefix):
    names = [
        "bin/gpulib",
        "include/gpulib.h",
        "include/gpulib_plugin.h",
        "lib/libgpulib.so",
        "lib/pkgconfig/gpulib.pc",
        "share/gpulib/idl/gpuinit.pro",
        "share/gpulib/matlab/gpulib_mex.mex",
    ]
    assert [name for name in names if not (prefix / name).exists()] == []
    assert f"cpu ({prefix}/lib/gpulib/libgpulib_cpu.so)\n  cpu:0" in output_of(
        prefix / "bin/gpulib", "info", cwd="/"
    )


def test_only_c_entry_points_are_exported(prefix):
    for library in [prefix / "lib/libgpulib.so", *prefix.glob("lib/gpulib/libgpulib_*.so")]:
        symbols = output_of("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
        assert symbols and all(symbol.startswith("gpulib_") for symbol in symbols)
        # So a host's older C++ runtime does not matter.
        assert "libstdc++" not in output_of("readelf", "-d", library)


def test_the_replacement_runtime_exports_only_cudas_names(prefix):
    library = prefix / "lib/gpulib/cudart/libcudart.so.13"
    if not library.exists():
        pytest.skip("needs the CUDA 13 Toolkit")
    symbols = output_of("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
    assert len(symbols) > 400
    assert all(re.match("(__)?cuda|libcudart", symbol) for symbol in symbols)


def test_the_readmes_program_through_pkg_config(prefix, root, tmp_path):
    (tmp_path / "first.c").write_text(first_block(root / "README.md", "c"))
    output_of(
        "cc", "-std=c11", "-Wall", "-Werror", "first.c", *compiler_flags(prefix), cwd=tmp_path
    )
    assert output_of(tmp_path / "a.out") == "total 63.6396\n"
    failed = subprocess.run(
        [tmp_path / "a.out"],
        env={"GPULIB_BACKEND": "abacus"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert failed.returncode != 0
    assert "abacus" in failed.stderr


@pytest.mark.parametrize("generator", ["TGZ", "DEB"])
def test_a_kernel_from_each_package(generator, build, root, tmp_path):
    output_of("cpack", "-G", generator, "-B", tmp_path / "made", cwd=build)
    prefix = tmp_path / "some place/usr"
    prefix.mkdir(parents=True)
    if generator == "DEB":
        output_of("dpkg-deb", "-x", *tmp_path.glob("made/*.deb"), prefix.parent)
    else:
        output_of("tar", "-xf", *tmp_path.glob("made/*.tar.gz"), "--strip-components=1", cwd=prefix)
    shutil.copy(root / "tools/demo/demo.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.20)
        project(user C)
        find_package(gpulib 0.1 REQUIRED)
        add_executable(demo demo.c)
        target_link_libraries(demo gpulib::gpulib m)""")
    output_of("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    output_of("cmake", "--build", "build", cwd=tmp_path)
    output_of("cc", "demo.c", *compiler_flags(prefix), "-lm", cwd=tmp_path)
    for program in ("build/demo", "a.out"):
        assert output_of(tmp_path / program).count("correct") == 2


@pytest.mark.toolkit
def test_the_python_examples(root):
    for page in (root / "README.md", root / "docs/python.md"):
        assert output_of(sys.executable, "-c", first_block(page, "python")) != ""
