"""Times eig, the matrix functions, qr, pinv and slogdet with the data on the GPU, beside PyTorch.

Each cell is nanoseconds a matrix: the Python call without checks, with them, and the baseline.
"""

import argparse
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import batchsolve
import torch
from calls import figure, seconds, show

TYPES = ["float32", "float64", "complex64", "complex128"]
BATCH_ENTRIES = 1 << 26
LEAST_ITEMS = 264
ENOUGH_SECONDS = 0.01


def by_eigenpairs(a: Any) -> Any:
    values, vectors = torch.linalg.eigh(a)
    return (vectors * values[:, None] ** -0.5) @ vectors.mH


# For each case: our call, and PyTorch's. Those of eigh and svd are there to compare with ours.
CASES: dict[str, tuple[Callable[..., Any], Callable[[Any], Any] | None]] = {
    "eig": (batchsolve.eig, torch.linalg.eig),
    "expm": (batchsolve.expm, torch.linalg.matrix_exp),
    "qr": (batchsolve.qr, torch.linalg.qr),
    "slogdet": (batchsolve.slogdet, torch.linalg.slogdet),
    "pinv": (batchsolve.pinv, torch.linalg.pinv),
    "svd": (batchsolve.svd, None),
    "eigh": (batchsolve.eigh, None),
    "powm": (partial(batchsolve.powm, power=-0.5), by_eigenpairs),
    "hermitian-expm": (batchsolve.expm, torch.linalg.matrix_exp),
    "hermitian-sqrtm": (partial(batchsolve.sqrtm, assume="hermitian"), None),
    "hermitian-logm": (partial(batchsolve.logm, assume="hermitian"), None),
    "sqrtm": (batchsolve.sqrtm, None),
    "logm": (batchsolve.logm, None),
}


def matrices(case: str, n: int, dtype: str) -> Any:
    count = max(BATCH_ENTRIES // n**2 // (16 if case in ("sqrtm", "logm") else 1), LEAST_ITEMS)
    a = torch.randn(count, n, n, dtype=getattr(torch, dtype), device="cuda") / math.sqrt(n)
    if case == "expm":
        return a / torch.linalg.matrix_norm(a, 1, keepdim=True)
    if case in ("eigh", "powm") or "hermitian" in case:
        a = (a + a.mH) / 2
    elif case not in ("sqrtm", "logm"):
        return a
    return (a + 5 * torch.eye(n, device="cuda")).contiguous()


def nanoseconds(function: Callable[[Any], Any], a: Any) -> float:
    return 1e9 * seconds(partial(function, a), torch.cuda.synchronize) / len(a)


def of_peer(function: Callable[[Any], Any], a: Any) -> float:
    """A function that loops over the items shows its speed on a few, and gets no more."""
    count = 2
    while True:
        time = nanoseconds(function, a[:count])
        if count >= len(a) or time * count > 1e9 * ENOUGH_SECONDS:
            return time
        count = min(count * (32 if count < 2048 else 8), len(a))
        if function in (by_eigenpairs, torch.linalg.pinv) and count > 20_000:  # they fail on more
            return time


def cell(case: str, n: int, dtype: str, with_peers: bool) -> str:
    (ours, theirs), a = CASES[case], matrices(case, n, dtype)
    times = [nanoseconds(partial(ours, no_check=True), a), nanoseconds(ours, a)]
    if theirs and with_peers:
        times.append(of_peer(theirs, a))
    return " / ".join(map(figure, times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=list(CASES), choices=CASES)
    parser.add_argument("--sizes", nargs="+", type=int, default=[4, 8, 16, 32, 64, 128])
    parser.add_argument("--types", nargs="+", default=TYPES, choices=TYPES)
    parser.add_argument("--no-peers", action="store_true")
    asked = parser.parse_args()
    warnings.simplefilter("ignore", batchsolve.FailedItemsWarning)
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    show(
        ["Operation", "n", *asked.types],
        (
            [f"`{case}`", n, *(cell(case, n, dtype, not asked.no_peers) for dtype in asked.types)]
            for case in asked.only
            for n in asked.sizes
        ),
    )


if __name__ == "__main__":
    main()
