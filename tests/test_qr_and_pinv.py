"""qr and pinv, against NumPy."""

import batchsolve
import h5py
import numpy as np
import pytest
from hypothesis import given, strategies
from marks import every_device, every_type
from matrices import adjoint, eps, normal
from program import NONFINITE, needs_library, run, write
from staged import assert_near, every_way

pytestmark = needs_library
SHAPES = [(1, 1), (5, 5), (9, 2), (3, 8), (70, 40)]


def random(shape, dtype, seed=0):
    return normal(np.random.default_rng(seed), shape, dtype).astype(dtype)


@every_way
@every_type
def test_qr_is_numpys_with_a_positive_diagonal(call, dtype):
    for shape in SHAPES:
        a = random((3, *shape), dtype)
        found, (q, r) = call("qr", a), np.linalg.qr(a.astype(complex))
        signs = np.sign(np.einsum("kii->ki", r[..., : min(shape)]).real)
        assert_near(found["Q"], q * signs[:, None], dtype, 200)
        assert_near(found["R"], r * signs[..., None], dtype, 200)
        assert not np.tril(found["R"], -1).any()


@every_device
@every_type
def test_qr_of_dependent_and_extreme_columns(device, dtype):
    limits = np.finfo(dtype)
    units = np.array([limits.max / 100, 0, limits.tiny * 1e4, 1, 1], limits.dtype)
    a = random((6, 5), dtype)
    a[:, 4] = a[:, 3]
    q, r = batchsolve.qr(a * units, device=device)
    assert_near(adjoint(q) @ q, np.eye(5), dtype, 20)
    assert_near(q @ (r / np.where(units, units, 1)), a * (units > 0), dtype, 20)
    assert np.array_equal(r.diagonal(), abs(r.diagonal()))


@every_way
@every_type
def test_pinv_of_any_rank(call, dtype):
    for m, n in SHAPES:
        ranks = [min(m, n), min(m, n) // 2, 0]
        a = np.array([random((m, k), dtype) @ random((k, n), dtype, 1) for k in ranks])
        found = call("pinv", a)
        assert found["rank"].tolist() == ranks
        for each, result in zip(a.astype(complex), found["pseudoinverse"], strict=True):
            assert_near(result, np.linalg.pinv(each, 20 * eps(dtype)), dtype, 3000)


@every_device
def test_the_cut_off(device):
    expected = [[0.15, 0.15], [0.05, 0.05]]
    assert_near(
        batchsolve.pinv(np.float32([[3, 1], [3, 1]]), device=device)[0], expected, "float32", 4
    )
    a = np.diag([1, 1e-2, 1e-9])
    assert np.allclose(batchsolve.pinv(a, device=device)[0].diagonal(), [1, 1e2, 1e9])
    assert batchsolve.pinv(np.diag([1, 0.09, 0.09, 0.09]), rcond=0.1, device=device).status == 0
    assert batchsolve.pinv(a[:2, :2], rcond=0.1, device=device).rank == 1
    assert np.allclose(batchsolve.pinv(a, rcond=1e-6, device=device)[0].diagonal(), [1, 1e2, 0])


@every_device
@every_type
@given(seed=strategies.integers(0, 2**32), m=strategies.integers(1, 7), n=strategies.integers(1, 7))
def test_pinv_solves_as_lstsq_does_in_any_units(device, dtype, seed, m, n):
    units = 2.0 ** np.random.default_rng(seed).integers(-15, 15, n)
    a, b = (random((m, n), dtype, seed) * units).astype(dtype), random((m,), dtype, seed + 1)
    found, fit = batchsolve.pinv(a, device=device), batchsolve.lstsq(a, b, device="cpu")
    assert found.rank == fit.rank
    assert_near(found.pseudoinverse @ b * units, fit.x * units, dtype, 0.01 / eps(dtype))


@pytest.mark.parametrize(
    ("operation", "name"), [("qr", "Q"), ("qr", "R"), ("pinv", "pseudoinverse")]
)
def test_a_bad_item_fails_and_verify_finds_a_wrong_one(folder, operation, name):
    a = random((3, 5, 3), "float64")
    a[0, 1, 1] = np.inf
    assert run(operation, write("in.h5", A=a), "out.h5").returncode == 3
    with h5py.File("out.h5", "r+") as file:
        assert (file["status"][0], np.isnan(file[name][0]).all()) == (NONFINITE, True)
        file[name][2, 1, 1] += 1e-9
    assert "wrong     1" in run("verify", "in.h5", "out.h5").stdout


@pytest.mark.parametrize("operation", ["qr", "pinv", "eig", "expm"])
def test_items_of_different_sizes_have_their_own_bits(operation):
    items = [random((n, n + (operation in ("qr", "pinv"))), "float64", n) for n in (3, 1, 6)]
    function = getattr(batchsolve, operation)
    for lists, alone in zip(
        function(items, ragged=True), zip(*map(function, items), strict=True), strict=True
    ):
        assert all(map(np.array_equal, lists, alone))
