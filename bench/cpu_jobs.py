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

OVER_LAPACK = {4: 10, 8: 6, 16: 3}
OVER_NUMPY = {4: 4, 8: 4, 16: 2.5}
ONE_CORE = ["taskset", "-c", min(os.sched_getaffinity(0))]


class CpuJobs:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.source, self.target = program, folder / "in.h5", folder / "out.h5"

    def eigh(self, target: Path, *flags: object) -> Command:
        return [self.program, "eigh", self.source, target, "--device", "cpu", "--quiet", *flags]

    def simd(self) -> Iterator[Comparison]:
        lines = subprocess.check_output([self.program.with_name("bench_cpu")], text=True)
        for size, ours, lapack in map(str.split, lines.splitlines()):
            name, target = f"`simd` `eigh`, n = {size}", OVER_LAPACK[int(size)]
            yield Comparison(name, float(ours), "A LAPACK loop", float(lapack), target, "ns")
        for n, aim in OVER_NUMPY.items():
            a = np.tile(random_matrices(n, "float64"), (4, 1, 1))
            write_batch(self.source, a, a.nbytes)
            whole, numpy = fastest(
                trial([*ONE_CORE, *self.eigh(self.target)], outputs=[self.target]),
                partial(timeit.timeit, partial(np.linalg.eigh, a), number=1),
            )
            yield Comparison(f"One core, 256 MiB, n = {n}", whole, "NumPy in memory", numpy, aim)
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
            yield Comparison(f"The same, `{operation}`", ours, "`--method lapack`", lapack, 1)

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
        yield Comparison(f"`eigh`, n = 128, {cores} ranks", together, "Separate runs", apart, 0.8)
        times, peaks = [], []
        for size in (GIB / 4, 10 * GIB / 4):
            write_batch(self.source, random_matrices(32, "float64"), size)
            times += fastest(trial(self.eigh(self.target), outputs=[self.target]))
            peaks.append(peak_bytes(self.eigh(self.target)) / 2**20)
            self.target.unlink()
        yield Comparison("`eigh`, n = 32, 2.5 GiB", times[1], "10 × a tenth", 10 * times[0], 0.9)
        yield Comparison("Its peak memory", peaks[1], "A tenth", peaks[0], 0.9, "MiB")
