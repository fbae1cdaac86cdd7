"""Small inputs that may lose their digits despite a small residual, and the options for them."""

import json
import shutil
import warnings

import batchsolve
import exact
import h5py
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from batchsolve import Sweep, write_input
from marks import DEVICES
from matrices import adjoint, normal
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    NOT_HERMITIAN,
    NOT_POSITIVE_DEFINITE,
    PENDING,
    SINGULAR,
    needs_library,
    read,
    refusal,
    run,
    solve_file,
    write,
)
from systems import grid_laplacian

SINGULAR_5 = [
    [105, 55, 51, 1, -28],
    [51, 93, -15, 27, -36],
    [19, 13, 97, 91, -36],
    [-35, 51, 31, 117, -44],
    [-20, 52, -28, 44, 208],
]


@pytest.fixture(params=DEVICES)
def job(request, folder):
    def run_job(operation, a, *flags, b=None, overlap=None, code=0):
        write_input("in.h5", a, b, overlap=overlap)
        return solve_file(operation, "in.h5", "--device", request.param, *flags, code=code)

    return run_job


def chain(n, middle=2.0, beside=-1.0):
    return middle * np.eye(n) + beside * (np.eye(n, k=1) + np.eye(n, k=-1))


def with_corner(a, value):
    a = np.array(a, float)
    a[0, 0] = value
    return a


def single(a):
    return np.asarray(a, np.float32)


def assert_failed(output, name, *statuses):
    assert np.isin(output["status"], statuses).all()
    assert np.isnan(output[name]).all()


UNITS = np.array([1e4, 1, 1])
CORRELATED = np.array([[1, 0.3, 0.2], [0.3, 1, 0.9], [0.2, 0.9, 1]]) * np.outer(UNITS, UNITS)
EIGENVALUES = {
    "penalty": (with_corner(chain(3), 1e20), None, [1, 3, 1e20]),
    "units": (
        single([np.roll(CORRELATED, (k, k), (0, 1)) for k in range(3)]),
        None,
        [[0.09463, 1.77537, 1e8]] * 3,
    ),
    "range": (single(np.diag([1e30, 1e-20])), None, [1e-20, 1e30]),
    "support": (with_corner(1000 * chain(4), 1e36), chain(4, 4 / 6, 1 / 6), [649.17]),
    "mass": (
        single([[2, 0, -1], [0, 2, -1], [-1, -1, 2]]),
        single([[1, 0, 0], [0, 1, 0.999998], [0, 0.999998, 1]]),
        [1 / 3],
    ),
}


@pytest.mark.parametrize("case", EIGENVALUES)
def test_eigenvalues(job, case):
    a, b, lowest = EIGENVALUES[case]
    found = job("eigh", a, overlap=b)["eigenvalues"]
    np.testing.assert_allclose(found[..., : np.shape(lowest)[-1]], lowest, rtol=1e-4)


@pytest.mark.parametrize("values", [np.r_[1e20, np.ones(25)], single([1e30, 1e-20])])
def test_singular_values(job, values):
    np.testing.assert_allclose(job("svd", np.diag(values))["S"], values, rtol=1e-6)


def test_a_singular_b(job):
    b = [[21.0, -6, -10, -13], [-6, 26, 13, -2], [-10, 13, 9, 4], [-13, -2, 4, 29]]
    found = job("eigh", chain(4), overlap=np.array(b), code=3)
    assert_failed(found, "eigenvalues", NOT_POSITIVE_DEFINITE)


@pytest.mark.parametrize(("dtype", "corner"), [("float64", 1e9), ("float32", 1e4)])
def test_one_triangle_beside_a_penalty(job, dtype, corner):
    a = np.triu(with_corner(chain(4), corner)).astype(dtype)
    assert_failed(job("solve", a, "--assume", "spd", b=a[0], code=3), "x", NOT_HERMITIAN)
    assert_failed(job("cholesky", a, code=3), "L", NOT_HERMITIAN)
    assert_failed(job("eigh", a, code=3), "eigenvalues", NOT_HERMITIAN)


