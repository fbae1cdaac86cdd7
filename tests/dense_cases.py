"""The methods, matrices and helpers that the tests of dense operations share."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from matrices import definite, is_double, normal
from program import (
    solve_file,
    write,
)
from systems import method_cases

CPU, FUSED, BLOCK, CUSOLVER, SYEVJ, SYEVD = method_cases(
    "cpu lapack", "gpu fused", "gpu block", "gpu cusolver", "gpu syevj", "gpu syevd"
)
SIMD, JACOBI = method_cases("cpu simd", "gpu jacobi")
every_method = pytest.mark.parametrize("method", [CPU, FUSED, BLOCK, CUSOLVER])
eigh_method = pytest.mark.parametrize("method", [CPU, FUSED, BLOCK, SYEVJ, SYEVD])
OPERATIONS = ["solve", "inv", "cholesky", "svd", "lstsq"]
SIZES = [1, 2, 7, 32, 33, 70]
SHAPES = [(1, 1), (1, 4), (5, 1), (6, 6), (9, 4), (4, 9), (32, 17), (70, 33)]
STAGED_SHAPES = [
    (BLOCK, [(1, 1), (5, 1), (4, 9), (70, 33), (100, 130)]),
    (CUSOLVER, [(9, 4), (33, 40)]),
]


def cases(name, *groups):
    """Each group is a method and its values."""
    pairs = [(method, each) for method, values in groups for each in values]
    return pytest.mark.parametrize(
        ("method", name),
        [pytest.param(*m.values, each, marks=m.marks, id=f"{m.id}-{each}") for m, each in pairs],
    )


def dense(operation, a, *flags, b=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        source = write(Path(folder) / "in.h5", A=a, **({} if b is None else {"b": b}))
        return solve_file(operation, source, *flags, **options)


def wide(a):
    return a.astype(np.result_type(a.dtype, np.float64))


def general(count, shape, dtype, seed=0):
    return normal(np.random.default_rng(seed), (count, *shape), dtype).astype(dtype)


def extremes(count, dtype):
    """A factor for each item: the first two are near the limits of the type."""
    factors = np.ones((count, 1, 1), np.finfo(dtype).dtype)
    factors[:2, 0, 0] = 2.0 ** (np.array([1, -1]) * (996 if is_double(dtype) else 100))
    return factors


def assert_close(found, expected, bound):
    """Item by item, in Frobenius norms."""
    assert found.shape == expected.shape
    errors, norms = (
        np.linalg.norm(x.reshape(len(x), -1), axis=1) for x in [found - expected, expected]
    )
    assert np.all(errors <= bound * norms)


def matrices_for(assume, count, n, dtype):
    if assume == "spd":
        return definite(count, n, dtype)
    a = general(count, (n, n), dtype)
    if assume == "general":
        return a
    return ({"lower": np.tril, "upper": np.triu}[assume](a) / n + 2 * np.eye(n)).astype(dtype)
