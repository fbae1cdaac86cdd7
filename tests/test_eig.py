"""The eigenpairs of general matrices, against NumPy and known values."""

import batchsolve
import h5py
import numpy as np
import pytest
import scipy.optimize
from hypothesis import given, strategies
from marks import every_device, every_type
from matrices import eps, hermitian, is_complex, normal
from program import NONFINITE, needs_library, run, write
from public import public_batch
from staged import assert_near, by_program, every_way

pytestmark = needs_library


def assert_pairs(a, values, vectors, dtype, factor=40):
    a = np.asarray(a, complex)
    scale = abs(a).max() or 1
    misfit = np.linalg.norm(a / scale @ vectors - vectors * (values / scale), axis=0)
    assert misfit.max() <= factor * eps(dtype) * np.linalg.norm(a / scale)
    assert np.allclose(np.linalg.norm(vectors, axis=0), 1, 0, factor * eps(dtype))


def distances(found, expected):
    """Between the two sets, relative to each expected value."""
    apart = abs(np.subtract.outer(expected, found))
    return apart[scipy.optimize.linear_sum_assignment(apart)] / np.abs(expected)


@every_way
@every_type
def test_random_matrices(call, dtype):
    for n in (1, 2, 7, 40):
        a = normal(np.random.default_rng(n), (5, n, n), dtype).astype(dtype)
        found = call("eig", a)
        values, vectors = found["eigenvalues"], found["eigenvectors"]
        assert values.dtype == vectors.dtype == np.result_type(dtype, np.complex64)
        assert (np.diff(values.real) <= 0).all()
        for k in range(5):
            assert_pairs(a[k], values[k], vectors[k], dtype)
            expected = np.linalg.eigvals(a[k].astype(complex))
            assert distances(values[k], expected).max() < 1e4 * eps(dtype)
        assert np.allclose(found["rcond"], 1 / np.linalg.cond(vectors, 1).real, 1e-3)
        assert_near(call("eig", a, values_only=True)["eigenvalues"], values, dtype)


@every_device
@pytest.mark.parametrize("sort", ["real", "magnitude"])
@given(seed=strategies.integers(0, 2**32), n=strategies.integers(1, 9))
def test_a_real_matrix_has_exact_conjugates_side_by_side(device, sort, seed, n):
    rng = np.random.default_rng(seed)
    a = np.kron(np.eye(rng.integers(1, 3)), rng.integers(-2, 3, (n, n)) * 1.0)
    values, vectors = batchsolve.eig(a, sort=sort, device=device)
    assert_pairs(a, values, vectors, "float64")
    assert (np.diff(abs(values) if sort == "magnitude" else values.real) <= 1e-15).all()
    first = np.flatnonzero(values.imag > 0)
    assert 2 * len(first) == np.count_nonzero(values.imag)
    assert np.array_equal(values[first + 1], values[first].conj())
    assert np.array_equal(vectors[:, first + 1], vectors[:, first].conj())
    assert not vectors[:, values.imag == 0].imag.any()


E = 1e-3
STALLING = [[0, 1, 0, E], [1, 0, 0, 0], [0, E, 0, 1], [0, 0, 1, 0]]
OVERBALANCED = [[1, 1, 0, 0], [0, 2, 1, 0], [0, 0, 3, 1], [1e-32, 0, 0, 4]]


@every_device
@every_type
@pytest.mark.parametrize(
    ("a", "expected"),
    [
        (STALLING, np.outer([1, -1], [1.000499875062461, 0.999499874937461]).ravel()),
        (np.roll(np.eye(7), 1, 0), np.exp(2j * np.pi * np.arange(7) / 7)),
        (OVERBALANCED, [4, 3, 2, 1]),
        (np.transpose(OVERBALANCED), [4, 3, 2, 1]),
    ],
)
def test_matrices_that_defeat_plain_methods(device, dtype, a, expected):
    values, vectors = batchsolve.eig(np.array(a, dtype), device=device)
    assert distances(values, expected).max() < 20 * eps(dtype)
    assert_pairs(a, values, vectors, dtype, 16)


