"""Rows and columns in any units: each entry of a result has its own digits, by every method."""

import functools
import warnings

import batchsolve
import exact
import numpy as np
import pytest
import scipy.linalg
from batchsolve import Csr, FailedItemsWarning
from marks import every_type
from matrices import adjoint, eps, is_double, normal, with_spectrum
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    NOT_HERMITIAN,
    NOT_POSITIVE_DEFINITE,
    SINGULAR,
    needs_library,
)

pytestmark = needs_library
LARGEST = {"simd": 16, "fused": 32, "jacobi": 8}


def methods(on_cpu, on_gpu):
    return pytest.mark.parametrize(
        "way",
        [
            pytest.param({"device": "cpu", "method": name}, id=f"cpu-{name}")
            for name in on_cpu.split()
        ]
        + [
            pytest.param({"device": "gpu", "method": name}, id=f"gpu-{name}", marks=pytest.mark.gpu)
            for name in on_gpu.split()
        ],
    )


def sizes(way, *all_sizes):
    return [n for n in all_sizes if np.max(n) <= LARGEST.get(way["method"], np.inf)]


def call(operation, *operands, **options):
    with warnings.catch_warnings(action="ignore", category=FailedItemsWarning):
        return getattr(batchsolve, operation)(*operands, **options)


def solved(operation, *operands, **options):
    found = call(operation, *operands, **options)
    assert not found.status.any(), found.status
    return found


def as_sparse(a):
    pattern = (a != 0).any(0)
    indptr = np.r_[0, np.cumsum(pattern.sum(1))]
    return Csr(indptr, np.nonzero(pattern)[1], a[:, pattern], a.shape[1:])


def units(rng, n, decades):
    """Powers of ten: all at random, or in two groups, or one that stands out."""
    decades = rng.choice([decades, decades, rng.integers(1, decades + 1)])
    powers = [
        rng.integers(-decades, decades + 1, n),
        np.where(np.arange(n) < rng.integers(n + 1), decades, -decades) * rng.choice([-1, 1]),
        np.where(np.arange(n) == rng.integers(n), decades, -decades) * rng.choice([-1, 1]),
    ]
    return 10.0 ** powers[rng.choice([0, 0, 1, 2])]


def sound(rng, shape, dtype, condition=30):
    """Dense, with that condition."""
    u, _, vh = np.linalg.svd(normal(rng, shape, dtype), full_matrices=False)
    return u * np.geomspace(1, 1 / condition, min(shape)) @ vh


def banded(rng, shape, dtype):
    """Each row has a large entry and two smaller ones beside it."""
    m, n = shape
    offsets = np.arange(n) - np.arange(m)[:, None] * n // m
    return np.where(offsets == 0, 4, 0) + (abs(offsets) == 1) * normal(rng, shape, dtype) / 2


def graded_definite(rng, n, dtype):
    m = with_spectrum(rng, np.geomspace(0.01, 1, n), dtype)
    if rng.random() < 0.3:
        m = 2.1 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
    d = units(rng, n, 25 if is_double(dtype) else 8)
    a = (m * np.outer(d, d)).astype(dtype)
    return (a + adjoint(a)) / 2


def assert_digits(found, expected, dtype):
    """The promise for eigenvalues and singular values."""
    np.testing.assert_allclose(found, expected, rtol=1e-6 if is_double(dtype) else 1e-2)


def assert_near(found, expected, scales, bound):
    """Each entry, in the units that it has without the scales."""
    error, size = abs(found - expected) / scales, abs(expected) / scales
    axes = tuple(range(1, expected.ndim))
    assert np.max(error.max(axes) / size.max(axes)) <= bound


def jacobi_singular_values(a):
    """LAPACK's gejsv, for sizes that take mpmath too long."""
    a = a.astype(complex)
    values, _, _, work, _, info = scipy.linalg.lapack.dgejsv(
        np.block([[a.real, -a.imag], [a.imag, a.real]]), joba=2, jobu=3, jobv=3, jobr=0
    )
    assert info == 0
    return -np.sort(-values * work[0] / work[1])[::2]


