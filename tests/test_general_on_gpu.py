"""eig, the matrix functions, qr and pinv on both sides of each size that has a new kernel."""

import warnings

import batchsolve
import numpy as np
import pytest
import scipy.linalg
from marks import every_type
from matrices import adjoint, definite, eps, hermitian, is_complex, is_double
from program import INACCURATE, NONFINITE, needs_library
from staged import assert_near, random

pytestmark = [
    needs_library,
    pytest.mark.gpu,
    pytest.mark.filterwarnings("ignore::batchsolve.FailedItemsWarning"),
]
SIZES = [1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 90, 130]
OPERATIONS = ["eig", "expm", "sqrtm", "logm", "powm", "qr", "pinv"]


def on_gpu(operation, a, **options):
    """No item may fail or need the CPU."""
    found = getattr(batchsolve, operation)(a, device="gpu", **options)
    assert (found.retries, found.status.any()) == (0, False), a.shape
    return found


def count_for(n):
    return 37 if n <= 8 else 3  # whole warps and a part of one


def wide(a):
    return a.astype(np.result_type(a, np.float64))


def extended_exponential(a):
    """In extended precision, as SciPy's own errors reach 1e-13."""
    b, identity = a.astype(np.result_type(a, np.longdouble)) / 64, np.eye(a.shape[-1])
    x = identity
    for k in range(20, 0, -1):
        x = identity + b @ x / k
    return np.linalg.matrix_power(x, 64).astype(a.dtype)


def assert_as_accurate(found, expected, theirs):
    """Within 10 times the error of another method in the same type, or of the type's rounding."""
    errors, others, norms = (
        np.linalg.norm(each, axis=(1, 2))
        for each in (found - expected, theirs - expected, expected)
    )
    least = (10 if is_double(found.dtype) else 1) * eps(found.dtype) * found.shape[1] ** 0.5
    assert (errors / norms).max() <= 10 * max((others / norms).max(), least), found.shape


@every_type
def test_eig(dtype):
    for n in SIZES:
        a = random((count_for(n), n, n), dtype, n)
        found, theirs = on_gpu("eig", a), [scipy.linalg.eig(each) for each in a]
        values, vectors = found
        misfit = max(abs(wide(x) @ v - v * w).max() for x, (w, v) in zip(a, theirs, strict=True))
        assert abs(wide(a) @ vectors - vectors * values[:, None]).max() <= 10 * misfit + eps(dtype)
        assert np.allclose(found.rcond, 1 / np.linalg.cond(wide(vectors), 1).real, 0.02)
        for own in (values, on_gpu("eig", a, values_only=True, no_check=True).eigenvalues):
            apart = abs(own[..., None] - np.linalg.eigvals(wide(a))[:, None])
            assert max(apart.min(1).max(), apart.min(2).max()) < 1e3 * n * eps(dtype)


