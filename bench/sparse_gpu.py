"""Times sparse float64 problems on a GPU, through Python and with all checks.

python bench/sparse_gpu.py [solve] [modes] [NAME=MATRIX.mtx:ITEMS ...]

`solve` is beside bare cuDSS, with the data on the GPU. Its set-up is the first call less a later
one. `modes` is beside SciPy's eigsh on one core, from the host and with its set-up.
"""

import argparse
import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import batchsolve
import cupy
import large_sparse
import numpy as np
import scipy.io
import scipy.sparse
from bare_cudss import BareCudss
from scipy.sparse.linalg import eigsh

GRIDS = [  # name, nodes along each axis, unknowns of a node, items
    ("Grid", (32, 31), 1, 4096),
    ("Grid, 5 unknowns a node", (18, 13), 5, 2048),
    ("Grid, 5 unknowns a node", (18, 13), 5, 16),
    ("Plane", (100, 100), 1, 256),
    ("Plane", (316, 316), 1, 32),
    ("Cube", (20, 20, 20), 1, 64),
    ("Solid, 3 unknowns a node", (16, 16, 16), 3, 32),
    ("Cube", (40, 40, 40), 1, 4),
    ("Cube", (50, 50, 50), 1, 1),
]


def seconds(call: Callable[[], Any]) -> float:
    cupy.cuda.Device().synchronize()
    start = time.perf_counter()
    result = call()
    cupy.cuda.Device().synchronize()
    elapsed = time.perf_counter() - start
    assert not hasattr(result, "status") or not cupy.asnumpy(result.status).any()
    return elapsed


def set_up_and_call(make: Callable[[], Callable[[], Any]]) -> tuple[float, float]:
    start = time.perf_counter()
    call = make()
    first = time.perf_counter() - start + seconds(call)
    later = min(seconds(call) for _ in range(3))
    if isinstance(call, BareCudss):
        call.close()
    return first - later, later


def grid(lengths: tuple[int, ...], unknowns: int) -> Any:
    coupling = np.eye(unknowns) + 0.1
    return scipy.sparse.kron(large_sparse.grid(*lengths), coupling, format="csr") + (
        scipy.sparse.eye_array(int(np.prod(lengths)) * unknowns)
    )


def patterns(given: list[str]) -> Iterator[tuple[str, Any, int]]:
    for name, _, rest in (each.partition("=") for each in given):
        path, _, items = rest.rpartition(":")
        yield name, scipy.sparse.csr_array(scipy.io.mmread(path, spmatrix=False)), int(items)
    for name, lengths, unknowns, count in GRIDS:
        yield name, grid(lengths, unknowns), count


def operands(matrix: Any, items: int) -> tuple[Any, Any]:
    """Each value is changed by up to 5%."""
    matrix.sum_duplicates()
    random = cupy.random.default_rng(0)
    values = cupy.asarray(matrix.data) * (0.95 + 0.1 * random.random((items, matrix.nnz)))
    return values, random.random((items, matrix.shape[0])) - 0.5


def time_method(method: str, matrix: Any, values: Any, b: Any) -> tuple[str, float, float]:
    plan = batchsolve.Plan("solve", method=method)
    call = functools.partial(plan, batchsolve.Csr(matrix.indptr, matrix.indices, values), b)
    set_up, later = set_up_and_call(lambda: call)
    result = call()
    return (
        f"`{result.method}`" + f", {result.retries} retried" * (result.retries > 0),
        set_up,
        later,
    )


def solve(given: list[str]) -> None:
    print("| Pattern | Rows | Items | Method | µs a system | Over cuDSS | Set-up, s | Over cuDSS |")
    small = grid((8, 8), 1)  # loads the libraries and their kernels
    for method in "auto", "cudss":
        time_method(method, small, *operands(small, 4))
    for name, matrix, items in patterns(given):
        values, b = operands(matrix, items)
        bare = set_up_and_call(functools.partial(BareCudss, matrix, values, b))
        rows = [("Bare cuDSS", *bare)]
        rows += [time_method(method, matrix, values, b) for method in ("auto", "cudss")]
        for method, set_up, later in rows:
            times = f"{1e6 * later / items:.4g} | {later / bare[1]:.2f}"
            start = f"| {name} | {matrix.shape[0]:,} | {items:,} | {method}"
            print(f"{start} | {times} | {set_up:.2f} | {set_up / bare[0]:.2f} |", flush=True)


def modes() -> None:
    """eigsh is timed on a few of the items."""
    a = large_sparse.grid(224, 224)
    ramp = np.linspace(0, 1e-3, a.shape[0])
    items = [a + scipy.sparse.diags_array(p * ramp) for p in np.linspace(0, 1, 64)]
    consistent = large_sparse.grid(224, 224, stencil=(1 / 12, 1 / 3, 1 / 12))
    batchsolve.eigh(large_sparse.grid(40, 40), subset=(0, 2), device="gpu")
    for name, b in ("No B", None), ("A B with five entries in a row", consistent):
        plan = batchsolve.Plan("eigh", subset=(0, 10), device="gpu")
        ours = seconds(functools.partial(plan, items, b)) / len(items)
        calls = [functools.partial(eigsh, each.tocsc(), 10, b, sigma=0) for each in items[::24]]
        theirs = np.mean([seconds(call) for call in calls])
        print(f"| {name} | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    words = parser.parse_args().words
    if "solve" in words or "modes" not in words:
        solve([word for word in words if "=" in word])
    if "modes" in words or "solve" not in words:
        modes()