@functools.cache
def definite_cases(n, dtype):
    rng = np.random.default_rng(n)
    a = np.array([graded_definite(rng, n, dtype) for _ in range(12 if n < 64 else 4)])
    if n < 12:
        return a, np.array([exact.eigenvalues(each) for each in a])
    factors = np.linalg.cholesky(a.astype(complex))
    return a, np.array([jacobi_singular_values(each)[::-1] ** 2 for each in factors])


@every_type
@methods("simd lapack", "fused block syevd syevj")
def test_eigh(way, dtype):
    for n in sizes(way, 2, 3, 7, 16, 32, 128):
        a, expected = definite_cases(n, dtype)
        for options in [{}, {"values_only": True}, {"values_only": True, "no_check": True}]:
            assert_digits(solved("eigh", a, **way, **options).eigenvalues, expected, dtype)
        lowest = solved("eigh", np.triu(a), **way, uplo="upper", subset=(0, 1))
        assert_digits(lowest.eigenvalues, expected[:, :1], dtype)


@functools.cache
def pencil_cases(n, dtype):
    """Penalties, other units, and a B that is nearly singular, each alone and together."""
    rng, a, b = np.random.default_rng(n), [], []
    for case in range(16):
        d = units(rng, n, 6) if case & 1 else np.ones(n)
        penalty = 10.0 ** rng.integers(4, 16) * (rng.random(n) < 0.3) * bool(case & 2)
        least = 100 * n * eps(dtype) if case & 4 else 0.1
        a.append(with_spectrum(rng, np.geomspace(0.1, 1, n), dtype) + np.diag(penalty))
        b.append(with_spectrum(rng, np.r_[least, np.ones(n - 1)], dtype))
        a[-1], b[-1] = a[-1] * np.outer(d, d), b[-1] * np.outer(d, d)
    a, b = ((x + adjoint(x)) / 2 for x in [np.array(a, dtype), np.array(b, dtype)])
    return a, b, np.array([exact.eigenvalues(*pair) for pair in zip(a, b, strict=True)])


@every_type
@methods("lapack", "fused block syevd syevj")
def test_generalized_eigh(way, dtype):
    for n in [2, 3, 8]:
        a, b, expected = pencil_cases(n, dtype)
        for options in [{}, {"values_only": True}]:
            found = solved("eigh", a, b, **way, **options).eigenvalues
            assert_digits(found[:, :-1], expected[:, :-1], dtype)
            np.testing.assert_allclose(found, expected, rtol=1e-2)  # the last has B's condition


@functools.cache
def svd_cases(shape, dtype):
    rng, decades = np.random.default_rng(shape), 40 if is_double(dtype) else 15
    a = np.array([sound(rng, shape, dtype) for _ in range(12 if max(shape) < 64 else 4)])
    for i, each in enumerate(a):
        each *= units(rng, shape[0], decades)[:, None] if i % 2 else units(rng, shape[1], decades)
    a = a.astype(dtype)
    reference = exact.singular_values if max(shape) < 12 else jacobi_singular_values
    return a, np.array([reference(each if shape[0] >= shape[1] else each.T) for each in a])


@every_type
@methods("simd lapack", "fused block cusolver")
def test_svd(way, dtype):
    for shape in sizes(way, (2, 2), (7, 7), (9, 4), (3, 8), (30, 30), (70, 40)):
        a, expected = svd_cases(shape, dtype)
        for options in [{}, {"values_only": True}]:
            assert_digits(solved("svd", a, **way, **options).S, expected, dtype)


@functools.cache
def system_cases(shape, dtype, make):
    """Matrices R M C, right sides, solutions, and the scales of rows and columns."""
    rng, (m, n) = np.random.default_rng(shape), shape
    decades = (12 if is_double(dtype) else 6) if m == n else 3
    rows = np.array([units(rng, m, decades) ** (case % 3 > 0) for case in range(12)])
    columns = np.array([units(rng, n, decades) ** (case % 3 != 1) for case in range(12)])
    a = np.array([make(rng, shape, dtype) for _ in rows]) * rows[..., None] * columns[:, None]
    a, b = a.astype(dtype), (normal(rng, (12, m), dtype) * rows).astype(dtype)
    return a, b, np.array([exact.solution(*pair) for pair in zip(a, b, strict=True)]), rows, columns


