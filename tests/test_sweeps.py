"""Sweeps, against the batch that NumPy expands from the same terms."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.sparse
from batchsolve import Sweep, write_input
from marks import every_device_option, every_type
from matrices import adjoint, definite, eps, hermitian
from program import NONFINITE, assert_refused, run, solve_file, write
from public import public_file
from systems import sides


def expand(sweep):
    weights = sweep.coefficients
    if weights is None:
        weights = np.exp(2j * np.pi * (np.asarray(sweep.points) @ np.transpose(sweep.lattice) % 1))
    terms = [each.toarray() if scipy.sparse.issparse(each) else each for each in sweep.basis]
    return np.tensordot(np.asarray(weights, complex), np.array(terms, complex), 1)


def weighted(dtype, n=5, seed=0):
    """Positive definite."""
    weights = np.random.default_rng(seed).uniform(0.5, 2, (4, 9, 3)).astype(np.finfo(dtype).dtype)
    return Sweep(definite(3, n, dtype) + np.eye(n, dtype=dtype) * (seed + 1), weights)


def periodic(dtype, n=5, seed=0, reach=1):
    """Positive definite, as the term at the origin dominates."""
    hops = sides((2, n, n), dtype, seed + 1)
    basis = np.concatenate([[np.eye(n, dtype=dtype) * 12 * n], hops, adjoint(hops)])
    lattice = reach * np.array([[0, 0], [1, 0], [1, -2], [-1, 0], [-1, 2]])
    return Sweep(basis, None, lattice, np.random.default_rng(seed).uniform(-1, 1, (4, 9, 2)))


def graphene(dtype, points):
    basis = np.zeros((5, 2, 2), dtype)
    basis[[0, 1, 3], 0, 1] = basis[[0, 2, 4], 1, 0] = 1
    return Sweep(basis, None, [[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]], points)


def assert_close(found, expected, dtype):
    assert np.abs(found - expected).max() <= 2000 * eps(dtype) * np.abs(expected).max()


def solve_sweep(operation, sweep, *flags, b=None, overlap=None, **options):
    write_input("in.h5", sweep, b, overlap=overlap)
    return solve_file(operation, "in.h5", *flags, **options)


@every_device_option
@every_type
@pytest.mark.parametrize("form", [weighted, periodic])
def test_every_operation(folder, device, dtype, form):
    sweep, b = form(dtype), sides((5,), dtype)
    a = expand(sweep)
    x = np.linalg.inv(a) @ b
    for operation, name, expected in [
        ("eigh", "eigenvalues", np.linalg.eigvalsh(a)),
        ("svd", "S", np.linalg.svd(a, compute_uv=False)),
        ("cholesky", "L", np.linalg.cholesky(a)),
        ("inv", "inverse", np.linalg.inv(a)),
        ("solve", "x", x),
        ("lstsq", "x", x),
    ]:
        assert_close(solve_sweep(operation, sweep, *device, b=b)[name], expected, dtype)


@every_device_option
@pytest.mark.parametrize("swept", ["A", "B", "AB"])
def test_an_overlap_matrix(folder, device, swept):
    sweeps = periodic("complex128"), periodic("complex128", seed=3)
    a, b = map(expand, sweeps)
    first, second = sweeps[0] if "A" in swept else a, sweeps[1] if "B" in swept else b
    found = solve_sweep("eigh", first, "--b", "/B", *device, overlap=second, ranks=2)
    vectors = found["eigenvectors"]
    assert_close(b @ vectors * found["eigenvalues"][..., None, :], a @ vectors, "float64")
    assert_close(adjoint(vectors) @ b @ vectors, np.eye(5), "float64")


@every_device_option
@pytest.mark.parametrize("uplo", [[], ["--uplo", "lower"]], ids=["whole", "lower"])
def test_sparse_terms_through_resonances(folder, device, uplo):
    n, omega = 40, np.linspace(0.05, 2, 300)
    stiffness = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    terms = [stiffness, scipy.sparse.eye_array(n)]
    weights = np.stack([omega**0, -(omega**2) + (0 if uplo else 1e-3j * omega)], -1)
    stored = Sweep([scipy.sparse.tril(each) for each in terms] if uplo else terms, weights)
    b = sides((n,), "float64")
    found = solve_sweep("solve", stored, *device, *uplo, b=b)
    assert np.allclose(found["x"], np.linalg.inv(expand(Sweep(terms, weights))) @ b, rtol=1e-7)


@every_device_option
def test_far_lattice_vectors_in_single_precision(folder, device):
    sweep = periodic("complex64", reach=100_000)
    found = solve_sweep("inv", sweep, *device, "--precision", "single")["inverse"]
    assert found.dtype == np.complex64
    assert np.abs(found @ expand(sweep) - np.eye(5)).max() < 50 * eps("float32")


@every_device_option
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("job", [["eigh"], ["eigh", "--values-only"], ["svd"]], ids=" ".join)
def test_terms_that_cancel_raise_no_false_alarm(folder, device, dtype, job):
    write_input("in.h5", graphene(dtype, np.moveaxis(np.mgrid[:30, :30], 0, -1) / 30))
    assert run(job[0], "in.h5", "out.h5", *job[1:], *device).returncode == 0
    assert run("verify", "in.h5", "out.h5").returncode == 0
    with h5py.File("out.h5", "a") as file:
        values = file["S" if job == ["svd"] else "eigenvalues"]
        assert np.abs(values[10, 20]).max() < 20 * eps(dtype)
        values[10, 20] = [0.1, 0.1]
    assert run("verify", "in.h5", "out.h5").returncode == 3


@every_device_option
def test_a_bad_weight_fails_only_its_item(folder, device):
    sweep = weighted("float64")
    sweep.coefficients[1, 2, 0], sweep.coefficients[3, 0, 2] = np.nan, np.inf
    found = solve_sweep("eigh", sweep, *device, "--items", "9:", code=3)
    assert np.flatnonzero(found["status"] == NONFINITE).tolist() == [2, 18]
    assert np.count_nonzero(found["status"]) == 2


def test_a_dry_run_and_inspect(folder):
    write_input("in.h5", periodic("complex128"))
    done = run("eigh", "in.h5", "out.h5", "--dry-run", "--json")
    assert json.loads(done.stdout)["items"] == 36
    assert not Path("out.h5").exists()
    assert "5 terms" in run("inspect", "in.h5").stdout
    (item,) = json.loads(run("inspect", "in.h5", "--item", 10, "--json").stdout)["arrays"]
    assert_close(np.dot(item["values"], [1, 1j]), expand(periodic("complex128"))[1, 1], "float64")


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ({"coefficients": (7, 4)}, ["(3, 2, 2)", "(7, 4)"]),
        ({"lattice": (2, 3), "points": (7, 3)}, ["(3, 2, 2)", "(2, 3)"]),
        ({"lattice": (3, 3), "points": (7, 2)}, ["(3, 3)", "(7, 2)"]),
        ({"lattice": (3, 3)}, ["no points", "--grid"]),
        ({}, ["lattice and points", "neither"]),
    ],
)
def test_shapes_that_disagree(folder, shapes, words):
    parts = {f"A/{name}": np.ones(shape) for name, shape in shapes.items()}
    write("in.h5", **{"A/basis": hermitian(3, 2, "float64")}, **parts)
    assert_refused(run("eigh", "in.h5", "out.h5"), *words)


CHAIN = """a chain
1
3
2 1 2
-1 0 0 1 1 -2.0 -1.0
0 0 0 1 1 0.5 0.0
1 0 0 1 1 -2.0 1.0
"""


def test_a_wannier_model_with_degeneracies(folder):
    Path("chain_hr.dat").write_text(CHAIN)
    Path("k.txt").write_text("0.1 0 0\n0.35 0.5 0.5\n")
    for flags, k in [(["--grid", "4x1x1"], np.arange(4) / 4), (["--points", "k.txt"], [0.1, 0.35])]:
        done = run("import", "in.h5", "--wannier", "chain_hr.dat", *flags, "--force")
        assert done.returncode == 0, done.stderr
        band = 0.5 + ((-2 + 1j) * np.exp(2j * np.pi * np.array(k))).real
        assert np.allclose(solve_file("eigh", "in.h5")["eigenvalues"].ravel(), band)
    Path("cut_hr.dat").write_text(CHAIN[:-9])
    assert_refused(run("import", "no.h5", "--wannier", "cut_hr.dat", "--grid", "2x2x2"), "line 7")


@every_device_option
def test_silicon(folder, device):
    model = public_file("batches/wannier/silicon_hr.dat")
    numbers = np.array(model.read_text().split("\n", 1)[1].split(), float)
    n, terms = numbers[:2].astype(int)
    rows = numbers[2 + terms :].reshape(terms, n, n, 7).swapaxes(1, 2)
    basis = (rows[..., 5] + 1j * rows[..., 6]) / numbers[2 : 2 + terms, None, None]
    points = np.moveaxis(np.mgrid[:6, :5, :4], 0, -1) / [6, 5, 4]
    assert run("import", "in.h5", "--wannier", model, "--grid", "6x5x4").returncode == 0
    expected = np.linalg.eigvalsh(expand(Sweep(basis, None, rows[:, 0, 0, :3], points)))
    assert_close(solve_file("eigh", "in.h5", *device)["eigenvalues"], expected, "float64")


def test_verify_allows_for_rounding_near_a_resonance(folder):
    omega = np.linspace(1.04, 1.06, 200)
    terms = [np.diag([1.1, 1.10011]), np.eye(2)]
    write_input("in.h5", Sweep(terms, np.stack([omega**0, -(omega**2)], -1)), [1.0, 1.0])
    assert run("solve", "in.h5", "out.h5", "--precision", "single").returncode == 0
    assert run("verify", "in.h5", "out.h5").returncode == 0


def test_a_stopped_sweep_resumes(folder):
    write_input("in.h5", periodic("complex128"))
    whole = solve_file("eigh", "in.h5")
    assert run("eigh", "in.h5", "out.h5", "--time-limit", 0).returncode == 75
    assert run("eigh", "in.h5", "out.h5", "--resume").returncode == 0
    with h5py.File("out.h5") as file:
        assert np.array_equal(file["eigenvectors"], whole["eigenvectors"])