@every_type
@pytest.mark.parametrize("n", [4, 7, 20, 36])
def test_eig_of_structured_matrices(dtype, n):
    rng = np.random.default_rng(n)
    order, diagonal = rng.permutation(n), np.arange(n, 0.0, -1)
    chain = np.diag(diagonal) + 2 * np.eye(n, k=-1)
    for a in (chain, chain[order][:, order]):
        assert np.array_equal(on_gpu("eig", a.astype(dtype)).eigenvalues, diagonal)
    block, skew = random((n // 2, n // 2), dtype), np.eye(n, k=1) - np.eye(n, k=-1)
    basis = np.linalg.qr(random((n, n), "float64"))[0]
    twice = scipy.linalg.block_diag(block, block, np.eye(n % 2))
    for a in (basis @ twice @ basis.T, skew, np.roll(np.eye(n), 1, 0), np.ones((n, n)), 0 * skew):
        values, vectors = on_gpu("eig", a.astype(dtype))
        assert abs(a @ vectors - vectors * values).max() <= 30 * eps(dtype) * np.linalg.norm(a)
        expected = np.sort(np.linalg.eigvals(a).imag)
        assert np.allclose(np.sort(values.imag), expected, 0, 1e3 * n * eps(dtype))
    units = 2.0 ** rng.integers(-20, 20, n)
    graded = (definite(1, n, dtype)[0] * np.outer(units, units)).astype(dtype)
    expected = batchsolve.eigh(graded, device="cpu").eigenvalues[::-1]
    for options in ({}, {"values_only": True}):
        assert np.allclose(
            on_gpu("eig", graded, **options).eigenvalues, expected, 1e4 * eps(dtype), 0
        )


@every_type
def test_large_entries_beside_a_block_leave_its_values(dtype):
    a = np.array([[1, 1e20, 1e20], [0, 1, 2], [0, 3, 4]], dtype)
    expected = [(5 + 33**0.5) / 2, 1, (5 - 33**0.5) / 2]
    assert_near(on_gpu("eig", a).eigenvalues, expected, dtype, 10)


@every_type
@pytest.mark.parametrize("operation", ["expm", "sqrtm", "logm"])
def test_functions_of_mixed_batches(operation, dtype):
    for n in SIZES:
        a = random((count_for(n), n, n), dtype, n) / n**0.5
        a[1] = (a[1] + adjoint(a[1])) / 2
        if operation == "expm":
            a *= np.geomspace(0.01, 10, len(a))[:, None, None]
        else:
            a += 5 * np.eye(n)
        (found,), function = on_gpu(operation, a), getattr(scipy.linalg, operation)
        expected = (extended_exponential if operation == "expm" else function)(wide(a))
        assert_as_accurate(found, expected, function(a).astype(dtype))
        assert np.array_equal(found[1], adjoint(found[1]))


@pytest.mark.parametrize("operation", ["sqrtm", "logm"])
@pytest.mark.parametrize("n", [3, 12, 35])
def test_functions_with_values_all_around_zero(operation, n):
    a = random((4, n, n), "complex128", n)
    assert_near(on_gpu(operation, a)[0], getattr(scipy.linalg, operation)(a), factor=1e4)


@every_type
def test_hermitian_exponentials_take_the_pairs_of_eigh(dtype):
    """Their residual is that of eigh, and the items between them keep their bits."""
    for n in SIZES:
        general = random((count_for(n), n, n), dtype, n) / n**0.5
        a = general.copy()
        a[::3] = hermitian(len(a[::3]), n, dtype) / n**0.5 - 2 * np.eye(n)
        found, pairs = on_gpu("expm", a), on_gpu("eigh", a[::3])
        assert np.array_equal(found.residual[::3], pairs.residual)
        assert_near(found.exponential, scipy.linalg.expm(wide(a)), dtype)
        others = np.arange(len(a)) % 3 > 0
        assert np.array_equal(found.exponential[others], on_gpu("expm", general)[0][others])


def test_one_hermitian_item_in_a_large_batch_on_a_real_gpu():
    cupy = pytest.importorskip("cupy")
    a = random((80_000, 8, 8), "float64", 0)
    for _ in range(2):
        found = batchsolve.expm(cupy.asarray(a))
        assert np.array_equal(found.exponential.get(), on_gpu("expm", a).exponential)
        assert_near(found.exponential[-3].get(), scipy.linalg.expm(a[-3]))
        a[-3] += a[-3].T.copy()


@every_type
def test_a_zero_eigenvalue_survives_a_large_norm_or_fails(dtype):
    """The exponential of a Laplacian tends to the mean."""
    for n in 3, 8, 20:
        weights = np.triu(np.random.default_rng(n).integers(1, 8, (12, n, n)), 1)
        weights += adjoint(weights)
        laplacians = weights - weights.sum(1)[:, None] * np.eye(n)
        for bits in 3, 8, 30, 36, 60, 70:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", batchsolve.FailedItemsWarning)
                found = batchsolve.expm((laplacians * 2.0**bits).astype(dtype), device="gpu")
            assert bits > 30 or not found.status.any()
            allowed = max(2.0**bits * 2e-13, 2e-4 if bits == 3 else 4 * eps(dtype))
            assert np.all(abs(found.exponential[found.status == 0] * n - 1) < min(allowed, 0.05))


def test_an_exponential_near_underflow():
    a = (hermitian(4, 6, "float32") / 3 - 95 * np.eye(6)).astype("float32")
    assert np.allclose(on_gpu("expm", a).exponential, scipy.linalg.expm(wide(a)), 1e-6, 2e-45)


@every_type
def test_stiff_hermitian_exponentials_keep_their_slow_modes(dtype):
    for n in 3, 12, 45:
        units = np.geomspace(1, 1e6, n)
        a = (-(np.eye(n) + hermitian(1, n, dtype) / (4 * n)) * np.outer(units, units)).astype(dtype)
        expected = batchsolve.expm(wide(a), device="cpu").exponential
        assert_near(on_gpu("expm", a).exponential, expected, dtype)


@every_type
def test_propagators_are_unitary(dtype):
    for n in (2, 7, 16, 30, 40):
        h = hermitian(6, n, dtype) * np.geomspace(0.01, 1e3, 6, dtype="float32")[:, None, None]
        a = 1j * h if is_complex(dtype) else np.triu(h, 1) - np.tril(h, -1)
        (u,) = on_gpu("expm", a)
        assert abs(wide(u) @ adjoint(u) - np.eye(n)).max() <= 12 * eps(dtype)
        assert_near(u, scipy.linalg.expm(wide(a)), dtype, 1e5 if is_double(dtype) else 1000)


@every_type
@pytest.mark.parametrize("method", ["block", "syevd"])
def test_powers(dtype, method):
    for n in SIZES if method == "block" else [9, 40]:
        a = definite(count_for(n), n, dtype)
        values, vectors = np.linalg.eigh(wide(a))
        expected = (vectors * values[:, None] ** -0.5) @ adjoint(vectors)
        assert_near(on_gpu("powm", a, power=-0.5, method=method)[0], expected, dtype, 30 * n)


@every_type
@pytest.mark.parametrize("n", [3, 7, 35])
def test_a_graded_matrix_is_retried_on_the_gpu(dtype, n):
    units = 2.0 ** np.linspace(-20, 0, n).round()
    a = (definite(2, n, dtype) * np.outer(units, units)).astype(dtype)
    traces = np.einsum("kii->k", on_gpu("logm", a).logarithm)
    assert_near(traces, np.linalg.slogdet(wide(a))[1], dtype, 100)


@every_type
@pytest.mark.parametrize("n", [6, 36])
def test_singular_and_indefinite_matrices_are_settled(dtype, n):
    x = random((n, n // 2), dtype)
    low = (x @ adjoint(x) + adjoint(x @ adjoint(x))) / 2
    a = np.array([low, 0 * low, low - np.eye(n, dtype=dtype)])
    for operation, options in [("sqrtm", {}), ("logm", {}), ("powm", {"power": -1})]:
        found, expected = (
            getattr(batchsolve, operation)(a, device=each, **options) for each in ("gpu", "cpu")
        )
        assert (found.retries, found.status.tolist()) == (0, expected.status.tolist())
        assert_near(np.nan_to_num(found[0]), np.nan_to_num(expected[0]), dtype, eps(dtype) ** -0.5)


@every_type
def test_qr_and_pinv(dtype):
    for m, n in [*((n, n) for n in SIZES), (4, 2), (3, 8), (30, 6), (9, 40), (700, 5)]:
        a = random((count_for(max(m, n)), m, n), dtype, n)
        q, r = on_gpu("qr", a)
        assert_near(wide(q) @ r, a, dtype, 20 + m**0.5)
        assert abs(adjoint(wide(q)) @ q - np.eye(min(m, n))).max() < 20 * eps(dtype)
        a += 3 * max(m, n) ** 0.5 * np.eye(m, n)
        theirs = np.array([scipy.linalg.pinv(each) for each in a])
        assert_as_accurate(on_gpu("pinv", a).pseudoinverse, np.linalg.pinv(wide(a)), theirs)


@every_type
def test_long_columns_of_equal_entries(dtype):
    a = (0.1 + np.eye(30_000, 2)).astype(dtype)
    (q, r), (inverse,) = (getattr(batchsolve, name)(a, device="gpu") for name in ("qr", "pinv"))
    extended = np.result_type(a, np.longdouble)
    assert abs(adjoint(q.astype(extended)) @ q - np.eye(2)).max() < 20 * eps(dtype)
    assert_near(wide(q) @ r, a, dtype, 100)
    assert abs(inverse.astype(extended) @ a - np.eye(2)).max() < 300 * eps(dtype)


@every_type
@pytest.mark.parametrize("step", [1, -1])
def test_the_order_of_a_grading_costs_no_digits(dtype, step):
    units = np.geomspace(1, 1e-4 if is_double(dtype) else 0.02, 44)[::step]
    a = (definite(1, 44, dtype) * np.outer(units, units)).astype(dtype)
    root = wide(on_gpu("powm", a, power=-0.5).power)
    assert_near(root @ a @ root, np.eye(44)[None], dtype, 1e5 if is_double(dtype) else 200)


@every_type
@pytest.mark.parametrize("shape", [(6, 6), (5, 12), (40, 34)])
def test_a_rank_deficient_pinv_stays_on_the_gpu(dtype, shape):
    a = random((4, shape[0], 3), dtype) @ random((4, 3, shape[1]), dtype, 1)
    found = on_gpu("pinv", a)
    assert found.rank.tolist() == [3] * 4
    assert_near(found.pseudoinverse, np.linalg.pinv(wide(a), 20 * eps(dtype)), dtype, 300)


@every_type
@pytest.mark.parametrize("operation", OPERATIONS)
def test_the_bits_of_an_item_do_not_depend_on_its_neighbours(operation, dtype):
    options = {"power": 0.3} if operation == "powm" else {}
    for n in (3, 7, 12, 20):
        a = random((9, n, n), dtype, n) + 2 * n**0.5 * np.eye(n, dtype=dtype)
        a[0], a[1, 0, 0], a[2], a[3] = 0, np.nan, np.tril(a[2]), a[3] / 40 + np.eye(n)
        a[4, 0] *= 2.0**-12
        a[5], a[6] = a[5] - adjoint(a[5]), a[6] + adjoint(a[6])
        a = (a + adjoint(a)) / 2 if operation == "powm" else a
        whole = getattr(batchsolve, operation)(a, device="gpu", **options)
        assert (whole.status[1], np.isnan(whole[0][1]).all()) == (NONFINITE, True)
        for k, item in enumerate(a):
            alone = getattr(batchsolve, operation)(item, device="gpu", **options)
            for name, array in vars(whole).items():
                if isinstance(array, np.ndarray):
                    assert array[k].tobytes() == getattr(alone, name).tobytes(), (n, k, name)


def test_what_needs_the_cpu_with_arrays_of_cupy():
    cupy = pytest.importorskip("cupy")
    a = random((2, 513, 513), "float64") / 30
    found = batchsolve.expm(cupy.asarray(a))
    assert found.device == "cpu"
    assert_near(found.exponential.get(), scipy.linalg.expm(a))
    with pytest.raises(ValueError, match="up to 512"):
        batchsolve.expm(cupy.asarray(a), device="gpu")
    with pytest.raises(ValueError, match="wait"):
        batchsolve.expm(cupy.asarray(a), wait=False)
    stiff = cupy.asarray([[[-1e20, 1], [1e-3, -1]], [[0, 1], [0, 0]]])
    queued = batchsolve.expm(stiff, wait=False)
    assert queued.status.tolist() == [INACCURATE, 0]
    assert cupy.isnan(queued.exponential[0]).all()
    assert batchsolve.expm(stiff).exponential[0, 1, 1].item() == pytest.approx(1 / np.e)


@pytest.mark.parametrize("operation", ["eig", "sqrtm", "qr", "powm"])
def test_the_largest_size_by_cupy(operation):
    cupy, n = pytest.importorskip("cupy"), 600 if operation == "powm" else 512
    a = definite(1, n, "float64") + np.eye(n, k=1) * (operation != "powm")
    found = on_gpu(operation, cupy.asarray(a), **({"power": 0.5} if operation == "powm" else {}))
    first, second = (each.get()[0] for each in [*found, *found][:2])
    if operation == "eig":
        assert_near(a[0] @ second, second * first)
    else:
        assert_near(first @ second, a[0])
