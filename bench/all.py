"""Runs the benchmarks of docs/performance.md, and writes their tables to a folder.

It needs a GPU with CuPy, PyTorch and JAX, 20 GiB of disk, and 6 GiB of memory-backed storage.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import sum_jobs
from cpu_jobs import CpuJobs
from gpu_jobs import GpuJobs
from measure import Comparison, words

PARTS = ["eigh", "svd", "sparse", "small", "sweep", "resonances", "simd", "scaling"]
PARTS += ["sums", "kernels"]
SMALL_SIZES = [3, 4, 6, 8, 12, 16, 24, 32]
SIZES = [*SMALL_SIZES, 33, 48, 64, 65, 96, 128, 200, 256, 512]


def rounded(value: float, unit: str) -> str:
    """To three digits, which is more than repeats agree on."""
    return f"{float(f'{value:.3g}'):,g} {unit}"


def table(rows: list[Comparison]) -> str:
    lines = ["| Job | batchsolve | Baseline | Baseline's figure | Ratio |", "|---" * 5 + "|"]
    for row in rows:
        theirs = ratio = ""
        if row.theirs is not None:
            theirs, ratio = rounded(row.theirs, row.unit), f"{row.theirs / row.ours:.2f}"
        cells = [row.job, rounded(row.ours, row.unit), row.baseline, theirs, ratio]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def time_kernels(build: Path, folder: Path) -> None:
    here = Path(__file__).parent
    commands: dict[str, list[object]] = {
        "eigh": [build / "bench_eigh", *SIZES],
        "eigh_peers": [sys.executable, here / "eigh_peers.py", build, *SMALL_SIZES],
        "dense": [build / "bench_dense"],
        "plan": [build / "bench_plan"],
        "calls": [sys.executable, here / "calls.py", "--build", build],
        "peers": [sys.executable, here / "peers.py", "--build", build],
        "general": [sys.executable, here / "general_gpu.py"],
    }
    for name, command in commands.items():
        with (folder / f"{name}.md").open("w") as report:
            subprocess.run(words(command), stdout=report, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--disk", default=".", help="where the GPU jobs' files go")
    parser.add_argument("--memory", default="/dev/shm", help="where the CPU jobs' files go")
    parser.add_argument(
        "--wannier", type=Path, help="silicon_hr.dat, for the parts `sweep` and `sums`"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    if {"sweep", "sums"} & set(arguments.only) and not arguments.wannier:
        parser.error("give --wannier, or leave `sweep` and `sums` out with --only")
    arguments.reports.mkdir(parents=True, exist_ok=True)
    build, rows = arguments.build.resolve(), list[Comparison]()
    with (
        tempfile.TemporaryDirectory(dir=arguments.disk) as disk,
        tempfile.TemporaryDirectory(dir=arguments.memory) as memory,
    ):
        gpu = GpuJobs(build / "batchsolve", Path(disk))
        cpu = CpuJobs(build / "batchsolve", Path(memory))
        parts: dict[str, Callable[[], Iterator[Comparison]]] = {
            "eigh": gpu.eigh,
            "svd": gpu.svd,
            "sparse": gpu.sparse,
            "small": gpu.small,
            "sweep": partial(gpu.sweep, arguments.wannier),
            "resonances": gpu.resonances,
            "simd": cpu.simd,
            "scaling": cpu.scaling,
            "sums": partial(sum_jobs.silicon, build / "batchsolve", Path(disk), arguments.wannier),
        }
        for name in filter(parts.__contains__, arguments.only):
            rows += parts[name]()
            (arguments.reports / "jobs.md").write_text(table(rows))
    if "kernels" in arguments.only:
        time_kernels(build, arguments.reports)


if __name__ == "__main__":
    main()