@every_type
@pytest.mark.parametrize("make", [sound, banded])
@methods("simd lapack", "fused block cusolver")
def test_solve(way, make, dtype):
    for n in sizes(way, 2, 5, 12, 24):
        a, b, x, _, columns = system_cases((n, n), dtype, make)
        assert_near(solved("solve", a, b, **way).x, x, 1 / columns, 500 * eps(dtype))


@every_type
@methods("klu dense", "lu dense qr")
def test_sparse_solve(way, dtype):
    for n in [5, 12, 24]:
        a, b, x, _, columns = system_cases((n, n), dtype, banded)
        assert_near(solved("solve", as_sparse(a), b, **way).x, x, 1 / columns, 1000 * eps(dtype))


@every_type
@pytest.mark.parametrize("make", [sound, banded])
@methods("simd lapack", "fused block cusolver")
def test_inv(way, make, dtype):
    for n in [2, 5, 12]:
        a, _, _, rows, columns = system_cases((n, n), dtype, make)
        expected, scales = np.array([*map(exact.inverse, a)]), columns[..., None] * rows[:, None]
        assert_near(solved("inv", a, **way).inverse, expected, 1 / scales, 500 * eps(dtype))


@every_type
@methods("lapack", "fused block cusolver")
def test_triangular_solve(way, dtype):
    a, b, _, _, columns = system_cases((12, 12), dtype, banded)
    expected = np.array([exact.solution(*pair) for pair in zip(np.tril(a), b, strict=True)])
    found = solved("solve", a, b, **way, assume="lower").x
    assert_near(found, expected, 1 / columns, 100 * eps(dtype))


@every_type
@methods("simd lapack", "fused block cusolver")
def test_cholesky(way, dtype):
    for n in [2, 7, 16]:
        a = definite_cases(n, dtype)[0]
        factors, logdets = map(np.array, zip(*map(exact.cholesky, a), strict=True))
        found, roots = solved("cholesky", a, **way), np.sqrt(a.diagonal(0, 1, 2).real.astype(float))
        assert_near(found.L, factors, roots[..., None], 300 * eps(dtype))
        np.testing.assert_allclose(found.logdet, logdets, atol=3000 * eps(dtype))
        balance = 2 ** -np.floor(np.log2(roots))
        ratios = found.rcond * np.linalg.cond(a * balance[..., None] * balance[:, None], 1).real
        assert np.all((ratios > 0.2) & (ratios < 10))


def assert_fits(way, dtype, make, convert, shapes):
    for shape in shapes:
        a, b, x, _, columns = system_cases(shape, dtype, make)
        found = solved("lstsq", convert(a), b, **way)
        assert np.all(found.rank == min(shape))
        # The least x of a wide system is measured in the user's own units.
        scales = 1 / columns if shape[0] >= shape[1] else 1
        assert_near(found.x, x, scales, 1e-9 if is_double(dtype) else 1e-3)


@every_type
@pytest.mark.parametrize("make", [sound, banded])
@methods("lapack", "jacobi block cusolver")
def test_lstsq(way, make, dtype):
    shapes = sizes(way, (3, 2), (8, 6), (12, 5), (20, 16), (4, 7), (4, 9))
    assert_fits(way, dtype, make, np.asarray, shapes)


@every_type
@methods("qr dense", "qr")
def test_sparse_lstsq(way, dtype):
    assert_fits(way, dtype, banded, as_sparse, [(12, 5), (20, 16)])


def integers(rng, shape, dtype):
    parts = rng.integers(-5, 6, (2, *shape))
    return parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]


@every_type
@methods("lapack", "jacobi block cusolver")
def test_a_fit_without_full_rank_keeps_its_rank_in_any_units(way, dtype):
    rng, m = np.random.default_rng(0), max(sizes(way, 8, 9))
    left, right = integers(rng, (20, m, 3), dtype), integers(rng, (20, 3, 5), dtype)
    left = left * 2.0 ** rng.integers(-10, 10, (20, m, 1))
    right = right * 2.0 ** rng.integers(-5, 5, (20, 1, 5))
    b = normal(rng, (20, m), dtype).astype(dtype)
    found = solved("lstsq", (left @ right).astype(dtype), b, **way)
    x = [exact.solution(g, exact.solution(f, v)) for f, g, v in zip(left, right, b, strict=True)]
    assert np.all(found.rank == 3)
    assert_near(found.x, np.array(x), 1, 1e-9 if is_double(dtype) else 1e-3)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@methods("lapack", "jacobi block cusolver")