def test_singular_matrices(job):
    a, kernel = (
        np.array(SINGULAR_5, float),
        np.exp(-(np.subtract.outer(*2 * [range(6)]) ** 2) / 5000),
    )
    assert_failed(job("solve", a, b=np.ones(5), code=3), "x", SINGULAR, ILL_CONDITIONED)
    assert_failed(job("inv", a, code=3), "inverse", SINGULAR, ILL_CONDITIONED)
    for each in [np.array([[8.0, -2, -6], [-2, 1, 1], [-6, 1, 5]]), kernel]:
        found = job("cholesky", each, code=3)
        assert_failed(found, "logdet", NOT_POSITIVE_DEFINITE, ILL_CONDITIONED)


YEARS, TIMES = np.linspace(1980, 2020, 100), np.linspace(0.5, 1.5, 1000)


def weighted(weight, dtype):
    a = np.array([[1, 0], [1, 1], [weight, 2 * weight], [1, 3]], dtype)
    return a, a.sum(1), [1, 1]


FITS = {
    "years": (single(np.c_[YEARS**0, YEARS]), single(14 + 0.02 * (YEARS - 1980)), [-25.6, 0.02]),
    "units": (single(np.c_[TIMES**0, 3000 * TIMES]), single(3 + TIMES), [3, 1 / 3000]),
    "weight": weighted(1e6, "float32"),
    "double weight": weighted(1e14, "float64"),
    "misfit": (single([[1, 1], [1, 1.00002], [1, 0.99998]]), single([3, 1.50002, 1.49998]), [1, 1]),
}


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("case", FITS)
def test_fits(job, case, form):
    a, b, x = FITS[case]
    found = job("lstsq", form(a), b=b)
    assert (found["rank"], found.summary["rank_deficient"]) == (2, 0)
    np.testing.assert_allclose(found["x"], x, rtol=1e-4)


def test_a_column_of_noise_is_dropped_and_counted(job):
    k = np.arange(50.0)
    a = np.array([np.c_[k**0, k, np.sin(np.pi * k)], np.c_[k**0, k, np.sin(k)]])
    found = job("lstsq", a, b=np.array(2 * [1 + k + np.cos(k)]))
    assert (found["rank"].tolist(), found.summary["rank_deficient"]) == ([2, 3], 1)
    np.testing.assert_allclose(
        found["x"][0], np.linalg.lstsq(a[0], 1 + k + np.cos(k))[0], atol=1e-9
    )


def test_the_count_of_deficient_items_includes_those_of_an_earlier_run(folder):
    write("in.h5", A=np.tile([np.ones((3, 2)), np.eye(3, 2)], (150, 1, 1)), b=np.ones((300, 3)))
    assert run("lstsq", "in.h5", "out.h5", "--time-limit", 0).returncode == 75
    done = run("lstsq", "in.h5", "out.h5", "--resume", "--json")
    assert json.loads(done.stdout)["rank_deficient"] == 150


@pytest.mark.parametrize(("dtype", "stretch"), [("float32", 1), ("float64", 3)])
def test_unknowns_in_other_units(job, dtype, stretch):
    units = 10.0 ** (stretch * np.array([-4, 4, 1, 2, -1, -4, 1, 0, -4, -2, -2, -3]))
    a, b = (chain(12, 4) * units).astype(dtype), np.ones(12, dtype)
    np.testing.assert_allclose(job("solve", a, b=b)["x"], exact.solution(a, b), rtol=1e-5)


def test_a_change_of_precision_hides_nothing(job):
    a, b = np.diag([1, 1e-30]), np.array([1, 1e-46])
    assert_failed(job("solve", a, "--precision", "single", b=b, code=3), "x", NONFINITE)
    a = np.outer(*2 * [single([0.1, 0.3])])
    found = job("solve", a, "--precision", "double", b=single([1, 1]), code=3)
    assert_failed(found, "x", ILL_CONDITIONED)


