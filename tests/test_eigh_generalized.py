"""eigh with a B, against SciPy."""

import json

import numpy as np
import pytest
import scipy.io
import scipy.linalg
from dense_cases import (
    BLOCK,
    CPU,
    FUSED,
    SIZES,
    SYEVD,
    SYEVJ,
    assert_close,
    cases,
    dense,
    eigh_method,
    extremes,
    wide,
)
from eigh_reference import pivots
from marks import every_type
from matrices import adjoint, definite, eps, hermitian
from program import (
    NONFINITE,
    NOT_HERMITIAN,
    NOT_POSITIVE_DEFINITE,
    assert_same_bits,
    solve_file,
    write,
)
from systems import Batch


@every_type
@cases(
    "n",
    (CPU, SIZES),
    (FUSED, [1, 3, 6, 7, 12, 13, 23, 32]),
    (BLOCK, [33, 64]),
    (SYEVJ, [33]),
    (SYEVD, [2, 70, 129, 257]),
)
def test_generalized_eigh(method, n, dtype):
    a, b, factors = hermitian(9, n, dtype), definite(9, n, dtype), extremes(9, dtype)
    a[2], b[8, -1, -1] = 0, -1
    output = dense("eigh", a * factors, *method, "--b", "/b", b=b * factors, code=3)
    assert list(output["status"]) == 8 * [0] + [NOT_POSITIVE_DEFINITE]
    assert output.summary["retries"] == 0
    a, b, bound = wide(a[:8]), wide(b[:8]), 20 * (n + 2) * eps(dtype)
    values, vectors = (
        output["eigenvalues"][:8],
        (output["eigenvectors"] * np.sqrt(wide(factors)))[:8],
    )
    assert_close(
        values, np.array([scipy.linalg.eigvalsh(*pair) for pair in zip(a, b, strict=True)]), bound
    )
    assert_close(b @ vectors * values[:, None], a @ vectors, bound)
    assert np.abs(adjoint(vectors) @ b @ vectors - np.eye(n)).max() < bound
    picked = np.take_along_axis(vectors, pivots(vectors, "largest", dtype)[0], axis=-2)
    assert np.all((picked.imag == 0) & (picked.real > 0))


@eigh_method
def test_generalized_eigh_with_a_shared_b_and_options(method):
    a, b = hermitian((2, 3), 6, "complex128"), definite(1, 6, "complex128")[0]
    expected = np.array([scipy.linalg.eigvalsh(each, b) for each in a.reshape(-1, 6, 6)]).reshape(
        2, 3, 6
    )
    for flags in [[], ["--values-only"]]:
        output = dense(
            "eigh",
            np.triu(a),
            *method,
            "--b",
            "b",
            "--uplo",
            "upper",
            "--subset",
            "1:4",
            *flags,
            b=np.triu(b),
        )
        assert np.allclose(output["eigenvalues"], expected[..., 1:4])
        assert json.loads(output.attributes["options"])["b"] == "/b"
    assert np.allclose(
        dense("eigh", a, b=b)["eigenvalues"], np.linalg.eigvalsh(a)
    )  # only --b brings B in


@eigh_method
def test_generalized_eigh_with_bad_items_a_graded_b_and_a_shared_a(method):
    a, b = hermitian(40, 5, "complex64"), definite(40, 5, "complex64")
    grading = 2.0 ** np.array([50, 0, -20, 7, -50])[:, None]
    spoiled_a, spoiled_b = a.copy(), b.copy()
    spoiled_a[0] *= grading * grading.T
    spoiled_b[0] *= grading * grading.T
    spoiled_a[1, 0, 0], spoiled_b[2, 4, 1], spoiled_b[3, 0, 1], spoiled_b[4] = np.nan, np.inf, 9, 0
    output = dense("eigh", spoiled_a, *method, "--b", "b", b=spoiled_b, code=3)
    clean = dense("eigh", a, *method, "--b", "b", b=b)
    assert list(output["status"][:6]) == [
        0,
        NONFINITE,
        NONFINITE,
        NOT_HERMITIAN,
        NOT_POSITIVE_DEFINITE,
        0,
    ]
    assert np.isnan(output["eigenvectors"][1:5]).all()
    assert np.allclose(output["eigenvalues"][0], clean["eigenvalues"][0], atol=1e-5)
    assert_same_bits(output, clean, slice(5, None))
    shared = dense("eigh", a[0], *method, "--b", "b", b=b)["eigenvalues"]
    assert np.allclose(shared, [scipy.linalg.eigvalsh(a[0], each) for each in b], atol=1e-5)


@pytest.mark.parametrize("order", ["row", "column"])
def test_a_sparse_b_is_expanded(folder, order):
    a, b = hermitian(3, 4, "complex128"), definite(3, 4, "complex128")
    write("in.h5", A=a if order == "row" else np.swapaxes(a, 1, 2))
    Batch.of(b).save("b.h5")
    output = solve_file(
        "eigh", "in.h5", "--b", "b.h5:/A", "--order", order, "--sparse-format", "csr"
    )
    assert np.allclose(output["eigenvalues"], list(map(scipy.linalg.eigvalsh, a, b)))


@eigh_method
def test_a_b_that_is_singular_but_for_rounding_is_not_positive_definite(method):
    b = np.array([1.0, 2, 3, 7])[:, None, None] * np.ones((2, 2))
    output = dense("eigh", np.array([[2.0, 1], [1, 3]]), *method, "--b", "b", b=b, code=3)
    assert np.all(output["status"] == NOT_POSITIVE_DEFINITE)
