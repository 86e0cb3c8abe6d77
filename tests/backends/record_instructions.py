"""Record what a GPU of compute capability 9.0 or later gives for each instruction form.

GPULIB_BACKEND=cuda PYTHONPATH=build/python python3 tests/backends/record_instructions.py OUT.npz

The tests read tests/data/instructions.npz. A second path receives every result in full, for
finding out how a form differs.
"""

import os
import re
import subprocess
import sys
import tempfile

import gpulib as gp
import instruction_forms as forms
import numpy as np


def accepted_by_ptxas(candidates):
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        file.write(forms.ptx_for(candidates))
        file.flush()
        command = ["ptxas", "-arch=sm_90", "-O0", "-o", os.devnull, file.name]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return candidates
    first_line = forms.HEADER.count("\n") + 1
    refused = {
        int(line) - first_line for line in re.findall(r"line (\d+); (?:error|fatal)", done.stderr)
    }
    assert refused and min(refused) >= 0, done.stderr
    return accepted_by_ptxas([form for i, form in enumerate(candidates) if i not in refused])


def main(path, full_path=None):
    valid = [
        form for batch in forms.batches(forms.all_forms()) for form in accepted_by_ptxas(batch)
    ]
    table = forms.operand_table()
    results = np.concatenate([forms.run(batch, table) for batch in forms.batches(valid)])
    np.savez_compressed(
        path,
        device=gp.Device().description,
        forms=np.array([forms.digest(form.text.encode()) for form in valid], np.uint64),
        digests=np.array([forms.digest(result.tobytes()) for result in results], np.uint64),
        approximate=results[[form.is_approximate for form in valid], 0],
    )
    if full_path:
        np.savez_compressed(full_path, results=results)
    print(f"recorded {len(valid)} forms on {gp.Device().description}")


if __name__ == "__main__":
    main(*sys.argv[1:])
