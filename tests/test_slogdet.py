"""The sign and logarithm of the determinant, against NumPy and mpmath."""

import batchsolve
import h5py
import mpmath
import numpy as np
import pytest
from marks import every_type
from matrices import definite, eps, hermitian, is_complex, is_double, normal
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    NOT_HERMITIAN,
    NOT_POSITIVE_DEFINITE,
    needs_library,
    read,
    run,
    write,
)
from test_scaled import as_sparse, call, methods, solved

pytestmark = needs_library
every_method = methods("lapack", "fused block cusolver")


def assert_close(found, sign, logarithm):
    """Within the promise: eps / rcond, and the rounding of the logarithm itself."""
    bound = 8 * eps(found.sign.dtype) * (1 / found.rcond + abs(logarithm) + 16)
    assert np.all(abs(found.sign - sign) <= bound)
    assert np.all(abs(found.logabsdet - logarithm) <= bound)


def assert_like_numpy(found, a):
    assert_close(found, *np.linalg.slogdet(a.astype(np.result_type(a, np.float64))))


@every_method
@every_type
def test_random_matrices(way, dtype):
    for n in [1, 2, 3, 8, 13, 32, 33, 70, 150]:
        if n > {"fused": 32, "block": 128}.get(way["method"], n):
            break
        a = normal(np.random.default_rng(n), (12, n, n), dtype).astype(dtype)
        found = solved("slogdet", a, **way)
        assert_like_numpy(found, a)
        assert (found.sign.dtype, found.logabsdet.dtype) == (a.dtype, a.real.dtype)
        assert found.retries <= 1
        assert is_complex(dtype) or set(found.sign) <= {-1, 1}
        sign, logarithm = solved("slogdet", a, no_check=True, **way)
        assert_close(found, sign, logarithm)


@every_method
@every_type
def test_each_assumption_reads_only_its_part(way, dtype):
    a, indefinite = definite(4, 9, dtype), hermitian(4, 9, dtype)
    junk = np.triu(np.full((9, 9), np.nan), 1).astype(dtype)
    for stored, meant, options in [
        (a, a, {"assume": "spd"}),
        (a + junk, a, {"assume": "spd", "uplo": "lower"}),
        (indefinite + junk.T, indefinite, {"uplo": "upper"}),
        (junk - a, np.tril(-a), {"assume": "lower"}),
        (junk.T - a, np.triu(-a), {"assume": "upper"}),
    ]:
        found = solved("slogdet", stored, **options, **way)
        assert_like_numpy(found, meant)
        assert found.retries == 0


@every_method
@every_type
def test_known_values(way, dtype):
    largest, tiny = np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal
    size = 32 if way["method"] == "fused" else 40
    for a, sign, logarithm in [
        (-0.01 * np.eye(3), -1, -13.815510557964274),
        (np.diag([1e-11, 1]), 1, -25.328436022934504),
        (np.eye(6)[::-1], -1, 0),
        (np.roll(np.eye(5), 1, axis=0), 1, 0),
        (largest * np.array([[1, 1], [1, -1]]), -1, np.log(2) + 2 * np.log(float(largest))),
        (float(tiny) * np.eye(size), 1, size * np.log(float(tiny))),
    ]:
        found = solved("slogdet", a.astype(dtype)[None], **way)
        assert found.sign[0] == sign
        assert found.logabsdet[0] == pytest.approx(logarithm, rel=4 * eps(dtype), abs=0)


@every_method
@every_type
def test_units_of_rows_and_columns_cost_no_digits(way, dtype):
    rng, bits = np.random.default_rng(1), 400 if is_double(dtype) else 50
    plain = (normal(rng, (20, 7, 7), dtype) + 4 * np.eye(7)).astype(dtype)
    rows, columns = rng.integers(-bits, bits, (20, 7, 1)), rng.integers(-bits, bits, (20, 1, 7))
    sign, logarithm = np.linalg.slogdet(plain.astype(np.result_type(dtype, np.float64)))
    found = solved("slogdet", (plain * 2.0 ** (rows + columns)).astype(dtype), **way)
    assert_close(found, sign, logarithm + np.log(2) * (rows.sum((1, 2)) + columns.sum((1, 2))))


@every_method
@every_type
def test_growing_pivots(way, dtype):
    """The last column of U doubles in each row of Wilkinson's matrix."""
    for n in [12, 14, 16, 30] + [64] * (way["method"] != "fused"):
        a = (np.eye(n) - np.tril(np.ones((n, n)), -1)).astype(dtype)
        a[:, -1] = 1 + 0.3 * normal(np.random.default_rng(n), n, dtype)
        with mpmath.workdps(60):
            exact = mpmath.det(mpmath.matrix(a.tolist()))
            sign, logarithm = complex(exact / abs(exact)), float(mpmath.log(abs(exact)))
        assert_close(solved("slogdet", a[None], **way), sign, logarithm)


@every_method
@every_type
def test_a_zero_pivot_from_growth_is_no_singularity(way, dtype):
    """The last two columns of U grow until their difference is lost. The condition is 45."""
    n = 32 if way["method"] == "fused" else 60
    a = (np.eye(n) - np.tril(np.ones((n, n)), -1)).astype(dtype)
    a[:, -2:], a[-1, -2] = 1, -1
    assert_close(solved("slogdet", a[None], **way), 1, (n - 1) * np.log(2))
    inverse = solved("inv", a[None], **way).inverse[0]
    assert abs(inverse @ a - np.eye(n)).max() < 1000 * eps(dtype)


