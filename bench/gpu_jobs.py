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
    mpirun,
    random_matrices,
    seconds,
    words,
    write_batch,
    write_repeated,
)
from sparse_inputs import GRIDS, grid, noise

PEER = [sys.executable, Path(__file__).with_name("cupy_peer.py")]


class GpuJobs:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.source, self.target = program, folder / "in.h5", folder / "out.h5"

    def ours(self, operation: str, *flags: str, ranks: int = 1) -> float:
        job = [self.program, operation, self.source, self.target, "--device", "gpu", "--quiet"]
        return seconds([*mpirun(ranks), *job, *flags], outputs=[self.target])

    def peer(self, job: str) -> float:
        return seconds([*PEER, job, self.source, self.target], outputs=[self.target])

    def eigh(self) -> Iterator[Comparison]:
        write_batch(self.source, random_matrices(16, "complex64"), 8 * GIB)
        output_bytes = 8 * GIB // 2048 * (2048 + 16 * 4 + 4 + 1)
        dd = ["dd", "if=/dev/zero", f"of={self.target}", "bs=64M", f"count={output_bytes}"]
        plain = seconds([*dd, "iflag=count_bytes", "conv=fsync"], outputs=[self.target])
        name, alone = "`eigh`, 8 GiB of 16×16 complex64", self.ours("eigh")
        yield Comparison(name, alone, "A synced write", plain, 1 / 1.15)
        for ranks in (2, 4):
            shared = self.ours("eigh", ranks=ranks)
            yield Comparison(f"The same on {ranks} ranks", shared, "One rank", alone, 1 / 1.15)
        values = self.ours("eigh", "--values-only")
        yield Comparison("The same, values only", values, "CuPy", self.peer("eigvalsh"), 2.5)

    def svd(self) -> Iterator[Comparison]:
        write_batch(self.source, random_matrices(4, "complex128", hermitian=False), 2 * GIB)
        name = "`svd`, 2 GiB of 4×4 complex128"
        yield Comparison(name, self.ours("svd"), "CuPy", self.peer("svd"), 2)

    def sparse(self) -> Iterator[Comparison]:
        pattern = grid(*GRIDS[-1])
        values = noise(pattern)
        values[:, pattern.tocoo().row == pattern.indices] += 6 * GRIDS[-1][2]
        sides = np.random.default_rng(1).uniform(-1, 1, (len(values), pattern.shape[0]))
        with h5py.File(self.source, "w") as file:
            file.update({"A/indptr": pattern.indptr, "A/indices": pattern.indices})
            for name, block in [("A/data", values), ("b", sides)]:
                write_repeated(file, name, block, round(8 * GIB / values.nbytes))
        times = self.ours("solve"), self.ours("solve", "--method", "qr")
        yield Comparison("Sparse `solve`, 8 GiB, n = 1,170", times[0], "`--method qr`", times[1], 4)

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
            times.append(self.ours("solve"))
        yield Comparison("A sweep through resonances", times[1], "One below them", times[0], 0.5)

    def small(self) -> Iterator[Comparison]:
        block = random_matrices(8, "complex64")[:100]
        write_batch(self.source, block, block.nbytes)
        yield Comparison("`eigh`, 100 small matrices", self.ours("eigh"), "A fixed limit", 1.5, 1)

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
        name, swept = "Bands on 256³ points, as a sweep", self.ours("eigh", "--values-only")
        yield Comparison(name, swept, "CuPy, building H(k)", self.peer("eigvalsh"), 1)
        start = time.perf_counter()
        subprocess.run(words([*PEER, "expand", self.source, self.target]), check=True)
        expanding = time.perf_counter() - start
        self.target.replace(self.source)
        stored = expanding + self.ours("eigh", "--values-only")
        yield Comparison(name, swept, "Expanding, then solving", stored, 5)
