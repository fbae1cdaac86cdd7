"""Times the Python package's calls as users meet them: checks on, up to the finished result.

Each part prints one table. All but `cpu` need PyTorch and a GPU.
"""

import argparse
import math
import os
import subprocess
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the part `cpu` compares one core with one core

import batchsolve
import numpy as np
import scipy.linalg

Call = Callable[[], object]
OPERATIONS = ["eigh", "cholesky", "inv", "svd"]
BUDGET = 0.02  # seconds for the repetitions of one call


def seconds(call: Call, finish: Call = lambda: None) -> float:
    """The shortest time after a warm-up, of as many calls as fit the budget and at least two."""
    times: list[float] = []
    while len(times) < 3 or sum(times[1:]) < BUDGET:
        start = time.perf_counter()
        call()
        finish()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def show(head: Iterable[object], rows: Iterable[list[object]]) -> None:
    names = list(map(str, head))
    print(f"| {' | '.join(names)} |\n{'|---' * len(names)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def versus(ours: float, theirs: float, unit: float) -> str:
    return f"{figure(ours / unit)} / {figure(theirs / unit)}"


def on_cpu() -> None:
    rng, sizes = np.random.default_rng(0), [3, 4, 6, 8, 12, 16]

    def compare(operation: str, a: Any, unit: float) -> str:
        ours = partial(getattr(batchsolve, operation), a, device="cpu")
        if a.ndim > 2:
            ours = partial(ours, threads=1)
        theirs = partial(getattr(np.linalg, operation), a)
        pairs = [(seconds(ours), seconds(theirs)) for _ in range(5)]
        return versus(min(each for each, _ in pairs), min(each for _, each in pairs), unit)

    batches = [rng.standard_normal((200_000 // n**2, n, n)) for n in sizes]
    show(
        ["ns for an item: batchsolve / NumPy", *(f"n = {n}" for n in sizes)],
        (
            [f"`{name}`", *(compare(name, a, 1e-9 * len(a)) for a in batches)]
            for name in ["inv", "svd"]
        ),
    )
    one = batches[1][0] + batches[1][0].T
    show(["One 4×4", "µs: batchsolve / NumPy"], [["`eigh`", compare("eigh", one, 1e-6)]])


def likelihoods() -> None:
    random, n = np.random.default_rng(0), 150
    times, y = np.sort(random.uniform(0, 10, n)), random.normal(size=n)
    kernels = np.exp(-(((times[:, None] - times) / np.geomspace(0.2, 3, 640)[:, None, None]) ** 2))
    noises = random.uniform(0.01, 0.1, len(kernels))

    def ours() -> Any:
        options: dict[str, Any] = {"assume": "spd", "quadratic": True, "device": "cpu"}
        return batchsolve.solve(kernels, y, shift=noises, threads=1, **options)

    def plain(kernel: Any, noise: float) -> Any:
        factor = scipy.linalg.cho_factor(kernel + noise * np.eye(n))
        return y @ scipy.linalg.cho_solve(factor, y), 2 * np.log(factor[0].diagonal()).sum()

    def unchecked(kernel: Any, noise: float) -> Any:
        a = kernel.copy()
        a.flat[:: n + 1] += noise
        factor = scipy.linalg.cholesky(a.T, lower=True, overwrite_a=True, check_finite=False)
        z = scipy.linalg.solve_triangular(factor, y, lower=True, check_finite=False)
        return z @ z, 2 * np.log(factor.diagonal()).sum()

    def loop_over(function: Callable[[Any, float], Any]) -> Any:
        return list(map(function, kernels, noises))

    calls: list[Call] = [ours]
    calls += [partial(loop_over, each) for each in (plain, unchecked)]
    rounds = [[seconds(call) for call in calls] for _ in range(5)]
    show(
        ["ms for 640 likelihoods, n = 150", "batchsolve", "SciPy", "SciPy, tuned"],
        [["`solve`", *(figure(1e3 * min(own)) for own in zip(*rounds, strict=True))]],
    )


def groups(to_device: Callable[[Any], Any], count: int, entries: int, **options: Any) -> None:
    """The time with a mask, and with different sizes, as shares of their baselines."""
    random = np.random.default_rng(0)

    def definite(items: int, n: int) -> Any:
        x = random.standard_normal((min(items, 500), n, n))
        return to_device(x @ x.swapaxes(1, 2) + n * np.eye(n))[to_device(np.arange(items) % len(x))]

    def time_of(operation: str, a: Any, **more: Any) -> float:
        b = [to_device(np.ones(a.shape[:-1]))] if operation == "solve" else []
        return seconds(partial(getattr(batchsolve, operation), a, *b, **options, **more))

    def masked(operation: str, n: int) -> str:
        a = definite(entries // n**2, n)
        mask = to_device(random.random(len(a)) < 0.1)
        return figure(time_of(operation, a, mask=mask) / time_of(operation, a))

    sizes, padded = random.integers(2, 65, count), definite(count, 64)

    def sized(operation: str) -> str:
        batches = Counter(sizes.tolist()).items()
        uniform = sum(time_of(operation, definite(items, n)) for n, items in batches)
        return figure(time_of(operation, padded, sizes=sizes) / uniform)

    show(
        ["Share of the time", *(f"90% masked, n = {n}" for n in (3, 8, 32)), "Sizes 2 to 64"],
        (
            [f"`{name}`", *(masked(name, n) for n in (3, 8, 32)), sized(name)]
            for name in ["eigh", "svd", "cholesky", "solve"]
        ),
    )


class OnGpu:
    def __init__(self, build: Path) -> None:
        import torch

        self.torch, self.build = torch, build
        torch.manual_seed(0)

    def groups(self) -> None:
        groups(partial(self.torch.tensor, device="cuda"), 100_000, 2**27)

    def time(self, function: Callable[..., object], *operands: Any) -> float:
        return seconds(partial(function, *operands), self.torch.cuda.synchronize)

    def random(self, dtype: str, *shape: int) -> Any:
        return self.torch.randn(shape, dtype=getattr(self.torch, dtype), device="cuda")

    def definite(self, dtype: str, count: int, n: int) -> Any:
        root = self.random(dtype, count, n, n)
        a = root @ root.mH / n + self.torch.eye(n, device="cuda")
        return ((a + a.mH) / 2).contiguous()

    def matrices(self, operation: str, dtype: str, count: int, n: int) -> Any:
        if operation in ("eigh", "cholesky"):
            return self.definite(dtype, count, n)
        return self.random(dtype, count, n, n)

    def enqueue(self) -> None:
        """The host's time for a call that does not wait."""
        lines = subprocess.check_output([self.build / "bench_enqueue"], text=True).splitlines()

        def rows() -> Iterator[list[object]]:
            for operation, n, from_c in map(str.split, lines):
                a, best = self.definite("float32", 1000, int(n)), math.inf
                function = getattr(batchsolve, operation)
                for _ in range(5):
                    start = time.perf_counter()
                    for _ in range(30):
                        function(a, wait=False)
                    best = min(best, (time.perf_counter() - start) / 30)
                    self.torch.cuda.synchronize()
                yield [f"`{operation}`", n, from_c, figure(1e6 * best)]

        show(["Operation", "n", "From C, µs", "From Python, µs"], rows())

    def beside_torch(self) -> None:
        for dtype in ["float32", "float64", "complex128"]:
            self.type_beside_torch(dtype)

    def type_beside_torch(self, dtype: str) -> None:
        counts = [1, 100, 1000, 100_000]

        def cell(operation: str, count: int, n: int) -> str:
            a = self.matrices(operation, dtype, count, n)
            ours = self.time(getattr(batchsolve, operation), a)
            # There PyTorch solves one matrix at a time, so a few give its time.
            few = min(count, 4) if n > 32 and operation in ("eigh", "svd") else count
            part = min(few, 10_000) if operation == "eigh" else few  # its eigh fails on many more
            theirs = self.time(getattr(self.torch.linalg, operation), a[:part]) * count / part
            return versus(ours, theirs, 1e-6)

        show(
            [
                f"{dtype}, µs: batchsolve / PyTorch",
                "n",
                *(f"Batch of {count:,}" for count in counts),
            ],
            (
                [f"`{operation}`", n, *(cell(operation, count, n) for count in counts)]
                for operation in OPERATIONS
                for n in [4, 16, 32, 64]
            ),
        )

    def fits(self) -> None:
        def rows() -> Iterator[list[object]]:
            for count, m, n in [(200_000, 30, 6), (200_000, 100, 3), (200, 10_000, 8)]:
                a, b = self.random("float32", count, m, n), self.random("float32", count, m, 1)
                times = self.time(batchsolve.lstsq, a, b), self.time(self.torch.linalg.lstsq, a, b)
                yield [f"`lstsq`, float32, {m:,}×{n}", "PyTorch", versus(*times, 1e-9 * count)]
            a, h = self.random("complex128", 500_000, 8, 8), self.definite("complex128", 500_000, 8)
            times = self.time(batchsolve.inv, a), self.time(batchsolve.eigh, h)
            yield ["`inv`, complex128, 8×8", "Our `eigh`", versus(*times, 1e-9 * len(a))]

        show(["Work", "Baseline", "ns for an item: batchsolve / baseline"], rows())

    def awkward(self) -> None:
        """Batches in which every item is zero, of half rank, or graded."""

        def rows(dtype: str, count: int, n: int) -> Iterator[list[object]]:
            def cell(operation: str, a: Any) -> str:
                b = [self.random(dtype, count, n)] if operation in ("solve", "lstsq") else []
                return figure(1e9 * self.time(getattr(batchsolve, operation), a, *b) / count)

            left, right = self.random(dtype, count, n, n // 2), self.random(dtype, count, n // 2, n)
            for operation in ["solve", "inv", "cholesky", "lstsq", "eigh", "svd"]:
                a = self.matrices(operation, dtype, count, n)
                cells = [cell(operation, a), "", "", ""]
                if operation == "eigh":
                    units = 10 ** (6 * self.torch.rand(count, n, 1, device="cuda") - 3)
                    cells[3] = cell(operation, a * (units * units.mT))
                elif operation != "svd":
                    half = left @ (left.mH if operation == "cholesky" else right)
                    cells[1:3] = cell(operation, 0 * a), cell(operation, half)
                yield [f"`{operation}`", dtype, n, *cells]

        show(
            ["ns for an item", "Type", "n", "Random", "Zero", "Half rank", "Graded"],
            (
                row
                for count, n in [(200_000, 8), (10_000, 32), (264, 130)]
                for dtype in ["float32", "complex128"]
                for row in rows(dtype, count, n)
            ),
        )


def main() -> None:
    parts = ["cpu", "enqueue", "beside_torch", "fits", "awkward", "groups"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", batchsolve.FailedItemsWarning)
    for part in arguments.only:
        if part == "cpu":
            on_cpu()
            likelihoods()
            groups(np.asarray, 3000, 768_000, device="cpu", threads=1)
        else:
            getattr(OnGpu(arguments.build), part)()


if __name__ == "__main__":
    main()