def test_mild_units_do_not_take_a_value_below_the_cut_off(way, dtype):
    """Two columns differ by little, and the third is zero."""
    gaps = eps(dtype) * 2.0 ** np.arange(7, 12)[:, None, None]
    a = np.array([[1, 1, 0]] * 3 + [[0, 0, 0]]) + gaps * np.outer([0, 1, -1, 0], [0, 1, 0])
    a = (a * np.outer([1, 1 / 16, 1 / 16, 1], [1, 1 / 16, 1])).astype(dtype)
    for matrices in [a, a.mT]:
        found = solved("lstsq", matrices, matrices.sum(2), **way)
        assert np.all(found.rank == 2)


def singular(n, dtype, count=60):
    """Integer matrices. The first third have null vectors that sum to zero, and hide from a start
    of ones. The last third are in other units, and so only singular to rounding."""
    rng = np.random.default_rng(n)
    a = integers(rng, (count, n, n - 1), dtype) @ integers(rng, (count, n - 1, n), dtype)
    for each in a[: count // 3]:
        null = rng.permutation(np.r_[[1, -1, -1, 1][: 4 if n > 3 else 2], np.zeros(n)][:n])
        projector = (null @ null) * np.eye(n) - np.outer(null, null)
        each[:] = projector @ (integers(rng, (n, n), dtype) + 20 * np.eye(n)) @ projector
    a = a * 1.0
    for each in a[-count // 3 :]:
        each *= np.outer(units(rng, n, 6), units(rng, n, 6))
    return a.astype(dtype)


def singular_definite(n, dtype, count=60):
    rng = np.random.default_rng(n)
    root = integers(rng, (count, n, n - 1), dtype) * 1.0
    root[: count // 3] -= np.roll(root[: count // 3], 1, axis=1)
    a = root @ adjoint(root)
    for each in a[-count // 3 :]:
        d = units(rng, n, 6)
        each *= np.outer(d, d)
    return a.astype(dtype)


def assert_all_fail(found, statuses, *names):
    assert set(found.status) <= statuses
    assert all(np.isnan(getattr(found, name)).all() for name in names)


@every_type
@methods("simd lapack", "fused block cusolver")
def test_a_singular_matrix_is_never_ok(way, dtype):
    not_definite = {NOT_POSITIVE_DEFINITE, ILL_CONDITIONED}
    for n in sizes(way, 2, 3, 5, 16, 32, 50):
        a, definite = singular(n, dtype), singular_definite(n, dtype)
        assert_all_fail(call("solve", a, a.sum(2), **way), {SINGULAR, ILL_CONDITIONED}, "x")
        assert_all_fail(call("cholesky", definite, **way), not_definite, "L", "logdet")
        assert_all_fail(call("inv", a, **way), {SINGULAR, ILL_CONDITIONED}, "inverse")
        if way["method"] != "simd":
            assert_all_fail(call("inv", definite, **way, assume="spd"), not_definite, "inverse")


@every_type
@methods("klu dense", "lu dense qr")
def test_a_singular_sparse_matrix_is_never_ok(way, dtype):
    for n in [2, 5, 20]:
        a = singular(n, dtype)
        found = call("solve", as_sparse(a), a.sum(2), **way)
        assert_all_fail(found, {SINGULAR, ILL_CONDITIONED}, "x")


@every_type
@methods("lapack", "fused block syevd")
def test_a_singular_b_is_never_ok(way, dtype):
    for n in sizes(way, 2, 4, 16, 32, 50):
        b, a = singular_definite(n, dtype), np.eye(n, dtype=dtype)
        for options in [{}, {"values_only": True, "subset": (0, 1), "no_check": True}]:
            found = call("eigh", a, b, **way, **options)
            assert_all_fail(found, {NOT_POSITIVE_DEFINITE}, "eigenvalues")


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@methods("lapack", "fused block cusolver")
def test_a_condition_of_1e4_is_no_failure(way, dtype):
    rng = np.random.default_rng(0)
    for n in sizes(way, 3, 32, 100):
        a = np.array([sound(rng, (n, n), dtype, 1e4) for _ in range(10)], dtype)
        definite = np.array([with_spectrum(rng, np.geomspace(1e-4, 1, n), dtype)], dtype)
        solved("solve", a, a.sum(2), **way)
        solved("inv", a, **way)
        solved("inv", (definite + adjoint(definite)) / 2, **way)
        solved("cholesky", definite, **way)
    if way["method"] != "fused":
        tall = sound(rng, (2000, 5), dtype, 1e4).astype(dtype)
        found = solved("lstsq", tall, tall.sum(1), **way)
        assert found.rank == 5
        np.testing.assert_allclose(found.x, exact.solution(tall, tall.sum(1)), rtol=1e-2)


@every_type
@methods("lapack", "fused block cusolver")
def test_the_inverse_of_a_hermitian_matrix_is_hermitian(way, dtype):
    rng = np.random.default_rng(0)
    for n in sizes(way, 2, 3, 8, 31, 50):
        spectra = [rng.standard_normal(n), np.geomspace(1, 1e4 * eps(dtype), n)] * 4
        a = np.array([with_spectrum(rng, each, dtype) for each in spectra], dtype)
        for options in [{}, {"uplo": "upper"}, {"no_check": True}]:
            inverse = solved("inv", (a + adjoint(a)) / 2, **way, **options).inverse
            assert np.array_equal(inverse, adjoint(inverse))


@every_type
@pytest.mark.parametrize("operation", ["eigh", "cholesky"])
@methods("simd lapack", "fused block")
def test_asymmetry_is_judged_by_its_own_row_and_column(way, operation, dtype):
    rng = np.random.default_rng(0)
    for n in sizes(way, 4, 9, 40):
        chain = (2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)).astype(dtype)
        a = np.array([np.triu(chain), np.tril(chain), chain] * 4)
        a[2::3, 2, 3] *= 1.5
        a[:, 0, 0] = np.repeat([1e4, 1e9, 1e20, 1e30], 3)
        assert set(call(operation, a, **way).status) == {NOT_HERMITIAN}
        if operation == "eigh":
            noisy = np.array([chain] * 3)
            for each, rows in zip(noisy, [[0], [n - 1], [1, 2]], strict=True):
                each[rows] = normal(rng, (len(rows), n), dtype) * eps(dtype)
                each[:, rows] = normal(rng, (n, len(rows)), dtype) * eps(dtype)
            solved("eigh", noisy, **way)


@every_type
@methods("simd lapack", "fused block cusolver")
def test_a_denormal_diagonal_entry_keeps_its_digits(way, dtype):
    """Its pivot is 1.56 and 0.08 times the least positive number."""
    least = float(np.finfo(dtype).smallest_subnormal)
    for n in sizes(way, 2, 17, 70):
        a = np.array([np.eye(n)] * 2, dtype)
        a[:, 0, 1] = a[:, 1, 0] = np.array([1.2, 1.386]) * least**0.5
        a[:, 1, 1] = [3 * least, 2 * least]
        pivots = a[:, 1, 1].real / least - (a[:, 0, 1].real.astype(float) / least**0.5) ** 2
        logdet = np.log(pivots) + np.log(least)
        factored = solved("cholesky", a, **way)
        np.testing.assert_allclose(factored.L[:, 1, 1] / least**0.5, pivots**0.5, rtol=1e-4)
        np.testing.assert_allclose(factored.logdet, logdet, atol=1e-4)
        for assume in ["spd", "general"]:
            x = solved("solve", a, a[..., 1], assume=assume, device=way["device"]).x
            np.testing.assert_allclose(x[:, 1], 1, rtol=1e-4)
            found = solved("slogdet", a, assume=assume, device=way["device"])
            np.testing.assert_allclose(found.logabsdet, logdet, atol=1e-4)


@every_type
@methods("simd lapack", "fused block")
def test_a_graded_item_whose_eigenvalue_overflows_is_not_finite(way, dtype):
    a = np.array([[0.9, 0.8, 0], [0.8, 0.9, 0], [0, 0, 1e-30]], dtype) * np.finfo(dtype).max
    for no_check in [False, True]:
        assert call("eigh", a, no_check=no_check, **way).status == NONFINITE
