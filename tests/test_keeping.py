"""The options that keep less of each item, against NumPy."""

import json

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from batchsolve import Csr, Sweep
from marks import every_type
from matrices import adjoint, hermitian, with_spectrum
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    NOT_POSITIVE_DEFINITE,
    assert_refused,
    run,
    solve_file,
    write,
)
from staged import (
    assert_near,
    by_matlab_file,
    every_way,
    gradient_and_curvature,
    in_memory,
    model,
    on_grid,
    random,
    ways,
)


def assert_same(found, expected):
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found, expected)


@every_way
def test_rows_are_those_of_the_whole_result(call):
    a, rows = hermitian((2, 3), 6, "complex64"), [5, 0, 2, 2]
    cases = [
        ("solve", random(6, "complex64"), "x"),
        ("lstsq", random((2, 3, 6, 2), "complex64"), "x"),
        ("inv", None, "inverse"),
        ("eigh", None, "eigenvectors"),
    ]
    for operation, b, name in cases:
        whole, found = call(operation, a, b), call(operation, a, b, rows=rows)
        assert found.pop("rows").tolist() == rows
        assert found.keys() == whole.keys()
        for each in whole:
            assert_same(found[each], whole[each][:, :, rows] if each == name else whole[each])


def test_rows_from_a_dataset_and_from_yaml(folder):
    a = hermitian(2, 5, "float64")
    write("in.h5", A=a, sensors=np.array([4, 1], "uint8"))
    found = solve_file("inv", "in.h5", "--rows", "/sensors")
    assert_near(found["inverse"], np.linalg.inv(a)[:, [4, 1]])
    assert found.attributes["format_version"] == 2
    assert solve_file("inv", "in.h5").attributes["format_version"] == 1
    (folder / "job.yaml").write_text(
        "operation: inv\ninput: in.h5\noutput: out.h5\nrows: [4, 1]\nmean_over: [0]\nshift: -1j"
    )
    assert run("run", "job.yaml").returncode == 0
    shown = json.loads(run("inspect", "out.h5", "--item", 0, "--json").stdout)["datasets"]
    assert shown["rows"]["values"] == [4, 1]
    expected = np.linalg.inv(a - 1j * np.eye(5))[:, [4, 1]].mean(0)
    assert_near(np.array(shown["inverse_mean"]["values"]) @ [1, 1j], expected)


@every_way
def test_diagonals(call):
    a = hermitian(3, 5, "complex128") + 12 * np.eye(5)
    found = call("inv", a, diagonal=True)
    assert "inverse" not in found
    assert_near(found["inverse_diagonal"], np.einsum("kii->ki", np.linalg.inv(a)))
    some = call("inv", a, diagonal=True, rows=[3, 1])["inverse_diagonal"]
    assert_same(some, found["inverse_diagonal"][:, [3, 1]])
    found = call("cholesky", a, diagonal=True)
    assert_near(found["L_diagonal"], np.einsum("kii->ki", np.linalg.cholesky(a)))
    assert_near(found["logdet"], np.linalg.slogdet(a)[1])


@every_way
@pytest.mark.parametrize("shape", [(7, 4), (3, 40)])
def test_a_subset_of_singular_values(call, shape):
    a = random((5, *shape), "complex64")
    whole = call("svd", a)
    for subset in (0, 2), (-2, None):
        found, part = call("svd", a, subset=subset), slice(*subset)
        assert_same(found["S"], whole["S"][:, part])
        assert_same(found["U"], whole["U"][:, :, part])
        assert_same(found["Vh"], whole["Vh"][:, part])
    assert_near(call("svd", a, subset=(1, 2), values_only=True)["S"], whole["S"][:, 1:2], "f", 50)


