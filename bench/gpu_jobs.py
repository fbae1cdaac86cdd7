"""Whole jobs from file to file on one GPU, with default options and the input in the page cache."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from measure import (
    GIB,
    Comparison,
    Trial,
    fastest,
    mpirun,
    random_matrices,
    trial,
    words,
    write_batch,
    write_repeated,
)
from sparse_inputs import GRIDS, grid, noise

QUICK_START = ["env", "CUDA_DEVICE_MAX_CONNECTIONS=1"]
PEER = [*QUICK_START, sys.executable, Path(__file__).with_name("cupy_peer.py")]


class GpuJobs:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.source, self.target = program, folder / "in.h5", folder / "out.h5"

    def ours(self, operation: str, *flags: str, ranks: int = 1) -> Trial:
        job = [self.program, operation, self.source, self.target, "--device", "gpu", "--quiet"]
        return trial([*mpirun(ranks), *job, *flags], outputs=[self.target])

    def peer(self, job: str) -> Trial:
        return trial([*PEER, job, self.source, self.target], outputs=[self.target])

    def eigh(self) -> Iterator[Comparison]:
        write_batch(self.source, random_matrices(16, "complex64"), 8 * GIB)
        output_bytes = 8 * GIB // 2048 * (2048 + 16 * 4 + 4 + 1)
        dd = ["dd", "if=/dev/zero", f"of={self.target}", "bs=64M", f"count={output_bytes}"]
        writing = trial([*dd, "iflag=count_bytes", "conv=fsync"], outputs=[self.target])
        jobs = [self.ours("eigh", ranks=ranks) for ranks in (1, 2, 4)]
        plain, alone, two, four = fastest(writing, *jobs, rounds=3)
        baseline = "`dd` writing and syncing as many bytes as the output, in one stream"
        yield Comparison("`eigh` of 8 GiB of 16×16 complex64", alone, baseline, plain)
        yield Comparison("`eigh` of that input on 2 ranks", two, "batchsolve on one rank", alone)
        yield Comparison("`eigh` of that input on 4 ranks", four, "batchsolve on one rank", alone)
        ours, peer = fastest(self.ours("eigh", "--values-only"), self.peer("eigvalsh"))
        yield Comparison("`eigh --values-only` of that input", ours, "CuPy", peer)

    def svd(self) -> Iterator[Comparison]:
        write_batch(self.source, random_matrices(4, "complex128", hermitian=False), 2 * GIB)
        ours, peer = fastest(self.ours("svd"), self.peer("svd"))
        yield Comparison("`svd` of 2 GiB of 4×4 complex128", ours, "CuPy", peer)

    def sparse(self) -> Iterator[Comparison]:
        pattern = grid(*GRIDS[-1])
        values = noise(pattern)
        values[:, pattern.tocoo().row == pattern.indices] += 6 * GRIDS[-1][2]
        sides = np.random.default_rng(1).uniform(-1, 1, (len(values), pattern.shape[0]))
        with h5py.File(self.source, "w") as file:
            file.update({"A/indptr": pattern.indptr, "A/indices": pattern.indices})
            for name, block in [("A/data", values), ("b", sides)]:
                write_repeated(file, name, block, round(8 * GIB / values.nbytes))
        ours, qr = fastest(self.ours("solve"), self.ours("solve", "--method", "qr"))
        name = "Sparse `solve` of 8 GiB, n = 1,170"
        yield Comparison(name, ours, "batchsolve with `--method qr`", qr)

    def resonances(self) -> Iterator[Comparison]:
        pattern = grid(*GRIDS[1])
        mass = 1.0 * (pattern.tocoo().row == pattern.indices)
        times = []
        for highest in (0.1, 2.8):  # the 992 resonances lie from 0.14 to 2.83
            omega = np.linspace(0, highest, 100_000)
            with h5py.File(self.source, "w") as file:
                file.update({"A/indptr": pattern.indptr, "A/indices": pattern.indices})
                file["A/basis"] = [5 * mass - 1, mass]
                file["A/coefficients"] = np.stack([omega**0, 1e-3j * omega - omega**2], -1)
                file["b"] = np.eye(pattern.shape[0])[0]
            times += fastest(self.ours("solve"))
        name = "Sparse `solve` of a frequency sweep through resonances"
        baseline = "The same sweep at frequencies below the first resonance"
        yield Comparison(name, times[1], baseline, times[0])

    def small(self) -> Iterator[Comparison]:
        block = random_matrices(8, "complex64")[:100]
        write_batch(self.source, block, block.nbytes)
        (ours,) = fastest(self.ours("eigh"))
        yield Comparison("`eigh` of 100 matrices of 8×8 complex64", ours)

    def sweep(self, model: Path) -> Iterator[Comparison]:
        importing = [
            self.program,
            "import",
            self.source,
            "--wannier",
            model,
            "--grid",
            "256x256x256",
        ]
        subprocess.run(words([*importing, "--force"]), stdout=sys.stderr, check=True)
        name = "Silicon's bands on 256³ k-points, as a sweep"
        bands = self.ours("eigh", "--values-only")
        swept, peer = fastest(bands, self.peer("eigvalsh"))
        yield Comparison(name, swept, "CuPy, which also builds each H(k)", peer)
        start = time.perf_counter()
        subprocess.run(words([*PEER, "expand", self.source, self.target]), check=True)
        expanding = time.perf_counter() - start
        self.target.replace(self.source)
        (stored,) = fastest(bands)
        baseline = "Writing every H(k) to a file, and then solving that file"
        yield Comparison(name, swept, baseline, expanding + stored)