@every_device
@every_type
def test_a_defective_matrix_is_ok_and_its_rcond_shows_it(device, dtype):
    found = batchsolve.eig(np.array([[[3, 1], [-1, 1]], [[0, 1], [0, 0]]], dtype), device=device)
    assert np.allclose(found.eigenvalues, [[2, 2], [0, 0]], 0, 1e-7)
    assert (found.rcond < 1e-7).all()


@every_device
@every_type
def test_units_do_not_change_the_values(device, dtype):
    rng = np.random.default_rng(3)
    for _ in range(20):
        a, units = normal(rng, (8, 8), dtype).astype(dtype), 2.0 ** rng.integers(-40, 40, 8)
        scaled = (a * (units[:, None] / units)).astype(dtype)
        values, vectors = batchsolve.eig(scaled, device=device)
        assert distances(values, np.linalg.eigvals(a.astype(complex))).max() < 1e4 * eps(dtype)
        assert_pairs(scaled, values, vectors, dtype, 240)


@every_device
@every_type
def test_hermitian_matrices_get_real_values_and_a_unitary_basis(device, dtype):
    a = np.kron(np.eye(2, dtype=dtype), hermitian(1, 3, dtype)[0])
    values, vectors = batchsolve.eig(a, device=device)
    assert not values.imag.any()
    assert is_complex(dtype) or not vectors.imag.any()
    assert_near(vectors.conj().T @ vectors, np.eye(6), dtype, 30)
    penalty = np.array([[1e20, -1, 0], [-1, 2, -1], [0, -1, 2]], dtype)
    assert np.allclose(batchsolve.eig(penalty, device=device).eigenvalues, [1e20, 3, 1])


@every_device
@pytest.mark.parametrize("name", ["drm19", "gri30", "isooctane"])
def test_the_jacobians_of_chemistry(device, name):
    a = np.array([each.toarray() for each in public_batch(f"pele/{name}")[0][:4]])
    found = by_program("eig", a, None, {"device": device})
    for k, each in enumerate(a):
        assert_pairs(each, found["eigenvalues"][k], found["eigenvectors"][k], "float64", 100)
        assert np.median(distances(found["eigenvalues"][k], np.linalg.eigvals(each))) < 1e-12
    assert not by_program("eig", a, None, {"values_only": True, "device": device})["status"].any()


@every_way
def test_the_stages_and_failed_items(call):
    a = normal(np.random.default_rng(0), (3, 4, 5, 5), "float64")
    whole = call("eig", a)
    kept = call("eig", a, subset=(0, 1), rows=[4, 1], mean_over=1)
    assert_near(kept["eigenvalues_mean"], whole["eigenvalues"][..., :1].mean(1))
    assert_near(kept["eigenvectors_mean"], whole["eigenvectors"][..., [4, 1], :1].mean(1))
    a[0, 0, 2, 1], a[0, 1], a[0, 2] = np.nan, 1e308, a[0, 2] * 1e-300
    found = call("eig", a[0])
    assert found["status"].tolist() == [NONFINITE, NONFINITE, 0, 0]
    assert np.isnan(found["eigenvalues"][:2]).all()
    assert_near(found["eigenvalues"][2] * 1e300, whole["eigenvalues"][0, 2])


@pytest.mark.parametrize("flags", [[], ["--values-only"]])
def test_verify_finds_a_wrong_or_repeated_pair(folder, flags):
    write("in.h5", A=normal(np.random.default_rng(0), (3, 4, 4), "complex128"))
    assert run("eig", "in.h5", "out.h5", *flags).returncode == 0
    with h5py.File("out.h5", "r+") as file:
        file["eigenvalues"][0, 1] += 1e-9j
        for name in {"eigenvalues", "eigenvectors"} & set(file):
            file[name][2, ..., 1] = file[name][2, ..., 0]
    assert "wrong     2" in run("verify", "in.h5", "out.h5").stdout


@every_device
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_the_small_value_of_two_keeps_its_digits_in_either_place(device, dtype):
    a = np.array([[3e-14, 1e-14], [1, 2]], dtype)
    values = batchsolve.eig(np.array([a, a[::-1, ::-1]]), device=device).eigenvalues
    assert np.allclose(values[:, 1], 2.5e-14, 1e-13, 0)