@in_memory
@every_type
@pytest.mark.parametrize("n", [1, 5, 40, 140])
def test_the_parts_of_a_gaussian_likelihood(call, dtype, n):
    x, b = random((3, n, 2 * n), dtype), random((3, n, 2), dtype, seed=1)
    units = np.logspace(0, 3, n)
    a = ((x @ adjoint(x) + np.eye(n)) * np.outer(units, units)).astype(dtype)
    a = (a + adjoint(a)) / 2
    wide = a.astype("complex128")
    expected = np.einsum("kij,kij->kj", b.conj(), np.linalg.solve(wide, b))
    found = call("solve", a, b, assume="spd", quadratic=True)
    assert found["quadratic"].dtype == found["logdet"].dtype == np.finfo(dtype).dtype
    assert_near(found["quadratic"], expected.real, dtype, 200)
    assert_near(found["logdet"], np.linalg.slogdet(wide)[1], dtype, 50)
    general = call("solve", a, b[..., 0], quadratic=True)
    assert sorted(general) == ["quadratic", "rcond", "residual", "status"]
    assert_near(general["quadratic"], expected[:, 0], dtype, 500)


@every_way
def test_a_likelihood_of_items_that_fail_or_are_retried(call):
    nearly = np.array([[1, 1 - 2.0**-50], [1 - 2.0**-50, 1]])
    a = np.array([np.eye(2), -np.eye(2), nearly, 1e-300 * np.eye(2), np.diag([1, 1e-17])])
    b = np.array([[1, 2], [1, 2], [1, 1], [1e10, 0], [1, 0]], float)
    found = call("solve", a, b, assume="spd", quadratic=True)
    assert found["status"].tolist() == [0, NOT_POSITIVE_DEFINITE, 0, NONFINITE, 0]
    np.testing.assert_allclose(found["quadratic"], [5, np.nan, 1, np.nan, 1], rtol=1e-9)
    expected = [0, np.nan, -49 * np.log(2), np.nan, np.log(1e-17)]
    np.testing.assert_allclose(found["logdet"], expected, rtol=1e-9)
    found = call("solve", a[0], 1e200 * b[0], assume="spd", quadratic=True)
    assert found["status"] == NONFINITE
    assert np.isnan([found["logdet"], found["rcond"], found["residual"]]).all()


@in_memory
def test_an_ill_conditioned_item_keeps_its_rcond(call):
    a = np.array([[1, 1], [1, 1 + 2.0**-52]])
    for keeps in False, True:
        found = call("inv", a, diagonal=True, keep_ill_conditioned=keeps)
        assert found["status"] == ILL_CONDITIONED
        assert found["rcond"] < 1e-15
        assert np.isfinite(found["inverse_diagonal"]).all() == keeps


@every_way
def test_the_quadratic_form_of_a_sparse_matrix(call):
    a = scipy.sparse.random_array((30, 30), density=0.1, rng=0) + 3 * scipy.sparse.eye_array(30)
    b = random((4, 30, 2))
    found = call("solve", Csr(a.indptr, a.indices, a.data), b, quadratic=True)
    assert_near(found["quadratic"], np.einsum("kij,kij->kj", b, np.linalg.inv(a.toarray()) @ b))


@every_way
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_projections(call, dtype):
    a = hermitian((2, 3), 5, dtype) + np.diag(8 * np.arange(5)).astype(dtype)
    w, v = np.linalg.eigh(a.astype("complex128"))
    found = call("eigh", a, project="basis")
    assert_near(found["projections"], np.abs(v) ** 2, dtype)
    assert_same(found["eigenvectors"], call("eigh", a)["eigenvectors"])
    for given in random((3, 5, 7), "complex128"), random((5, 2), "float32"):
        found = call("eigh", a, project=given, subset=(-2, None), values_only=True)
        assert "eigenvectors" not in found
        assert_near(found["eigenvalues"], w[..., -2:], dtype)
        assert_near(found["projections"], np.abs(adjoint(given) @ v[..., -2:]) ** 2, dtype)


@every_way
def test_mulliken_weights(call):
    a, b = hermitian(4, 5, "complex128"), 0.05 * hermitian((), 5, "complex128", 1) + np.eye(5)
    v = np.array([scipy.linalg.eigh(each, b)[1] for each in a])
    found = call("eigh", np.tril(a), np.tril(b), uplo="lower", project="basis", values_only=True)
    assert_near(found["projections"], (v.conj() * (b @ v)).real)
    assert_near(found["projections"].sum(1), np.ones((4, 5)))


