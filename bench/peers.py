"""The dense operations beside PyTorch and CuPy, with the data on the GPU and no checks.

Each cell is nanoseconds a matrix: ours, then the faster peer's, on 256 MiB of random matrices.
"""

import argparse
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import torch

TYPES = ["float32", "float64", "complex64", "complex128"]
OPERATIONS = ["solve", "inv", "cholesky", "lstsq", "svd", "eigh"]
BATCH_BYTES = 256 << 20
TRIAL_ITEMS = 4
ENOUGH_SECONDS = 0.02
MOST_EIGH_ITEMS = 8192  # CuPy asks for cuSOLVER's workspace for all of them at once


def seconds_of(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def nanoseconds(function: Callable[..., object], *operands: Any, least: int = TRIAL_ITEMS) -> float:
    """A function that loops over the items shows its speed on a few, and gets no more."""
    count, most = least, len(operands[0])
    while True:
        call = partial(function, *(operand[:count] for operand in operands))
        call()
        if count >= most or seconds_of(call) > ENOUGH_SECONDS:
            return 1e9 * statistics.median(seconds_of(call) for _ in range(3)) / min(count, most)
        count *= 8


def matrices_for(operation: str, n: int, type_name: str, size: int = BATCH_BYTES) -> Any:
    dtype = getattr(torch, type_name)
    a = torch.randn(size // (n * n * dtype.itemsize), n, n, dtype=dtype, device="cuda")
    if operation in ("cholesky", "eigh"):
        a = a + a.mH + 2 * n * torch.eye(n, device="cuda")
    return a[: MOST_EIGH_ITEMS if operation == "eigh" else None].contiguous()


def peer_times(operation: str, n: int, type_name: str) -> Iterator[float]:
    a = matrices_for(operation, n, type_name)
    operands = [a, a[..., :1].contiguous()] if operation in ("solve", "lstsq") else [a]
    # The _ex forms do not wait for the GPU to look for errors.
    function = getattr(torch.linalg, f"{operation}_ex", getattr(torch.linalg, operation))
    yield nanoseconds(function, *operands)
    if operation != "lstsq":  # CuPy's takes no batch
        yield nanoseconds(getattr(cupy.linalg, operation), *map(cupy.from_dlpack, operands))
    cupy.get_default_memory_pool().free_all_blocks()


def own_times(build: Path, operations: list[str], sizes: list[int]) -> dict[str, list[float]]:
    cases = [f"{operation}:{n}" for operation in operations for n in sizes]
    done = subprocess.run(
        [build / "bench_own", *cases], stdout=subprocess.PIPE, text=True, check=True
    )
    return {
        case: list(map(float, times)) for case, *times in map(str.split, done.stdout.splitlines())
    }


def print_row(name: str, n: int, left: list[float], right: list[float]) -> None:
    pairs = list(zip(left, right, strict=True))
    cells = " | ".join(f"{float(f'{a:.3g}'):g} / {float(f'{b:.3g}'):.10g}" for a, b in pairs)
    ratio = statistics.geometric_mean(b / a for a, b in pairs)
    print(f"| {name} | {n} | {cells} | {float(f'{ratio:.3g}'):g} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="where bench_own is")
    parser.add_argument("--operations", nargs="+", default=OPERATIONS, choices=OPERATIONS)
    parser.add_argument("--sizes", nargs="+", type=int, default=[33, 64, 128])
    arguments = parser.parse_args()
    ours = own_times(arguments.build, arguments.operations, arguments.sizes)
    heading = f"| Operation | n | {' | '.join(TYPES)} | Ratio |\n{'|---' * 7}|"
    print(f"PyTorch {torch.__version__}, CuPy {cupy.__version__}: ours / the faster\n\n{heading}")
    for operation in arguments.operations:
        for n in arguments.sizes:
            theirs = [min(peer_times(operation, n, type_name)) for type_name in TYPES]
            print_row(f"`{operation}`", n, ours[f"{operation}:{n}"], theirs)
    if "eigh" not in arguments.operations:
        return
    sizes = [4, 8, 12, 16, 24, 32, *arguments.sizes]
    ours = own_times(arguments.build, ["eigh", "eigh+b"], sizes)
    print(f"\nPlain / generalized\n\n{heading}")
    for n in sizes:
        print_row("`eigh`", n, ours[f"eigh:{n}"], ours[f"eigh+b:{n}"])


if __name__ == "__main__":
    main()