@every_method
@every_type
def test_a_singular_matrix_gives_zero_or_fails(way, dtype):
    a = np.array([[[0, 0], [0, 0]], [[1, 2], [2, 4]], [[0, 1], [0, 5]]], dtype)
    found = solved("slogdet", a, **way)
    assert not found.sign.any()
    assert np.all(found.logabsdet == -np.inf)
    assert not found.rcond.any()
    rng = np.random.default_rng(2)
    a = (rng.integers(-9, 9, (50, 6, 5)) @ rng.integers(-9, 9, (50, 5, 6))).astype(dtype)
    found = call("slogdet", a, **way)
    assert ILL_CONDITIONED in found.status
    assert set(found.status) <= {0, ILL_CONDITIONED}
    assert np.array_equal(
        found.logabsdet, np.where(found.status == 0, -np.inf, np.nan), equal_nan=True
    )


@every_method
def test_a_bad_item_fails_alone(way):
    a = definite(4, 5, "float32")
    a[1, 2, 2], a[2, 0, 4], a[3, 1, 1] = np.inf, 9, -1
    found = call("slogdet", a, assume="spd", **way)
    assert list(found.status) == [0, NONFINITE, NOT_HERMITIAN, NOT_POSITIVE_DEFINITE]
    assert np.isnan([found.sign[1:], found.logabsdet[1:]]).all()
    assert found.logabsdet[0] == solved("slogdet", a[:1], assume="spd", **way).logabsdet[0]


@every_method
def test_a_sparse_matrix(way):
    a = np.triu(np.tril(normal(np.random.default_rng(3), (5, 12, 12), "complex128"), 1), -1)
    assert_like_numpy(solved("slogdet", as_sparse(a), **way), a)


@pytest.mark.parametrize(
    ("item", "wrong"),
    [
        (0, {"sign": -1}),
        (0, {"logabsdet": 1.001}),
        (0, {"sign": 0, "logabsdet": -np.inf}),
        (1, {"sign": 1, "logabsdet": -700}),
    ],
)
def test_verify_finds_a_wrong_determinant(folder, item, wrong):
    write("in.h5", A=np.array([np.diag([1, np.e]), np.ones((2, 2))]))
    assert run("slogdet", "in.h5", "out.h5", "--device", "cpu").returncode == 0
    assert list(read("out.h5")[0]["logabsdet"]) == pytest.approx([1, -np.inf])
    assert run("verify", "in.h5", "out.h5").returncode == 0
    with h5py.File("out.h5", "r+") as file:
        for name, value in wrong.items():
            file[name][item] = value
    assert run("verify", "in.h5", "out.h5").returncode == 3


def test_a_column_that_underflows_in_single_precision_is_no_zero(folder):
    write("in.h5", A=np.array([[[1, 1e-50], [1, 2e-50]], [[1, 0], [1, 0]], [[1, 1e-50], [0, 1]]]))
    run("slogdet", "in.h5", "out.h5", "--precision", "single")
    found = read("out.h5")[0]
    assert list(found["status"]) == [NONFINITE, ILL_CONDITIONED, 0]  # the second was rounded
    assert found["logabsdet"][2] == 0


def test_it_unpacks_as_numpy_does():
    sign, logarithm = batchsolve.slogdet([[0.0, 2], [3, 0]], device="cpu")
    assert (sign, logarithm) == (-1, pytest.approx(np.log(6)))


@pytest.mark.gpu
@every_type
def test_sparse_factors_on_a_gpu(dtype):
    """The pivots of the first items do not suit the last but one, and the last is not finite."""
    for n, count in [(1, 4), (2, 4), (7, 300), (60, 9), (61, 9), (200, 5)]:
        rng = np.random.default_rng(n)
        a = normal(rng, (count, n, n), dtype) * (rng.random((n, n)) < 3 / n) + 6 * np.eye(n)
        a[-2, 0, 0] = 1e-12 if n > 1 else 1
        a[:, 0, -1] = a[:, -1, 0] = 2
        a = (a[:, rng.permutation(n)] * 2.0 ** rng.integers(-9, 9, (count, n, 1))).astype(dtype)
        found = solved("slogdet", as_sparse(a), device="gpu")
        assert (found.method, found.retries <= 3) == ("lu", True)
        assert_like_numpy(found, a)
        assert_close(found, *solved("slogdet", as_sparse(a), method="lu", no_check=True))
        a[-1][a[-1] != 0] *= np.inf
        failed = call("slogdet", as_sparse(a), method="lu")
        assert failed.status.tolist() == [0] * (count - 1) + [NONFINITE]
        assert np.isnan([failed.sign[-1], failed.logabsdet[-1]]).all()


@pytest.mark.gpu
def test_a_singular_sparse_matrix_on_a_gpu():
    a = np.array([[[1.0, 2], [3, 4]], [[1, 2], [2, 4]]])
    sign, logarithm = solved("slogdet", as_sparse(a), method="lu")
    assert (list(sign), list(logarithm)) == ([-1, 0], pytest.approx([np.log(2), -np.inf]))
