"""Sparse matrices that stay sparse with `--assume`, and sparse determinants, against LAPACK."""

import json

import batchsolve
import h5py
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from marks import every_device, every_type
from matrices import eps, is_complex
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    NOT_HERMITIAN,
    NOT_POSITIVE_DEFINITE,
    SINGULAR,
    needs_library,
    read,
    refusal,
    run,
)
from sparse_models import SYSTEMS, diagonal, grid, grid_values, with_phases
from systems import Batch, run_on, sides
from test_scaled import call, solved

pytestmark = pytest.mark.usefixtures("folder")
N = 18 * 17
PLANE, ONES = grid(18, 17), diagonal(np.ones(N))
DEFINITE_METHOD = {"cpu": "superlu", "gpu": "frontal"}


def typed(matrix, dtype):
    return (with_phases(matrix) if is_complex(dtype) else matrix).astype(dtype)


def dense(matrix):
    return matrix.toarray().astype(complex)


def assert_near(found, expected, condition=100):
    assert abs(found - expected).max() <= 10 * condition * eps(found.dtype) * abs(expected).max()


@needs_library
@every_device
@every_type
def test_definite_matrices_in_any_units(device, dtype):
    units = 2.0 ** np.random.default_rng(0).integers(-20, 20, N)
    plain = [typed(PLANE + shift * ONES, dtype) for shift in (0, 0.5)]
    a = [(diagonal(units) @ each @ diagonal(units)).astype(dtype) for each in plain]
    b = sides((2, N, 2), dtype)
    loads, options = (b * units[:, None]).astype(dtype), {"assume": "spd", "device": device}
    found = solved("solve", a, loads, **options)
    likelihood = solved("solve", a, loads, quadratic=True, **options)
    determinant = solved("slogdet", a, **options)
    assert found.method == likelihood.method == DEFINITE_METHOD[device]
    assert found.retries == likelihood.retries == determinant.retries == 0
    assert determinant.sign.tolist() == [1, 1]
    for k, each in enumerate(map(dense, plain)):
        x = scipy.linalg.solve(each, b[k], assume_a="pos")
        logarithm = np.linalg.slogdet(each)[1] + 2 * np.log(units).sum()
        assert_near((found.x[k] * units[:, None]).astype(dtype), x)
        assert_near(likelihood.quadratic[k], (b[k].conj() * x).sum(0).real)
        assert_near(likelihood.logdet[k], logarithm, 2)
        assert_near(determinant.logabsdet[k], logarithm, 2)
        assert 0.2 < found.rcond[k] * np.linalg.cond(each, 1).real < 4


@every_device
@pytest.mark.parametrize("operation", ["solve", "slogdet"])
def test_failures_are_those_of_the_expanded_matrix(device, operation):
    corner = scipy.sparse.csr_array(([1.0], ([0], [N - 1])), (N, N))
    cases = {
        0: [PLANE, PLANE + 1e-12 * corner],
        NOT_POSITIVE_DEFINITE: [PLANE - 0.1 * ONES, -PLANE, PLANE - 4 * ONES, 0 * PLANE],
        NOT_HERMITIAN: [scipy.sparse.tril(PLANE), PLANE + 0.01 * corner],
        NONFINITE: [PLANE + np.nan * corner],
        ILL_CONDITIONED: [grid(18, 17, free=True) + 1e-9 * ONES],
    }
    batch = Batch.of([each for group in cases.values() for each in group])
    flags = ("--assume", "spd", "--rcond", "1e-6")
    found = run_on(operation, batch, np.ones(N), *flags, "--device", device, code=3)
    expanded = run_on(operation, batch, np.ones(N), *flags, "--method", "lapack", code=3)
    expected = [status for status, group in cases.items() for _ in group]
    assert found["status"].tolist() == expanded["status"].tolist() == expected
    name = "x" if operation == "solve" else "logabsdet"
    assert np.allclose(found[name], expanded[name], 1e-13, 0, equal_nan=True)


@needs_library
@every_device
def test_only_the_lower_triangle_counts(device):
    a, b = typed(PLANE, "complex128"), sides(N, "complex128")
    expected = np.linalg.solve(dense(a), b)
    options = {"assume": "spd", "device": device}
    rounded = solved("solve", a + 1e-9j * scipy.sparse.triu(a, 1), b, **options)
    upper = solved("solve", scipy.sparse.triu(a), b, uplo="upper", **options)
    assert rounded.method == upper.method == DEFINITE_METHOD[device]
    assert_near(rounded.x, expected)
    assert_near(upper.x, expected)
    assert_near(solved("solve", a, b.conj(), transpose=True, **options).x, expected.conj())
    assert_near(batchsolve.factor(a, assume="spd").solve(b).x, expected)
    assert call("solve", a, b, scale=1j, **options).status == NOT_HERMITIAN