@in_memory
@every_type
@pytest.mark.parametrize("extra", [0, 30, 70])
def test_equal_values_share_their_projections(call, dtype, extra):
    values = np.r_[-2, -2, -2, 0, 0, 1, 1.001, 3 + np.arange(extra) // 2]
    a = np.array([with_spectrum(np.random.default_rng(k), values, dtype) for k in range(6)])
    same = values[:, None] == values
    sharing = same / same.sum(0)
    expected = np.abs(np.linalg.eigh(a)[1]) ** 2 @ sharing
    found = call("eigh", a.astype(dtype), project="basis")["projections"]
    assert_near(found[..., :5], expected[..., :5], dtype)
    assert_near(found[..., 7:], expected[..., 7:], dtype)
    # Rounding mixes the vectors of 1 and 1.001, so only their sum is that of the reference. They
    # are no group all the same, and each has the projections of its own vector.
    assert_near(found[..., 5:7].sum(-1), expected[..., 5:7].sum(-1), dtype)
    assert_near(found, np.abs(call("eigh", a.astype(dtype))["eigenvectors"]) ** 2 @ sharing, dtype)
    cut = call("eigh", a.astype(dtype), project="basis", subset=(1, 4))["projections"]
    assert_same(cut, found[..., 1:4])


@in_memory
def test_the_small_values_of_a_graded_matrix_are_no_group(call):
    a = np.array([[1e20, -1, 0], [-1, 2, -0.5], [0, -0.5, 3]])
    found = call("eigh", a, project="basis")["projections"]
    assert_near(found[1:, :2], np.linalg.eigh(a[1:, 1:])[1] ** 2)


@every_way
@pytest.mark.parametrize("large", [50, 1e3, 1e8, 1e20])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_large_entry_joins_no_values_and_parts_none(call, dtype, large):
    """A ring has pairs of equal values, and its neighbouring pairs are 0.1% apart."""
    ring = 20 * np.eye(40) - np.roll(np.eye(40), 1, 0) - np.roll(np.eye(40), -1, 0)
    a = scipy.linalg.block_diag(ring, 20 * large).astype(dtype)
    chain = a - np.triu(a, 30) - np.tril(a, -30)
    found = call("eigh", np.stack([a, chain]), project="basis", values_only=True)["projections"]
    assert np.allclose(found[0, :40, :40], 1 / 40, atol=2e-3)
    expected = np.linalg.eigh(chain[:40, :40].astype(float))[1] ** 2
    assert np.allclose(found[1, :40, :40], expected, atol=2e-3)


@every_way
def test_kept_results_that_underflow_fail(call):
    a, b = np.float32([[[2, 1], [1, 2]]] * 3), np.float32([[1e-24, 2e-24], [0, 0], [1, 1e-24]])
    assert call("solve", a, b, quadratic=True)["status"].tolist() == [NONFINITE, 0, 0]
    assert call("eigh", a, project=b[..., None])["status"].tolist() == [NONFINITE, 0, 0]
    assert call("lstsq", a, b, rss=True)["status"].tolist() == [NONFINITE, 0, 0]


def graphene():
    basis = np.zeros((5, 2, 2), complex)
    basis[:3, 0, 1] = basis[[0, 3, 4], 1, 0] = 1
    return Sweep(basis, lattice=np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]], float))


@every_way
def test_a_dirac_point_is_a_group(call):
    found = call("eigh", graphene(), grid=(3, 3), project=np.array([1, 1j]), derivatives=True)
    assert_near(found["projections"][1, 2], [[1, 1]])
    assert np.abs(found["gradient"][1, 2]).max() < 1e-13
    assert not found["curvature"][1, 2].any()


