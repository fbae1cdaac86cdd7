"""Times large sparse items on one core beside SciPy, in float64, with set-up and checks.

python bench/large_sparse.py [solve] [factor] [modes] [lstsq] [growth] [million]
"""

import argparse
import functools
import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import batchsolve
import numpy as np
import scipy.sparse
from scipy.sparse.linalg import eigsh, splu

ONE_CORE: dict[str, Any] = {"device": "cpu", "threads": 1}


def grid(*lengths: int, stencil: tuple[float, float, float] = (-1.0, 2.0, -1.0)) -> Any:
    lines = [scipy.sparse.diags_array(stencil, offsets=[-1, 0, 1], shape=(n, n)) for n in lengths]
    return scipy.sparse.csr_array(functools.reduce(scipy.sparse.kronsum, lines))


def convection() -> Any:
    """Central differences at a cell Péclet number of 2,000, so the diagonal is weak."""
    return grid(150, 130, stencil=(-1001.0, 2.0, 999.0))


def seconds(call: Callable[[], Any]) -> float:
    start = time.process_time()
    result = call()
    assert not np.any(getattr(result, "status", 0))
    return time.process_time() - start


def compare(name: str, ours: Callable[[], Any], theirs: Callable[[], Any], rounds: int = 5) -> None:
    own, peer = np.min([(seconds(ours), seconds(theirs)) for _ in range(rounds)], axis=0)
    print(f"| {name} | {own:.3g} s | {peer:.3g} s | {own / peer:.2f} |", flush=True)


def afresh(operation: str, *operands: Any, **options: Any) -> Any:
    return batchsolve.Plan(operation, **ONE_CORE, **options)(*operands)


def by_splu(a: Any, b: Any) -> Any:
    return splu(a).solve(b)


def solve() -> None:
    for name, a in [
        ("Convection", convection()),
        ("Cube", grid(24, 24, 24)),
        ("Plane", grid(316, 316)),
    ]:
        b = np.random.default_rng(0).standard_normal(a.shape[0])
        ours = functools.partial(afresh, "solve", a, b)
        compare(f"{name}, {len(b):,} rows", ours, functools.partial(by_splu, a.tocsc(), b))


def factor() -> None:
    for a in grid(34, 34), convection(), grid(316, 316):
        b = np.random.default_rng(0).standard_normal(a.shape[0])
        kept, peer = batchsolve.factor(a, threads=1), splu(a.tocsc())
        for adjoint in False, True:
            compare(
                f"A further {'adjoint ' * adjoint}solve, {len(b):,} rows",
                functools.partial(kept.solve, b, adjoint=adjoint),
                functools.partial(peer.solve, b, "H" if adjoint else "N"),
                rounds=30,
            )


def modes() -> None:
    a = grid(224, 224)
    items = [
        a + scipy.sparse.diags_array(np.linspace(0, p, a.shape[0]))
        for p in np.linspace(0, 1e-3, 64)
    ]
    compare(
        f"10 lowest modes, {a.shape[0]:,} rows, {len(items)} items",
        lambda: afresh("eigh", items, subset=(0, 10)),
        lambda: [eigsh(each.tocsc(), 10, sigma=0) for each in items],
        rounds=1,
    )


def measure_alone(operation: str, size: int) -> str:
    """It runs in a process of its own, whose peak memory includes Python and the operands."""
    if operation == "solve":
        a = grid(size, size)
    else:
        rows = np.repeat(np.arange(2 * size), 5)
        columns = np.clip(rows // 2 + np.tile(np.arange(-2, 3), 2 * size), 0, size - 1)
        a = scipy.sparse.csr_array(
            (np.random.default_rng(0).standard_normal(len(rows)), (rows, columns))
        )
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    taken = seconds(lambda: afresh(operation, a, np.ones(a.shape[0])))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    memory = f"{peak >> 10} MiB, of which {before >> 10} before the call"
    return f"| `{operation}`, {a.shape[0]:,} x {a.shape[1]:,} | {taken:.3g} s | {memory} |"


def report_alone(operation: str, *sizes: int) -> None:
    for size in sizes:
        with ProcessPoolExecutor(1) as pool:
            print(pool.submit(measure_alone, operation, size).result(), flush=True)


PARTS: dict[str, Callable[[], None]] = {
    "lstsq": functools.partial(report_alone, "lstsq", 30_000, 300_000),
    "growth": functools.partial(report_alone, "solve", 100, 178, 316),
    "million": functools.partial(report_alone, "solve", 1000),
    "solve": solve,
    "factor": factor,
    "modes": modes,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    for part in parser.parse_args().parts or PARTS:
        PARTS[part]()
