"""The spectra that trouble divide and conquer, for the method `block` of eigh, against NumPy."""

import batchsolve
import numpy as np
import pytest
import scipy.linalg
from eigh_reference import assert_eigenpairs
from marks import every_type
from matrices import adjoint, definite, eps, hermitian, is_complex, normal, with_spectrum
from program import assert_same_bits, eigh, needs_library

pytestmark = pytest.mark.gpu


def tridiagonal(diagonal, beside):
    return np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1)


def glued_wilkinson(n, glue, piece=21):
    index = np.arange(n) % piece
    return tridiagonal(abs(index - piece // 2) + 0.0, np.where(index[1:] == 0, glue, 1))


def kramers_pairs(rng, n, dtype):
    a, b = (normal(rng, (n // 2, n // 2), dtype) for _ in range(2))
    a, b = a + adjoint(a), b - b.T
    return scipy.linalg.block_diag(np.block([[a, b], [-b.conj(), a.conj()]]), np.eye(n % 2))


def covariance(rng, n, rank, dtype):
    x = normal(rng, (n, rank), dtype)
    return x @ adjoint(x)


def hard_spectra(n, dtype):
    rng, index, unit = np.random.default_rng(n), np.arange(n), eps(dtype)
    glues = [unit, 30 * unit, np.sqrt(unit), 1e-2]
    spectra = [
        index % 2,
        1 + unit * index,
        1 + np.sqrt(unit) * rng.random(n),
        index // 10 + 30 * unit * rng.random(n),
        1 + np.geomspace(1, unit, n),
        np.geomspace(1, unit, n) * (-1) ** index,
    ]
    kinds = [glued_wilkinson(n, glue) for glue in glues]
    kinds += [with_spectrum(rng, each, dtype) for each in spectra]
    kinds += [covariance(rng, n, rank, dtype) for rank in (n // 8, n // 2)]
    kinds += [
        kramers_pairs(rng, n, dtype),
        tridiagonal(np.full(n, 2.0), -np.ones(n - 1)),
        tridiagonal(np.zeros(n), np.sqrt(index[1:] * (n - index[1:]))),  # Clement's
        tridiagonal(np.ones(n), np.geomspace(1, unit, n - 1) / 4),
        tridiagonal(rng.random(n) + 1, unit ** rng.random(n - 1)),
    ]
    return np.array([(a + adjoint(a)) / 2 for a in kinds], dtype)


@every_type
@pytest.mark.parametrize("n", [47, 126, 200, 420])
def test_hard_spectra_need_no_retry(n, dtype):
    a = hard_spectra(n, dtype)
    output = eigh(a, "--method", "block")
    assert output.summary["retries"] == 0
    assert_eigenpairs(a, output)
    assert output["residual"].max() < 4 * np.sqrt(n) * eps(dtype)


@needs_library
@every_type
def test_no_retry_on_the_gpu_hides_a_failure(dtype):
    """Only the CPU retries a generalized problem, and so every retry of one is counted."""
    a = hard_spectra(84, dtype)
    found = batchsolve.eigh(a, np.eye(84, dtype=dtype), method="block")
    assert (found.retries, found.status.any()) == (0, False)


@pytest.mark.parametrize("n", [65, 300])
def test_covariances_of_few_samples_stay_on_the_gpu(n):
    a = np.array([covariance(np.random.default_rng(0), n, k, "float32") for k in (1, 3)], "float32")
    output = eigh(a, "--method", "block")
    assert output.summary["retries"] == 0
    assert_eigenpairs(a, output)


@needs_library
@every_type
@pytest.mark.parametrize("n", [70, 131, 260])
def test_subsets_values_and_single_items_have_the_bits_of_the_whole(n, dtype):
    a = np.concatenate([hermitian(2, n, dtype), hard_spectra(n, dtype)[[2, 12]]])
    whole = batchsolve.eigh(a, method="block")
    part = batchsolve.eigh(a, method="block", subset=(n // 2, n // 2 + 7))
    assert np.array_equal(part.eigenvectors, whole.eigenvectors[..., n // 2 : n // 2 + 7])
    values = batchsolve.eigh(a, method="block", values_only=True).eigenvalues
    assert np.array_equal(values, whole.eigenvalues)
    assert np.array_equal(batchsolve.eigh(a[2], method="block").eigenvectors, whole.eigenvectors[2])


def test_memory_does_not_change_the_bits():
    a = hermitian(40, 100, "complex64")
    assert_same_bits(eigh(a, "--method", "block"), eigh(a, "--method", "block", "--memory", "8M"))


@needs_library
@every_type
@pytest.mark.parametrize("n", [128, 129, 400])
def test_a_generalized_problem(n, dtype):
    a, b = hermitian(2, n, dtype), definite(2, n, dtype)
    found = batchsolve.eigh(a, b, method="block", subset=(3, n // 2))
    wide = "complex128" if is_complex(dtype) else "float64"
    for own_a, own_b, values, v in zip(a.astype(wide), b.astype(wide), *found, strict=True):
        expected = scipy.linalg.eigvalsh(own_a, own_b)
        bound = n * eps(dtype)
        assert abs(values - expected[3 : n // 2]).max() < bound * abs(expected).max()
        assert abs(own_a @ v - own_b @ v * values).max() < bound * abs(expected).max()
        assert abs(adjoint(v) @ own_b @ v - np.eye(len(values))).max() < bound
