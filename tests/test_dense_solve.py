"""Dense solve, inv and cholesky, against NumPy and SciPy."""

import numpy as np
import pytest
from dense_cases import (
    BLOCK,
    CPU,
    CUSOLVER,
    FUSED,
    SIMD,
    SIZES,
    assert_close,
    cases,
    dense,
    every_method,
    extremes,
    general,
    matrices_for,
    wide,
)
from marks import every_type
from matrices import definite, eps
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    NOT_HERMITIAN,
    NOT_POSITIVE_DEFINITE,
    SINGULAR,
    assert_same_bits,
)
from public import public_batch
from systems import Batch, run_on, sides


def norms(a):
    return np.linalg.norm(wide(a), axis=(1, 2))


@every_type
@pytest.mark.parametrize("assume", ["general", "spd", "lower", "upper"])
@cases(
    "n", (CPU, SIZES), (FUSED, [1, 4, 7, 13, 32]), (BLOCK, [1, 8, 33, 128]), (CUSOLVER, [5, 129])
)
def test_solve_and_inv(method, assume, n, dtype):
    a, b, factors = (
        matrices_for(assume, 37, n, dtype),
        sides((37, n, 3), dtype),
        extremes(37, dtype),
    )
    unread = (a == 0) & (assume != "general")
    stored = np.where(unread, np.nan, a * factors).astype(dtype)
    condition = np.linalg.cond(wide(a), 1).real
    bound = 4 * (n + 1) * eps(dtype) * condition
    solved = dense("solve", stored, *method, "--assume", assume, b=b * factors)
    inverted = dense("inv", stored, *method, "--assume", assume)
    assert_close(solved["x"], np.linalg.solve(wide(a), wide(b)), bound)
    assert_close(inverted["inverse"] * factors, np.linalg.inv(wide(a)), bound)
    # In single precision that bound can exceed 1. This one does not depend on the condition.
    x, inverse, unit = solved["x"], inverted["inverse"] * factors, 4 * (n + 1) * eps(dtype)
    assert np.all(norms(wide(a) @ x - b) <= unit * norms(a) * norms(x))
    misfit = np.minimum(norms(wide(a) @ inverse - np.eye(n)), norms(inverse @ wide(a) - np.eye(n)))
    assert np.all(misfit <= unit * norms(a) * norms(inverse))
    for output in [solved, inverted]:
        assert output.summary["retries"] == 0
        assert np.all(output["residual"] <= (n + 3) * eps(dtype))
        assert np.all((output["rcond"] * condition > 0.2) & (output["rcond"] <= 1 + 4 * eps(dtype)))
        assert np.median(output["rcond"] * condition) < 5


@every_type
@every_method
def test_bad_items_of_solve(method, dtype):
    clean, b = general(40, (6, 6), dtype), sides((40, 6), dtype)
    a, spoiled = clean.copy(), b.copy()
    a[0, 5, 5], spoiled[1, 0], a[2, :, 3] = np.nan, np.inf, 0
    a[20:] = general(20, (6, 5), dtype) @ general(20, (5, 6), dtype, seed=1)
    output = dense("solve", a, *method, b=spoiled, code=3)
    assert list(output["status"][:3]) == [NONFINITE, NONFINITE, SINGULAR]
    assert np.isnan(output["x"][:3]).all()
    assert set(output["status"][20:]) <= {SINGULAR, ILL_CONDITIONED}
    assert np.isnan(output["x"][20:]).all()
    assert_same_bits(output, dense("solve", clean, *method, b=b), slice(3, 20))


@every_method
def test_pivot_growth_is_caught_and_retried(method):
    a = np.eye(32) - np.tril(np.ones((32, 32)), -1)
    a[:, -1] = 1
    b = sides((32,), "float32")
    output = dense("solve", a.astype("float32"), *method, b=b)
    assert output.summary["retries"] == 1
    assert np.allclose(output["x"], np.linalg.solve(a, b), atol=1e-4)


@every_method
def test_one_triangle_stands_for_a_hermitian_matrix(method):
    a, b = definite(3, 5, "complex128"), sides((3, 5, 1), "complex128")
    for flags in [["--uplo", "upper"], ["--uplo", "upper", "--assume", "spd"]]:
        assert np.allclose(
            dense("solve", np.triu(a), *method, *flags, b=b)["x"], np.linalg.solve(a, b)
        )
    expanded = run_on("solve", Batch.of(np.triu(a)), b, *method, "--assume", "upper")
    assert np.allclose(expanded["x"], np.linalg.solve(np.triu(a), b))
    assert expanded.summary["warnings"] == []


