"""Unstable recurrences, whose inverses grow beyond the range of the type."""

import warnings
from fractions import Fraction

import batchsolve
import numpy as np
import pytest
import scipy.sparse
from marks import every_device, every_type
from matrices import eps
from program import ILL_CONDITIONED, NOT_POSITIVE_DEFINITE, SINGULAR, needs_library
from test_scaled import call, methods, solved

pytestmark = needs_library
FAILED = (ILL_CONDITIONED, SINGULAR, NOT_POSITIVE_DEFINITE)


def recurrence(dtype):
    """Its inverse grows by a factor of 3 from row to row. The first unknown is harmless."""
    n = 700 if eps(dtype) < 1e-10 else 100
    steps = scipy.sparse.diags_array([1.0, -3.25, 1], offsets=[0, 1, 2], shape=(n, n))
    return scipy.sparse.block_diag([np.ones((1, 1)), steps], "csr").astype(dtype)


@every_type
@methods("klu superlu dense", "lu frontal dense")
def test_sparse_systems(dtype, way):
    for a in recurrence(dtype), recurrence(dtype).T.tocsr():
        found = call("solve", a, np.eye(a.shape[0], dtype=dtype)[0], **way)
        assert found.status in FAILED


@every_type
@methods("lapack", "block cusolver")
def test_dense_matrices(dtype, way):
    if way["method"] == "block" and eps(dtype) < 1e-10:
        pytest.skip("too large for the method")
    a = recurrence(dtype).toarray()
    b, definite = np.eye(len(a), dtype=dtype)[0], a.T @ a
    assert call("solve", a, b, **way).status in FAILED
    assert call("solve", a, b, assume="upper", **way).status in FAILED
    assert call("solve", definite, b, assume="spd", **way).status in FAILED
    assert call("slogdet", a, **way).status in FAILED
    assert call("cholesky", definite, **way).status in FAILED
    assert call("eigh", a + a.T, definite, device=way["device"]).status != 0


@every_device
@pytest.mark.parametrize("triangle", ["lower", "upper"])
def test_the_determinant_of_a_triangle_passes_a_limit_of_zero(device, triangle):
    for n, step in (30, 1e20), (1100, 2):
        a = scipy.sparse.diags_array([-1.0, step], offsets=[0, 1], shape=(n, n)).tocsr()
        a = a if triangle == "upper" else a.T.tocsr()
        for given in a, a.toarray():
            found = solved("slogdet", given, assume=triangle, rcond=0, device=device)
            assert (found.sign, found.logabsdet) == (1, pytest.approx(0, abs=1e-9))


@every_device
@pytest.mark.parametrize(("n", "growth"), [(300, 15), (250, 24)])
def test_a_pivot_that_underflows_gives_no_determinant_of_zero(device, n, growth):
    a = scipy.sparse.diags_array([1.0, -growth, growth / 4], offsets=[0, -1, -2], shape=(n, n))
    for given in a.toarray(), a.tocsr():
        found = call("slogdet", given, device=device)
        assert found.status == ILL_CONDITIONED or found.logabsdet == pytest.approx(0, abs=1e-6)


@every_device
@pytest.mark.parametrize(("n", "growth"), [(30, 1e12), (60, 1e6), (120, 1e3), (120, 100)])
@pytest.mark.parametrize("is_lower", [False, True])
def test_no_scaling_excuses_an_x_without_digits(device, n, growth, is_lower):
    """Rows and columns can be scaled to a good condition, in which the largest unknowns vanish."""
    a = np.eye(n) - growth * np.eye(n, k=1) + growth / 4 * np.eye(n, k=2)
    order, statuses = slice(None, None, -1 if is_lower else 1), []
    for loaded in 3, n // 3, n // 2:
        b = a @ (np.random.default_rng(0).normal(size=n) * (np.arange(n) < loaded))
        x = [Fraction(0)] * (n + 2)
        for i in reversed(range(n)):
            x[i] = Fraction(b[i]) + Fraction(growth) * (x[i + 1] - x[i + 2] / 4)
        x = np.array(x[:n], float)[order]
        with warnings.catch_warnings(action="ignore"):
            kept = batchsolve.factor(a[order, order]).solve(b[order])
        for found in call("solve", a[order, order], b[order], device=device), kept:
            statuses.append(found.status)
            assert found.status == ILL_CONDITIONED or abs(found.x - x).max() < 0.01 * abs(x).max()
    assert statuses[0] == 0
