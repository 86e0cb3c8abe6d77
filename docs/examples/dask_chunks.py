"""gpulib arrays as the chunks of a Dask array, on a local cluster.

For several machines, give Client the address of their scheduler instead. Each worker computes on
its own default device, and chunks travel between workers by pickling.
"""

import dask.array as da
import gpulib
import numpy as np
from distributed import Client


def main() -> None:
    host = np.random.default_rng(0).random((2000, 500))
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        x = da.from_array(host, chunks=(500, 250)).map_blocks(gpulib.asarray)
        centred = x - x.mean(axis=0)
        lengths = da.sqrt((centred * centred).sum(axis=1)).compute()
        workers = len(client.nthreads())

    assert isinstance(lengths, gpulib.Array)
    expected = np.linalg.norm(host - host.mean(axis=0), axis=1)
    np.testing.assert_allclose(gpulib.to_numpy(lengths), expected)
    print(f"{workers} worker processes computed {lengths!r}")


if __name__ == "__main__":
    main()
