import subprocess

import gpulib as gp


def test_the_backend_conforms(build):
    command = [build / "bin/gpulib", "conform", str(gp.Device())]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "0 failed" in done.stdout, done.stdout
    if gp.Device().backend != "host":
        assert "declares no" not in done.stdout
