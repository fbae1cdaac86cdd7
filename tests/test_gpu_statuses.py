"""The GPU gives awkward items their final status and results, with no retry on the CPU."""

import numpy as np
import pytest
from marks import every_type
from matrices import adjoint, eps, is_double, normal
from program import ILL_CONDITIONED, NONFINITE, NOT_POSITIVE_DEFINITE, SINGULAR, needs_library
from test_scaled import assert_near, call, solved

pytestmark = [needs_library, pytest.mark.gpu, every_type]
own_sizes = [pytest.param(n, id=f"n={n}") for n in (3, 8, 19, 40)]
every_size = pytest.mark.parametrize("n", [*own_sizes, pytest.param(130, id="cusolver")])
COUNT = 6


def on_gpu(operation, *operands, **options):
    found = call(operation, *operands, device="gpu", **options)
    assert found.retries == 0
    return found


def half_rank(rng, n, dtype, is_hermitian=False):
    left = normal(rng, (COUNT, n, n // 2), dtype)
    return left @ (adjoint(left) if is_hermitian else normal(rng, (COUNT, n // 2, n), dtype))


def graded(rng, n, dtype, signs=1):
    """D M D, where M has eigenvalues from 1 to 10 in magnitude."""
    q = np.linalg.qr(normal(rng, (COUNT, n, n), dtype))[0]
    d = rng.permuted(np.tile(np.geomspace(1e-6, 1e6, n), (COUNT, 1)), axis=1)[..., None]
    return (d * ((q * (signs * np.linspace(1, 10, n))) @ adjoint(q)) * d.mT).astype(dtype)


@every_size
@pytest.mark.parametrize("operation", ["solve", "inv", "cholesky", "inv spd"])
def test_singular_items_fail_and_leave_their_neighbours_alone(operation, n, dtype):
    rng, is_hermitian = np.random.default_rng(n), operation in ("cholesky", "inv spd")
    options = {"assume": "spd"} if "spd" in operation else {}
    half, units = half_rank(rng, n, dtype, is_hermitian), 10 ** rng.uniform(-3, 3, (COUNT, n, 1))
    sound = half + n * np.eye(n)
    masked, infinite = sound.copy(), sound.copy()
    masked[:, 1], masked[:, :, 1], infinite[:, 1, 1] = 0, 0, np.inf
    a = np.array([sound, 0 * half, masked, half, units * half * units.mT, infinite], dtype)
    b = [np.ones(n, dtype)] * (operation == "solve")
    found = on_gpu(operation.split()[0], a, *b, **options)
    exactly = NOT_POSITIVE_DEFINITE if is_hermitian else SINGULAR
    assert ([0, exactly, exactly, NONFINITE] == found.status[[0, 1, 2, 5]].T).all()
    assert set(found.status[3:5].ravel()) <= {exactly, ILL_CONDITIONED}
    assert np.isnan(found[0][1:]).all()
    assert np.isnan(found.residual[1:]).all()
    assert np.array_equal(np.isnan(found.rcond[1:]), found.status[1:] != ILL_CONDITIONED)
    assert not (found.rcond[1:] >= eps(dtype)).any()
    assert_near(
        found[0][0], solved(operation.split()[0], a[0], *b, device="cpu")[0], 1, 1e3 * eps(dtype)
    )


@every_size
def test_determinants_of_singular_items(n, dtype):
    a = np.array([np.zeros((n, n)), np.ones((n, n)), np.tri(n, k=-1)], dtype)
    found = on_gpu("slogdet", a)
    assert (found.status.tolist(), found.sign.tolist()) == ([0] * 3, [0] * 3)
    assert np.all(found.logabsdet == -np.inf)


@pytest.mark.parametrize("n", own_sizes)
@pytest.mark.parametrize("operation", ["solve", "inv", "cholesky", "slogdet"])
def test_items_near_the_limit_of_rcond_get_the_cpus_verdict(operation, n, dtype):
    """The limit is high enough for double precision to be sure, and for any first try to doubt."""
    rng = np.random.default_rng(n)
    q = np.linalg.qr(normal(rng, (2 * COUNT, n, n), dtype))[0]
    a = (q * np.geomspace(1, np.geomspace(1e-3, 1e-4, 2 * COUNT), n).T[:, None]) @ adjoint(q)
    a = (a + adjoint(a)).astype(dtype)
    operands = [a, *[normal(rng, (2 * COUNT, n, 2), dtype).astype(dtype)] * (operation == "solve")]
    exact = call(operation, *operands, device="cpu", rcond=1).rcond
    for keep in [False, True]:
        options = {"rcond": float(np.median(exact)), "keep_ill_conditioned": keep}
        found = on_gpu(operation, *operands, **options)
        expected = call(operation, *operands, device="cpu", **options)
        is_near = np.abs(np.log(exact / options["rcond"])) < np.log(2)
        assert set(found.status[is_near]) == {0, ILL_CONDITIONED}
        assert np.array_equal(found.status[is_near], expected.status[is_near])
        for ours, theirs in zip(found, expected, strict=True):
            size = np.nanmax(np.abs(theirs))
            np.testing.assert_allclose(ours[is_near], theirs[is_near], atol=1e5 * eps(dtype) * size)


@every_size
@pytest.mark.parametrize("is_definite", [True, False])
def test_graded_eigenvalues_have_their_own_digits(is_definite, n, dtype):
    rng = np.random.default_rng(n)
    a = graded(rng, n, dtype, 1 if is_definite else (-1) ** np.arange(n))
    expected = solved("eigh", a, device="cpu")
    for options in [{}, {"values_only": True, "subset": (0, n - 1)}, {"uplo": "upper"}]:
        found = on_gpu("eigh", a, **options)
        assert not found.status.any()
        values = expected.eigenvalues[:, : found.eigenvalues.shape[1]]
        np.testing.assert_allclose(
            found.eigenvalues, values, rtol=1e-9 if is_double(dtype) and is_definite else 1e-5
        )
    assert np.abs(found.eigenvectors - expected.eigenvectors).max() < 1e-4


@pytest.mark.parametrize("shape", [(8, 8), (19, 7), (5, 40), (36, 36)])
def test_graded_singular_values_have_their_own_digits(shape, dtype):
    rng = np.random.default_rng(0)
    a = normal(rng, (COUNT, *shape), dtype)
    a[::2] *= rng.permutation(np.geomspace(1e-9, 1e9, shape[0]))[:, None]
    a[1::2] *= rng.permutation(np.geomspace(1e-9, 1e9, shape[1]))
    a[-1, :, 0] = 0
    found, expected = on_gpu("svd", a.astype(dtype)), solved("svd", a.astype(dtype), device="cpu")
    assert not found.status.any()
    rtol = 1e-9 if is_double(dtype) else 1e-2
    np.testing.assert_allclose(found.S[:-1], expected.S[:-1], rtol=rtol)
    assert_near(found.U * found.S[:, None] @ found.Vh, a, found.S[:, :1, None], 200 * eps(dtype))


@pytest.mark.parametrize("shape", [(8, 8), (30, 6), (700, 3), (4, 11), (40, 34)])
def test_fits_that_are_deficient_or_in_other_units(shape, dtype):
    rng, (m, n), rank = np.random.default_rng(0), shape, min(shape) // 2
    half = normal(rng, (COUNT, m, rank), dtype) @ normal(rng, (COUNT, rank, n), dtype)
    sound = normal(rng, (COUNT, m, n), dtype) + 4 * np.eye(m, n)
    units = np.geomspace(1e-4, 1e4, min(shape))
    masked = sound.copy()
    masked[..., 0] = 0
    a = np.array([0 * half, half, masked, sound * (units if m >= n else units[:, None])], dtype)
    b = normal(rng, (4, COUNT, m, 2), dtype).astype(dtype)
    found, expected = on_gpu("lstsq", a, b), solved("lstsq", a, b, device="cpu")
    assert ([0, rank, min(m, n - 1), min(shape)] == found.rank.T).all()
    assert not found.x[0].any()
    scales = np.abs(expected.x[1:]).max((1, 3), keepdims=True)
    scales[:2] = scales[:2].max(2, keepdims=True)
    assert np.all(np.abs(found.x[1:] - expected.x[1:]) <= 1e4 * eps(dtype) * scales)


def test_a_fit_keeps_its_rank_beside_a_row_of_any_weight(dtype):
    weights = np.geomspace(2, float(np.finfo(dtype).max) ** 0.45, 40)[:, None, None]
    a = (np.array([[1, 1], [0, 0], [0, 0]]) * weights + np.eye(3, 2, -1) / weights).astype(dtype)
    found = solved("lstsq", a, (a @ [1, 2]).astype(dtype), device="gpu")
    expected = solved("lstsq", a, (a @ [1, 2]).astype(dtype), device="cpu")
    assert np.array_equal(found.rank, expected.rank)
    np.testing.assert_allclose(found.x, expected.x, rtol=1e-3)


def test_a_retried_item_has_the_same_bits_in_any_batch(dtype):
    a = np.tile(graded(np.random.default_rng(0), 5, dtype), (800, 1, 1))
    a[COUNT:-COUNT] = np.eye(5)
    whole, alone = on_gpu("eigh", a), on_gpu("eigh", a[-1])
    assert not whole.status.any()
    for name in ["eigenvalues", "eigenvectors", "residual"]:
        assert np.array_equal(getattr(whole, name)[[COUNT - 1, -1]], [getattr(alone, name)] * 2)