def test_sparse_systems_that_are_hard_for_lu(job):
    n, ones = 10_000, np.ones((9_999, 1))
    arrow = scipy.sparse.block_array([[scipy.sparse.eye_array(n - 1), ones], [ones.T, None]])
    b = np.r_[np.full(n - 1, 0.1), 0.7 * (n - 1)]
    np.testing.assert_allclose(job("solve", arrow, b=b)["x"], np.r_[np.full(n - 1, 0.7), -0.6])
    growing = np.eye(80) - np.tri(80, k=-1)
    growing[:, -1] = 1
    x = np.random.default_rng(0).uniform(1, 2, 80)
    found = job("solve", scipy.sparse.csr_array(growing), b=growing @ x)
    np.testing.assert_allclose(found["x"], x, rtol=1e-11)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_sweep_through_a_dirac_point(job, dtype):
    basis = np.zeros((5, 2, 2), dtype)
    basis[[0, 1, 3], 0, 1] = basis[[0, 2, 4], 1, 0] = 1
    lattice, points = [[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]], [[1 / 3, 2 / 3], [0.33, 2 / 3]]
    found = job("inv", Sweep(basis, None, lattice, points), code=3)
    assert found["status"].tolist() in ([ILL_CONDITIONED, 0], [SINGULAR, 0])
    assert np.isnan(found["inverse"][0]).all()


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array], ids=["dense", "sparse"])
def test_a_sweep_through_a_resonance(job, form):
    squares = np.sqrt([2, 2.001]) ** 2
    sweep = Sweep([form(np.diag([2.0, 5])), form(np.eye(2))], np.c_[[1, 1], -squares])
    found = job("solve", sweep, b=np.ones(2), code=3)
    assert found["status"].tolist() == [ILL_CONDITIONED, 0]
    np.testing.assert_allclose(found["x"], [[np.nan] * 2, 1 / ([2, 5] - squares[1])])


def test_an_inverse_can_be_factored(job):
    inverse = job("inv", scipy.linalg.hilbert(10))["inverse"]
    assert job("cholesky", inverse)["logdet"] == pytest.approx(121.26, abs=0.01)


@pytest.mark.parametrize(
    ("operation", "name"), [("solve", "x"), ("inv", "inverse"), ("cholesky", "L")]
)
def test_the_options_for_ill_conditioned_items(job, operation, name):
    a = np.array([[[1, 1], [1, 1 + gap]] for gap in [2.0**-51, 2.0**-20, 1]])
    given = {"b": np.ones((3, 2)) if operation == "solve" else None, "code": 3}
    plain, kept = job(operation, a, **given), job(operation, a, "--keep-ill-conditioned", **given)
    assert plain["status"].tolist() == kept["status"].tolist() == [ILL_CONDITIONED, 0, 0]
    assert np.isnan(plain[name][0]).all()
    assert np.isfinite(kept[name]).all()
    np.testing.assert_allclose(plain["rcond"][:2], [2.0**-53, 2.0**-22], rtol=0.01)
    strict = job(operation, a, "--rcond", 1e-5, **given)
    assert strict["status"].tolist() == [ILL_CONDITIONED, ILL_CONDITIONED, 0]
    lenient = job(operation, a, "--rcond", 1e-20, **given | {"code": 0})
    np.testing.assert_allclose(lenient[name], kept[name])


@needs_library
def test_those_options_in_python():
    a = np.array([[1, 1], [1, 1 + 2.0**-51]])
    with warnings.catch_warnings(action="ignore", category=batchsolve.FailedItemsWarning):
        plain, kept = batchsolve.inv(a), batchsolve.inv(a, keep_ill_conditioned=True)
        factored = batchsolve.cholesky(a)
    assert plain.status == kept.status == factored.status == ILL_CONDITIONED
    assert np.isnan(plain.inverse).all()
    assert 0 < factored.rcond < 2e-16
    np.testing.assert_allclose(kept.inverse, exact.inverse(a))
    np.testing.assert_allclose(batchsolve.inv(a, rcond=1e-20).inverse, exact.inverse(a))


def test_a_threshold_needs_the_check(folder):
    write("in.h5", A=np.eye(2))
    assert "--no-check" in refusal("inv", "in.h5", "out.h5", "--rcond", 1e-3, "--no-check")