@every_method
def test_badly_scaled_chemistry_raises_no_alarm(method):
    matrices, b = public_batch("pele/drm19")
    a, b = np.array([matrix.toarray() for matrix in matrices]), b[..., None]
    assert_close(dense("solve", a, *method, b=b)["x"], np.linalg.solve(a, b), 1e-9)


@every_type
@cases(
    "n",
    (CPU, SIZES),
    (SIMD, [1, 2, 7, 16]),
    (FUSED, [1, 4, 5, 8, 9, 16, 17, 32]),
    (BLOCK, [1, 33, 48, 49, 64, 65, 128]),
    (CUSOLVER, [5, 129, 257]),
)
def test_cholesky(method, n, dtype):
    a, factors = definite(37, n, dtype), extremes(37, dtype)
    grading = 2.0 ** np.linspace(45, -45, n).round()
    balance = np.ones((37, n, 1)) * np.sqrt(wide(factors))
    balance[2, :, 0] = grading
    stored = (a * balance * np.swapaxes(balance, 1, 2)).astype(dtype)
    stored[3, -1, -1], stored[4, 0, 0] = -1, np.nan
    stored[5, 0, -1] += 1j if n == 1 and "complex" in dtype else 1
    output = dense("cholesky", stored, *method, code=3)
    assert list(output["status"][3:6]) == [
        NOT_POSITIVE_DEFINITE,
        NONFINITE,
        NOT_HERMITIAN * (n > 1 or "complex" in dtype),
    ]
    assert np.isnan(output["L"][3:5]).all() and np.isnan(output["logdet"][3:5]).all()
    good = np.r_[0:3, 6:37]
    assert_close(
        (output["L"] / balance)[good], np.linalg.cholesky(wide(a))[good], (n + 4) * eps(dtype)
    )
    assert not np.triu(output["L"][good], 1).any()
    logdet = np.linalg.slogdet(wide(a))[1] + 2 * np.log(balance).sum(axis=(1, 2))
    assert np.allclose(
        output["logdet"][good], logdet[good], rtol=4 * eps(dtype), atol=400 * n * eps(dtype)
    )
    assert np.all(output["residual"][good] <= (n + 3) * eps(dtype))
    unchecked = dense("cholesky", stored[good], *method, "--no-check")
    assert all(np.array_equal(unchecked[name], output[name][good]) for name in ["L", "logdet"])


@every_method
def test_a_shared_right_side_and_an_indefinite_item(method):
    a, b = definite(40, 5, "complex128"), sides((5,), "complex128")
    a[7, 2, 2] = -1
    output = dense("solve", a, *method, "--assume", "spd", b=b, code=3)
    assert list(output["status"]) == 7 * [0] + [NOT_POSITIVE_DEFINITE] + 32 * [0]
    assert np.allclose(output["x"][8:], np.linalg.solve(a[8:], b[:, None])[..., 0])


@every_method
def test_a_zero_pivot_is_singular_on_every_device(method):
    assert (
        dense("inv", np.array([[1.0, 2, 4], [2, 4, 8], [1, 3, 5]]), *method, code=3)["status"]
        == SINGULAR
    )


@pytest.mark.gpu
@pytest.mark.parametrize("assume", ["general", "spd"])
def test_a_few_large_matrices_go_over_streams(assume):
    a, b = matrices_for(assume, 5, 300, "complex128"), sides((5, 300, 2), "complex128")
    output = dense("solve", a, "--device", "gpu", "--assume", assume, b=b)
    assert output.summary["retries"] == 0
    assert np.allclose(output["x"], np.linalg.solve(a, b))


@every_method
def test_columns_at_opposite_ends_of_the_range(method):
    scales = np.array([1e22, 1e-22], "float32")
    a = np.array([[2, 1], [1, 3]], "float32") * scales
    output = dense("solve", a, *method, b=np.array([3, 4], "float32"))
    assert np.allclose(output["x"] * scales, 1, rtol=1e-5)