@every_way
@pytest.mark.parametrize(("dtype", "n"), [("complex128", 3), ("complex64", 2), ("complex128", 35)])
def test_derivatives(call, dtype, n):
    gradient, curvature = gradient_and_curvature(*on_grid(model(n, dtype), 3, 4))
    found = call("eigh", model(n, dtype), grid=(3, 4), derivatives=True, values_only=True)
    assert_near(found["gradient"], gradient, dtype, 1e4)
    assert_near(found["curvature"], curvature, dtype, 1e5)
    assert_same(found["curvature"], -np.swapaxes(found["curvature"], 2, 3))


@ways(by_matlab_file)
def test_derivatives_in_a_matlab_file(call):
    h, slopes = on_grid(model(), 3, 4)
    _, curvature = gradient_and_curvature(h, slopes)
    assert_near(call("eigh", model(), grid=(3, 4), derivatives=True)["curvature"], curvature)
    found = call("eigh", model(), grid=(3, 4), derivatives=True, histogram=(0, 1, 1))
    above = np.linalg.eigvalsh(h)[..., None, None, :] > 1
    assert_near(found["curvature_above"], (curvature * above).sum(-1).mean((0, 1)))
    assert found["edges"].tolist() == [0, 1]


@in_memory
@pytest.mark.parametrize("is_sparse", [False, True])
def test_derivatives_of_a_scaled_triangle_agree_with_differences(call, is_sparse):
    lattice, basis = model().lattice, np.tril(model().basis)
    basis = [scipy.sparse.csr_array(each) for each in basis] if is_sparse else basis
    options = {"uplo": "lower", "scale": np.array([[2.0], [-1.0]]), "offset": np.diag([0, 3, 5.0])}

    def at(points, **more):
        return call("eigh", Sweep(basis, lattice=lattice, points=points), **options, **more)

    points, step = random((4, 2)), np.array([0, 1e-6])
    slope = (at(points + step)["eigenvalues"] - at(points - step)["eigenvalues"]) / 2e-6
    assert_near(at(points, derivatives=True)["gradient"][:, :, 1], slope, factor=1e8)


@in_memory
def test_a_failed_item_is_nan_in_every_result(call):
    points = np.array([[0.1, 0.2], [np.nan, 0], [0.3, 0.4]])
    vectors = np.array([1, 1, np.inf])[:, None, None] * np.ones((3, 2))
    sweep = Sweep(model().basis, lattice=model().lattice, points=points)
    found = call("eigh", sweep, derivatives=True, project=vectors)
    assert found.pop("status").tolist() == [0, NONFINITE, NONFINITE]
    for each in found.values():
        assert np.isfinite(each[0]).all()
        assert np.isnan(each[1:]).all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("inv --rows 1,4", ["--rows lists 4", "(4, 4)"]),
        ("inv --rows -1", ["--rows lists -1"]),
        ("inv --rows 1,,2", ["got '1,,2'"]),
        ("inv --rows 0:2", ["got '0:2'", "3,17,40"]),
        ("inv --rows /half", ["--rows", "0.5", "whole"]),
        ("inv --rows /wide", ["--rows", "(2, 3)"]),
        ("cholesky --rows 1", ["--rows"]),
        ("eigh --rows 1 --values-only", ["--rows", "--values-only"]),
        ("solve --rows 1 --quadratic", ["--rows", "--quadratic"]),
        ("solve --diagonal", ["square", "x (4,)"]),
        ("eigh --diagonal --subset 0:2", ["square", "eigenvectors (4, 2)"]),
        ("svd --subset 3:5", ["4 values"]),
        ("eigh --project /wide", ["project has shape (2, 3)", "4 x 4"]),
        ("eigh --project /many", ["project has shape (5, 4, 1)", "(3,)"]),
        ("eigh --derivatives", ["lattice"]),
    ],
)
def test_refusals(folder, arguments, words):
    arrays = {"half": [0.5], "wide": np.ones((2, 3)), "many": np.ones((5, 4, 1))}
    write("in.h5", A=hermitian(3, 4, "float64"), b=np.ones(4), **arrays)
    operation, *flags = arguments.split()
    assert_refused(run(operation, "in.h5", "out.h5", *flags), *words)