@needs_library
@every_device
def test_likelihoods_of_a_shared_matrix_and_of_a_sweep(device):
    b, shifts = sides((3, N, 1), "float64"), np.array([0, 1, 2.5])
    options = {"assume": "spd", "quadratic": True, "device": device}
    expected = np.log(grid_values(18, 17) + shifts[:, None]).sum(1)
    assert_near(solved("solve", PLANE, b, **options).logdet, expected[[0, 0, 0]], 2)
    assert_near(solved("solve", PLANE, b[0, :, 0], shift=shifts, **options).logdet, expected, 2)
    sweep = batchsolve.Sweep([PLANE, ONES], np.stack([np.ones(3), shifts], axis=-1))
    assert_near(solved("solve", sweep, b, **options).logdet, expected, 2)


@needs_library
@every_device
@pytest.mark.parametrize("triangle", ["lower", "upper"])
@pytest.mark.parametrize("adjoint", [False, True])
def test_the_other_triangle_is_not_read(device, triangle, adjoint):
    whole = typed(PLANE, "complex128") + 1j * ONES
    kept = (scipy.sparse.tril if triangle == "lower" else scipy.sparse.triu)(whole).tocsr()
    given = kept + np.nan * (whole - kept)
    a, b = [given, given - diagonal((4 + 1j) * (np.arange(N) == 9))], sides(N, "complex128")
    options = {"assume": triangle, "device": device}
    found = call("solve", a, b, adjoint=adjoint, shift=np.array([2.0, 0]), **options)
    assert (found.method, found.status.tolist()) in [(m, [0, SINGULAR]) for m in ("klu", "lu")]
    matrix = dense(kept + 2 * ONES)
    assert_near(found.x[0], np.linalg.solve(matrix.conj().T if adjoint else matrix, b))
    sign, logarithm = solved("slogdet", a, **options)
    assert np.allclose(sign, [np.exp(1j * N * np.angle(4 + 1j)), 0])
    assert np.allclose(logarithm, [N * np.log(abs(4 + 1j)), -np.inf])


@pytest.mark.parametrize("assume", ["spd", "lower"])
def test_a_large_job_is_verified_and_redone(assume):
    batch = Batch.of(2 * [grid(200, 200)])
    batch.with_data(batch.data * [[1], [np.nan]]).save("in.h5", np.ones(40000))
    flags = ("--assume", assume, "--device", "cpu", "--memory", "500M")
    assert run("solve", "in.h5", "out.h5", *flags).returncode == 3
    with h5py.File("in.h5", "r+") as file:
        file["A/data"][1] = 2 * batch.data[1]
    assert run("redo", "in.h5", "out.h5").returncode == 0
    assert run("verify", "in.h5", "out.h5").returncode == 0
    x = read("out.h5")[0]["x"]
    a = grid(200, 200) if assume == "spd" else scipy.sparse.tril(grid(200, 200))
    assert np.allclose(a @ x[0], 1, 1e-10)
    assert np.allclose(x[0], 2 * x[1], 1e-12)
    with h5py.File("out.h5", "r+") as file:
        file["x"][0, 5] *= 1.01
    assert run("verify", "in.h5", "out.h5").returncode == 3


def test_what_is_expanded_and_what_is_refused():
    def method_for(matrix, *flags):
        Batch.of([matrix]).save("in.h5", np.ones(matrix.shape[0]))
        flags = ("--assume", "spd", "--device", "cpu", "--dry-run", "--json", *flags)
        return json.loads(run("solve", "in.h5", "out.h5", *flags).stdout)["method"]

    assert method_for(grid(16, 16)) == method_for(np.eye(N) + 1) == "lapack"
    assert method_for(grid(3, 3), "--method", "superlu") == "superlu"
    assert "no --assume spd" in refusal("solve", "in.h5", "o.h5", "--assume=spd", "--method=klu")


def test_a_sparse_and_an_expanded_part_are_not_merged():
    Batch.of(2 * [PLANE]).save("in.h5", np.ones(N))
    for part, method in (0, "superlu"), (1, "lapack"):
        flags = ("--assume", "spd", "--method", method, "--items", f"{part}:{part + 1}")
        assert run("solve", "in.h5", f"{part}.h5", *flags).returncode == 0
    assert "stayed sparse" in refusal("merge", "all.h5", "0.h5", "1.h5")


@needs_library
@pytest.mark.gpu
@every_type
@pytest.mark.parametrize("name", ["cube", "saddle"])
def test_determinants_by_fronts(dtype, name):
    a = SYSTEMS[name]()
    a = (a[np.r_[1, 0, 2 : a.shape[0]]] * (np.exp(0.3j) if is_complex(dtype) else 1)).astype(dtype)
    found = solved("slogdet", [a, -2 * a], method="frontal")
    sign, logarithm = np.linalg.slogdet(dense(a))
    assert found.retries == 0
    assert_near(found.sign, sign * np.array([1, (-1) ** a.shape[0]]), a.shape[0])
    assert_near(found.logabsdet, logarithm + np.array([0, a.shape[0] * np.log(2)]), 10)
