"""The CPU path: `simd` beside LAPACK and NumPy, and scaling with ranks and with the batch."""

import os
import subprocess
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from measure import (
    GIB,
    Command,
    Comparison,
    fastest,
    mpirun,
    peak_bytes,
    random_matrices,
    trial,
    write_batch,
    write_repeated,
)

ONE_CORE = ["taskset", "-c", min(os.sched_getaffinity(0))]


class CpuJobs:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.source, self.target = program, folder / "in.h5", folder / "out.h5"

    def eigh(self, target: Path, *flags: object) -> Command:
        return [self.program, "eigh", self.source, target, "--device", "cpu", "--quiet", *flags]

    def simd(self) -> Iterator[Comparison]:
        lines = subprocess.check_output([self.program.with_name("bench_cpu")], text=True)
        for size, ours, lapack in map(str.split, lines.splitlines()):
            name = f"`eigh` by `simd` with no checks, per matrix, n = {size}"
            yield Comparison(name, float(ours), "A loop over LAPACK", float(lapack), "ns")
        for n in (4, 8, 16):
            a = np.tile(random_matrices(n, "float64"), (4, 1, 1))
            write_batch(self.source, a, a.nbytes)
            whole, numpy = fastest(
                trial([*ONE_CORE, *self.eigh(self.target)], outputs=[self.target]),
                partial(timeit.timeit, partial(np.linalg.eigh, a), number=1),
            )
            name = f"`eigh` of 256 MiB on one core, n = {n}"
            yield Comparison(name, whole, "NumPy on an array in memory", numpy)
        yield from self.simd_systems()

    def simd_systems(self) -> Iterator[Comparison]:
        """At the largest size that `auto` gives to `simd`, where it gains least."""
        a = random_matrices(16, "float64") + 32 * np.eye(16)
        with h5py.File(self.source, "w") as file:
            write_repeated(file, "A", a, 4)
            write_repeated(file, "b", a[:, 0], 4)
        for operation in ("solve", "cholesky"):
            job = [*ONE_CORE, self.program, operation, self.source, self.target, "--quiet"]
            methods = [[*job, "--method", method] for method in ("simd", "lapack")]
            ours, lapack = fastest(*(trial(each, outputs=[self.target]) for each in methods))
            name = f"`{operation}` of 256 MiB on one core, n = 16"
            yield Comparison(name, ours, "batchsolve with `--method lapack`", lapack)

    def scaling(self) -> Iterator[Comparison]:
        cores, share = len(os.sched_getaffinity(0)), 8000
        with h5py.File(self.source, "w") as file:
            file["A/basis"] = random_matrices(128, "float64")[:2]
            file["A/coefficients"] = np.random.default_rng(0).normal(size=(cores * share, 2))
        flags = ["--values-only", "--threads", 1]
        ranks = trial([*mpirun(cores), *self.eigh(self.target, *flags)], outputs=[self.target])
        targets = [self.target.with_stem(str(i)) for i in range(cores)]
        jobs = [
            self.eigh(target, *flags, "--items", f"{i * share}:{(i + 1) * share}")
            for i, target in enumerate(targets)
        ]
        together, apart = fastest(ranks, trial(*jobs, outputs=targets))
        name = f"`eigh --values-only` on {cores} ranks, n = 128"
        baseline = f"{cores} independent processes that each solve an equal share of the batch"
        yield Comparison(name, together, baseline, apart)
        times, peaks = [], []
        for size in (GIB / 4, 10 * GIB / 4):
            write_batch(self.source, random_matrices(32, "float64"), size)
            times += fastest(trial(self.eigh(self.target), outputs=[self.target]))
            peaks.append(peak_bytes(self.eigh(self.target)) / 2**20)
            self.target.unlink()
        name = "`eigh` of 2.5 GiB, n = 32"
        yield Comparison(name, times[1], "Ten times the time for 256 MiB", 10 * times[0])
        yield Comparison(
            f"Peak memory of {name}", peaks[1], "The peak for 256 MiB", peaks[0], "MiB"
        )
