"""The h5py and CuPy script that batchsolve is timed against: cupy_peer.py JOB INPUT OUTPUT

Eight threads, each with pinned buffers and a stream, overlap reading, solving and writing. It
checks nothing. For a sweep it builds the matrices on the GPU, and the job `expand` writes those.
"""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cupy
import cupyx
import h5py
import numpy as np

WORKERS, STORED_BLOCK_BYTES, BUILT_BLOCK_BYTES = 8, 16 << 20, 64 << 20
JOBS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "eigvalsh": lambda a: {"eigenvalues": cupy.linalg.eigvalsh(a)},
    "svd": lambda a: dict(zip(["U", "S", "Vh"], cupy.linalg.svd(a), strict=True)),
    "expand": lambda a: {"A": a},
}


def builder(sweep: h5py.Group) -> Callable[[Any], Any]:
    basis, lattice = cupy.asarray(sweep["basis"][()]), cupy.asarray(sweep["lattice"][()])
    return lambda k: cupy.tensordot(cupy.exp(2j * np.pi * (k @ lattice.T)), basis, 1)


def mapped(dataset: h5py.Dataset, item_rank: int) -> tuple[int, int, tuple[int, ...]]:
    """Its offset, item count and item shape. Plain reads and writes release h5py's lock."""
    shape = dataset.shape[-item_rank:]
    return dataset.id.get_offset(), dataset.size // int(np.prod(shape)), shape


def solve(job: str, source: h5py.File, target: h5py.File) -> None:
    is_sweep = isinstance(source["A"], h5py.Group)
    stored = source["A/points" if is_sweep else "A"]
    build = builder(source["A"]) if is_sweep else lambda a: a
    offset, count, shape = mapped(stored, 1 if is_sweep else 2)
    sample = build(cupy.zeros((2, *shape), stored.dtype))
    block = (BUILT_BLOCK_BYTES if is_sweep else STORED_BLOCK_BYTES) // sample[0].nbytes
    kinds, places = JOBS[job](sample), {}
    for name, kind in kinds.items():
        dataset = target.create_dataset(name, (count, *kind.shape[1:]), kind.dtype)
        dataset[0] = 0  # which gives it its place in the file
        places[name] = dataset.id.get_offset()
    target.flush()
    reading, writing, gpu = source.id.get_vfd_handle(), target.id.get_vfd_handle(), threading.Lock()

    def work(worker: int) -> None:
        given = cupyx.empty_pinned((block, *shape), stored.dtype)
        found = {k: cupyx.empty_pinned((block, *v.shape[1:]), v.dtype) for k, v in kinds.items()}
        with cupy.cuda.Stream(non_blocking=True) as stream:
            on_gpu = cupy.empty(given.shape, given.dtype)
            for first in range(worker * block, count, WORKERS * block):
                size = min(block, count - first)
                os.preadv(reading, [given[:size]], offset + first * given[0].nbytes)
                on_gpu.set(given)
                with gpu:
                    results = JOBS[job](build(on_gpu[:size]))
                    stream.synchronize()
                for name, result in results.items():
                    part = result.get(out=found[name][:size])
                    at = places[name] + first * part[0].nbytes
                    os.pwrite(writing, part, at)
                    if job != "expand":  # this starts the disk early, but empties the cache
                        os.posix_fadvise(writing, at, part.nbytes, os.POSIX_FADV_DONTNEED)

    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(work, range(WORKERS)))
    os.fsync(writing)


if __name__ == "__main__":
    with h5py.File(sys.argv[2]) as input_file, h5py.File(sys.argv[3], "w") as output_file:
        solve(sys.argv[1], input_file, output_file)
