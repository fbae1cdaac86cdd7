"""The decompositions of small matrices behind eig, qr and the matrix functions, beside SciPy."""

import numpy as np
import pytest
import scipy.linalg
from marks import every_device
from matrices import adjoint, definite, normal
from program import needs_library, read, run, write
from staged import assert_near, by_python

pytestmark = needs_library
in_double = pytest.mark.parametrize("dtype", ["float64", "complex128"])


def assert_eigenpairs(device, a, dtype):
    found = by_python("eig", a.astype(dtype), None, {"device": device})
    assert found["status"] == 0
    values, vectors = found["eigenvalues"], found["eigenvectors"]
    assert_near(a @ vectors, vectors * values, dtype, 100 * len(a))
    distances = abs(values[:, None] - np.linalg.eigvals(a))
    assert max(distances.min(0).max(), distances.min(1).max()) <= 1e-10 * abs(values).max()


@every_device
@in_double
@pytest.mark.parametrize("n", [2, 5, 33, 180, 181])
def test_schur_forms_on_both_sides_of_the_limit(device, dtype, n):
    a = normal(np.random.default_rng(n), (n, n), dtype)
    assert_eigenpairs(device, a, dtype)
    a = a / n**0.5 + 4 * np.eye(n)
    assert_near(
        by_python("sqrtm", a, None, {"device": device})["root"], scipy.linalg.sqrtm(a), dtype, 1000
    )


@every_device
@in_double
@pytest.mark.parametrize("n", [2, 3, 80, 81, 128, 129])
def test_hermitian_matrices_on_both_sides_of_the_limits(device, dtype, n):
    a = definite(1, n, dtype)[0]
    values, vectors = np.linalg.eigh(a)
    found = by_python("powm", a, None, {"power": 0.3, "device": device})["power"]
    assert_near(found, vectors * values**0.3 @ adjoint(vectors), dtype, 1000)


@every_device
@in_double
@pytest.mark.parametrize("shape", [(128, 128), (129, 128), (5461, 3), (5462, 3), (3, 5461)])
def test_qr_on_both_sides_of_the_limit(device, dtype, shape):
    a = normal(np.random.default_rng(0), shape, dtype)
    q, r = np.linalg.qr(a)
    signs = np.sign(r.diagonal().real)
    found = by_python("qr", a, None, {"device": device})
    assert_near(found["Q"], q * signs, dtype, 1e4)
    assert_near(found["R"], r * signs[:, None], dtype, 1e4)


@every_device
@in_double
def test_permutations_on_which_plain_shifts_stall(device, dtype):
    for n in range(2, 14):
        assert_eigenpairs(device, np.roll(np.eye(n), 1, 0), dtype)
        assert_eigenpairs(device, np.eye(n)[np.random.default_rng(n).permutation(n)], dtype)


@in_double
@pytest.mark.parametrize("operation", ["eig", "qr", "sqrtm"])
def test_the_instruction_set_does_not_change_the_bits(folder, dtype, operation):
    for n in (3, 14):
        general = normal(np.random.default_rng(n), (4, n, n), dtype) + 3 * n**0.5 * np.eye(n)
        write(f"{n}.h5", A=np.concatenate([general, definite(4, n, dtype)]))
        found = []
        for limit in ("portable", "avx2"):
            output = f"{n}_{limit}.h5"
            done = run(operation, f"{n}.h5", output, env={"BATCHSOLVE_SIMD": limit})
            assert done.returncode == 0, done.stderr
            found.append(read(output)[0])
        np.testing.assert_equal(*found)


@every_device
@in_double
@pytest.mark.parametrize("corner", [1e-20, 1e-40, 1e-180])
def test_a_nearly_triangular_pair(device, dtype, corner):
    values = by_python("eig", np.array([[1, 1], [corner, 1]], dtype), None, {"device": device})[
        "eigenvalues"
    ]
    assert np.allclose(values, [1 + corner**0.5, 1 - corner**0.5], 1e-15, 0)


@every_device
@in_double
def test_a_huge_entry_leaves_a_tiny_one_its_digits(device, dtype):
    a = np.array([[0, 1e154], [1e-290, 0]], dtype)
    assert np.allclose(
        by_python("eig", a, None, {"device": device})["eigenvalues"], [1e-68, -1e-68], 1e-14, 0
    )


@every_device
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("n", [2, 3, 4, 5])
def test_a_result_that_overflows_only_when_it_is_stored(device, dtype, n):
    last, huge = np.diag(np.arange(n) == n - 1), np.full((n, n), 3e38)
    for operation, a, options in [
        ("expm", 100 * last, {}),
        ("powm", np.eye(n) + 1e30 * last, {"power": 2}),
        ("qr", huge[:, :1], {}),
        ("eig", huge, {}),
        ("eig", huge - 1e38 * np.eye(n, k=1), {"values_only": True}),
        ("eigh", huge, {}),
        ("svd", huge, {}),
        ("inv", np.eye(n) * 1e-39, {}),
        ("pinv", np.eye(n) * 1e-39, {}),
    ]:
        assert (
            by_python(operation, a.astype(dtype), None, options | {"device": device})["status"] != 0
        ), operation
