"""Sparse `lstsq` of matrices that are too large to expand, against NumPy and closed forms."""

import batchsolve
import numpy as np
import pytest
import scipy.fft
import scipy.sparse
from hypothesis import given, strategies
from marks import every_type
from matrices import eps, is_double, normal
from program import INACCURATE, needs_library, peak_memory
from sparse_models import diagonal, grid_values, line
from systems import Batch

pytestmark = needs_library


def band(m, n, dtype="float64", seed=0):
    rows = np.repeat(np.arange(m), 5)
    columns = np.clip(rows * n // m + np.tile(np.arange(-2, 3), m), 0, n - 1)
    values = normal(np.random.default_rng(seed), rows.shape, dtype).astype(dtype)
    return scipy.sparse.csr_array((values, (rows, columns)))


def deficient(dtype="float64"):
    """It has rank 140, with repeated columns and empty ones."""
    a = band(30000, 140, dtype)
    return scipy.sparse.hstack([a, 2 * a[:, :40], 0 * a[:, :3]], format="csr")


def assert_like_numpy(a, rank, tolerance):
    b = normal(np.random.default_rng(1), (a.shape[0], 2), a.dtype).astype(a.dtype)
    found = batchsolve.lstsq(a, b, device="cpu")
    expected = np.linalg.lstsq(a.toarray().astype(np.result_type(a.dtype, float)), b)[0]
    assert (found.method, found.status, found.rank) == ("qr", 0, rank)
    assert np.linalg.norm(found.x - expected) <= tolerance * np.linalg.norm(expected)


@every_type
@pytest.mark.parametrize("is_wide", [False, True])
def test_the_x_of_least_norm(dtype, is_wide):
    for a in deficient(dtype), band(30000, 140, dtype):
        assert_like_numpy(a.T.tocsr() if is_wide else a, 140, 200 * eps(dtype))


def test_units_change_no_rank():
    rng = np.random.default_rng(2)
    assert_like_numpy(diagonal(10 ** rng.uniform(-5, 5, 30000)) @ deficient(), 140, 1e-10)
    assert_like_numpy(deficient() @ diagonal(10 ** rng.uniform(-3, 3, 183)), 140, 1e-9)
    single = deficient("float32") @ diagonal(2.0 ** rng.integers(-12, 12, 183)).astype("float32")
    assert_like_numpy(single, 140, 1e-5)


def test_rows_too_heavy_for_the_triangle_fail():
    weights = np.where(np.arange(30000) == 5, 1e20, 1)
    with pytest.warns(batchsolve.FailedItemsWarning):
        found = batchsolve.lstsq(diagonal(weights) @ band(30000, 140), weights, device="cpu")
    assert found.status == INACCURATE


@pytest.mark.parametrize(
    ("n", "dtype"), [(2049, "float64"), (2049, "float32"), (100_000, "float64")]
)
def test_the_laplacian_of_a_chain(n, dtype):
    """In single precision, its least values lie on both sides of the cut-off."""
    b, values = np.random.default_rng(3).standard_normal(n).astype(dtype), grid_values(n, free=True)
    is_kept = values > (n if is_double(dtype) else 8) * eps(dtype) * values[-1]
    expected = scipy.fft.idct(
        is_kept * scipy.fft.dct(b.astype(float)) / np.where(is_kept, values, 1)
    )
    found = batchsolve.lstsq(line(n, free=True).astype(dtype), b, device="cpu")
    assert found.rank == is_kept.sum() == n - 2 + is_double(dtype)
    assert np.linalg.norm(found.x - expected) <= 1e-6 * np.linalg.norm(expected)


def test_one_long_row():
    found = batchsolve.lstsq(scipy.sparse.csr_array(np.ones((1, 16385))), [2.0], device="cpu")
    assert found.rank == 1
    assert np.allclose(found.x, 2 / 16385, 1e-14, 0)


@given(strategies.integers(0, 2**32), strategies.sampled_from(["float64", "complex128"]))
def test_random_blocks(seed, dtype):
    """Copies of a small matrix along the diagonal, whose pseudoinverse is that of the copies."""
    rng = np.random.default_rng(seed)
    m, n = rng.integers(3, 9, 2)
    block = (
        rng.integers(-2, 3, (m, n))
        * (rng.random((m, n)) < 0.5)
        * (1j if "complex" in dtype else 1.0)
    )
    block[0, 0], block[-1] = 1, block[1]
    b = normal(rng, (700, m), dtype)
    a = scipy.sparse.kron(scipy.sparse.eye_array(700), scipy.sparse.csr_array(block), format="csr")
    found = batchsolve.lstsq(a, b.ravel(), method="qr", device="cpu")
    assert found.rank == 700 * np.linalg.matrix_rank(block)
    assert np.allclose(found.x.reshape(700, n), b @ np.linalg.pinv(block, 1e-10).T, 0, 1e-10)


def test_a_band_takes_little_memory(folder):
    a = band(60000, 30000)
    Batch(a.indptr, a.indices, a.data, {"shape": a.shape}).save("in.h5", a @ np.ones(30000))
    assert peak_memory("lstsq", "in.h5", "out.h5", "--device", "cpu") < 400e6
    with batchsolve.open_results("out.h5") as results:
        assert np.allclose(results["x"], 1, 1e-10)
