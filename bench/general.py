"""Times eig, the matrix functions, qr and pinv on one core beside NumPy and SciPy, with checks on.

python bench/general.py [--type float64]
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import batchsolve
import numpy as np
import scipy.linalg

SIZES = (4, 8, 16, 32, 64, 128)


def by_eigenpairs(a: Any) -> Any:
    values, vectors = np.linalg.eigh(a)
    return (vectors * values[:, None] ** -0.5) @ vectors.conj().swapaxes(1, 2)


PEERS: dict[str, Callable[[Any], Any]] = {
    "eig": np.linalg.eig,
    "expm": scipy.linalg.expm,
    "logm": scipy.linalg.logm,
    "sqrtm": scipy.linalg.sqrtm,
    "powm": by_eigenpairs,
    "qr": np.linalg.qr,
    "pinv": np.linalg.pinv,
}


def matrices(operation: str, n: int, dtype: str) -> Any:
    count = max(8, 60_000 // n**2) // (8 if operation == "logm" else 1)
    parts = np.random.default_rng(n).standard_normal((2, count, n, n)) / np.sqrt(n)
    a = parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]
    if operation == "powm":
        a = (a + a.conj().swapaxes(1, 2)) / 2
    return (a + 5 * np.eye(n) * (operation in ("logm", "sqrtm", "powm"))).astype(dtype)


def seconds(call: Callable[[], Any]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def ratio(operation: str, n: int, dtype: str) -> float:
    a, options = matrices(operation, n, dtype), {"power": -0.5} if operation == "powm" else {}
    ours = partial(getattr(batchsolve, operation), a, device="cpu", threads=1, **options)
    rounds = [(seconds(partial(PEERS[operation], a)), seconds(ours)) for _ in range(5)]
    theirs, own = np.min(rounds, axis=0)
    return float(theirs / own)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--type", default="float64")
    dtype = parser.parse_args().type
    print("| Operation | n =", " | ".join(map(str, SIZES)), "|\n|---" + "|---" * len(SIZES) + "|")
    for name in PEERS:
        print(f"| `{name}` |", " | ".join(f"{ratio(name, n, dtype):.2f}" for n in SIZES), "|")
