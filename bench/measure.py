"""What the whole-job benchmarks share: timing processes, and making large inputs."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

GIB = 1 << 30
Command = Sequence[object]
Trial = Callable[[], float]  # does a job once, and gives its seconds


@dataclass(frozen=True)
class Comparison:
    """One row of a table: batchsolve's figure for a job, and that of its baseline if it has one."""

    job: str
    ours: float
    baseline: str = "None"
    theirs: float | None = None
    unit: str = "s"


def words(command: Command) -> list[str]:
    return list(map(str, command))


def trial(*commands: Command, outputs: Sequence[Path]) -> Trial:
    """Of the commands, started together, making their outputs anew."""

    def seconds() -> float:
        os.sync()
        start = time.perf_counter()
        running = [subprocess.Popen(words(each), stdout=sys.stderr) for each in commands]
        for process in running:
            if process.wait():
                raise subprocess.CalledProcessError(process.returncode, process.args)
        elapsed = time.perf_counter() - start
        for output in outputs:
            output.unlink()
        return elapsed

    return seconds


def fastest(*trials: Trial, rounds: int = 2) -> list[float]:
    """Each one's least time. They take turns, as a machine's speed drifts within a minute."""
    times = [[each() for each in trials] for _ in range(rounds)]
    print("seconds, a round in each row:", np.round(times, 3), sep="\n", file=sys.stderr)
    return [min(own) for own in zip(*times, strict=True)]


def peak_bytes(command: Command) -> int:
    """Its resident memory. A child starts with its parent's peak, so a small one is in between."""
    between = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-c", between, *words(command)])
    return 1024 * int(printed.split()[-1])


def mpirun(ranks: int) -> Command:
    return ["mpirun", "-n", ranks, "--bind-to", "none", "--oversubscribe"] if ranks > 1 else []


def random_matrices(n: int, dtype: str, hermitian: bool = True) -> NDArray[Any]:
    """64 MiB of them."""
    count = (64 << 20) // (n * n * np.dtype(dtype).itemsize)
    a: NDArray[Any] = np.random.default_rng(0).normal(size=(count, n, 2 * n))
    a = (a.view(complex) if "complex" in dtype else a[..., :n]).astype(dtype)
    return a + a.conj().swapaxes(1, 2) if hermitian else a


def write_repeated(file: h5py.File, name: str, block: NDArray[Any], copies: int) -> None:
    dataset = file.create_dataset(name, (copies * len(block), *block.shape[1:]), block.dtype)
    for first in range(0, len(dataset), len(block)):
        dataset[first : first + len(block)] = block


def write_batch(path: Path, block: NDArray[Any], size: float) -> Path:
    with h5py.File(path, "w") as file:
        write_repeated(file, "A", block, round(size / block.nbytes))
    return path