def test_verify_finds_a_singular_matrix_that_passed(folder):
    a = np.array([np.eye(5), SINGULAR_5])
    write("in.h5", A=a, b=a.sum(2))
    assert run("solve", "in.h5", "out.h5").returncode == 3
    with h5py.File("out.h5", "r+") as file:
        file["x"][1], file["status"][1], file["rcond"][1], file["residual"][1] = 1, 0, 0.26, 0
    done = run("verify", "in.h5", "out.h5", "--json")
    assert done.returncode != 0
    assert json.loads(done.stdout)["first_wrong"][0]["status"] in ("singular", "ill_conditioned")


def test_a_partial_file_resumes_with_the_tolerance_that_it_records(folder):
    write("in.h5", A=np.tile(np.eye(3), (4, 1, 1)), b=np.ones((4, 3)))
    assert run("solve", "in.h5", "out.h5").returncode == 0
    with h5py.File("out.h5", "r+") as file:
        file.attrs.modify("tolerance", 3e-9)
        file["status"][2:] = PENDING
    shutil.move("out.h5", "out.h5.partial")
    done = run("solve", "in.h5", "out.h5", "--resume")
    assert done.returncode == 0, done.stderr
    assert read("out.h5")[1]["tolerance"] == 3e-9


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("rate", [1.01, 1.00001])
def test_a_small_column_that_depends_on_another_but_for_rounding(job, form, rate):
    net, b = np.array([19.99, 5.49, 102.3, 47.1, 8.25, 63.7]), np.array([1.0, 2, 3, 4, 5, 7])
    a = np.c_[net**0, net, net * rate - net]
    found = job("lstsq", form(a), b=b)
    assert found["rank"] == 2
    np.testing.assert_allclose(found["x"], np.linalg.lstsq(a, b)[0], rtol=1e-6)


def test_heavy_rows_that_disagree(job):
    w = 10.0 ** np.array([6, 8, 10, 12])
    a = np.array([[[1, 0], [1, 1], [k, 3 * k], [k, 3 * k], [1, 3]] for k in w])
    b = np.array([[1, 2, 4 * k, 4.1 * k, 4] for k in w])
    np.testing.assert_allclose(job("lstsq", a, b=b)["x"], [*map(exact.solution, a, b)], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_matrix_of_low_rank_in_its_own_basis_is_hermitian(job, dtype):
    root = normal(np.random.default_rng(0), (50, 8, 2), dtype).astype(dtype)
    density = root @ adjoint(root)
    values, basis = np.linalg.eigh(density)
    found = job("eigh", adjoint(basis) @ density @ basis)["eigenvalues"]
    np.testing.assert_allclose(found, values, atol=1e-4)


@pytest.mark.parametrize(("dtype", "penalty"), [("float64", 1e20), ("float64", 1e15), ("f4", 1e8)])
def test_many_penalties_hide_no_asymmetry(job, dtype, penalty):
    a = scipy.linalg.block_diag(penalty, penalty, [[2, -1], [1.5, 2]]).astype(dtype)
    assert_failed(job("eigh", a, code=3), "eigenvalues", NOT_HERMITIAN)


def test_graded_couplings_with_a_zero_diagonal(job):
    couplings = 10.0 ** np.random.default_rng(0).integers(-8, 9, (30, 3))
    a = np.array([np.diag(each, 1) + np.diag(each, -1) for each in couplings])
    np.testing.assert_allclose(job("eigh", a)["eigenvalues"], [*map(exact.eigenvalues, a)], 1e-3)


def test_a_constraint_on_all_unknowns_raises_no_false_alarm(job):
    ones = np.ones((70 * 70, 1))
    a = scipy.sparse.block_array([[grid_laplacian(70, 70), ones], [ones.T, None]], dtype="f4")
    x = np.r_[np.random.default_rng(0).uniform(1, 2, len(ones)), 0]
    np.testing.assert_allclose(job("solve", a, b=single(a @ x))["x"], x, atol=1e-3)
