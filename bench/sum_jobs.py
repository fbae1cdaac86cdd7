"""Jobs of sums on one GPU, beside the CuPy script that a user would write for them."""

import subprocess
import sys
import timeit
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from gpu_jobs import QUICK_START
from measure import Comparison, fastest, random_matrices, trial, words

PEER = [*QUICK_START, sys.executable, Path(__file__).with_name("cupy_sums.py")]
FREQUENCIES = 1024
# For each job of the script: its title, the points on an axis, and batchsolve's command.
SILICON_JOBS = {
    "states": ("projected density of states", 512, "eigh --project basis --histogram -7:17:1200"),
    "curvature": ("Berry curvature by energy", 512, "eigh --derivatives --histogram -7:17:1200"),
    "green": ("local Green's function", 64, "inv --scale -1 --shift /z --mean-over 1,2,3"),
}


def seconds_to_solve(operation: str, count: int) -> float:
    """For that many 8×8 matrices that are on the GPU already, with checks."""
    import batchsolve
    import cupy

    a = cupy.tile(cupy.asarray(random_matrices(8, "complex128")), (16, 1, 1))
    a += (operation == "inv") * 1j * cupy.eye(8)
    function = getattr(batchsolve, operation)
    return min(timeit.repeat(lambda: function(a), number=1, repeat=5)) * count / len(a)


def silicon(program: Path, folder: Path, model: Path) -> Iterator[Comparison]:
    source, target, array = folder / "si.h5", folder / "sums.h5", folder / "sums.npy"
    importing = [program, "import", source, "--wannier", model, "--force"]
    subprocess.run(words(importing), stdout=sys.stderr, check=True)
    with h5py.File(source, "a") as file:
        file["z"] = np.linspace(-7, 17, FREQUENCIES).reshape(-1, 1, 1, 1) + 0.1j
    for job, (title, length, command) in SILICON_JOBS.items():
        operation, *flags = command.split()
        ours = [program, operation, source, target, *flags, "--device", "gpu", "--quiet", "--grid"]
        whole, start, peer = fastest(
            trial([*ours, f"{length}x{length}x{length}"], outputs=[target]),
            trial([*ours, "4x4x4"], outputs=[target]),
            trial([*PEER, job, source, length, array], outputs=[array]),
        )
        name = f"Silicon's {title} on {length}³ k-points"
        yield Comparison(name, whole, "CuPy", peer)
        alone = seconds_to_solve(operation, length**3 * (FREQUENCIES if job == "green" else 1))
        yield Comparison(f"{name}, less the start", whole - start, "Solving alone", alone)
