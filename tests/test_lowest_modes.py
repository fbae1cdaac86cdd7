"""`eigh` of sparse matrices by Lanczos, against LAPACK and closed forms."""

import json
import shutil

import batchsolve
import c_plan
import h5py
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from hypothesis import given, strategies
from marks import every_type
from matrices import is_complex
from program import (
    NONFINITE,
    NOT_HERMITIAN,
    NOT_POSITIVE_DEFINITE,
    assert_same_bits,
    needs_library,
    read,
    refusal,
    run,
    solve_file,
    write,
)
from sparse_models import (
    LUMPS,
    ONES,
    PENCILS,
    PLANE,
    assert_modes,
    assert_pairs,
    beam,
    consistent_mass,
    diagonal,
    finite_values,
    grid,
    grid_values,
    line,
    with_phases,
)

pytestmark = pytest.mark.usefixtures("folder")


def modes(a, b=None, count=6, **options):
    return batchsolve.eigh(a, b, subset=(0, count), method="lanczos", device="cpu", **options)


def assert_nearest(a, b, count, near, dtype="float64"):
    a, b = a.astype(dtype), None if b is None else b.astype(dtype)
    assert_modes(a, b, modes(a, b, count, near=near), count, near)


@needs_library
@pytest.mark.parametrize("near", [None, 0.0, 1.0, 4.0, -50.0, 1e4])
@pytest.mark.parametrize("name", PENCILS)
def test_every_copy_is_found(name, near):
    for count in 1, 2, 10, 30:
        assert_nearest(*PENCILS[name], count, near)


@needs_library
@every_type
@given(strategies.integers(1, 50), strategies.integers(0, 2**32))
def test_random_pencils(dtype, n, seed):
    rng = np.random.default_rng(seed)
    half = scipy.sparse.random_array((n, n), density=min(1, 2 / n), rng=rng)
    a, b = (half + half.T + diagonal(rng.integers(-1, 3, n) * 1.0)).tocsr(), consistent_mass(n)
    if is_complex(dtype):
        a, b = with_phases(a, 1), with_phases(b, 2)
    near = rng.choice([None, 0.0, rng.normal()])
    assert_nearest(a, b if rng.random() < 0.5 else None, int(rng.integers(1, n + 1)), near, dtype)


@needs_library
@pytest.mark.parametrize("digits", [3, 10, 50])
def test_small_values_keep_their_digits(digits):
    units = diagonal(10 ** np.random.default_rng(digits).uniform(-digits, digits, 324))
    graded = units @ (PLANE + ONES) @ units
    penalties = diagonal(10.0 ** (digits + 17) * (np.arange(324) < 18))
    for a, b, expected in [
        (units @ PLANE @ units, units @ units, grid_values(18, 18)),
        (PLANE + penalties, None, finite_values(PLANE[18:, 18:])),
        (
            graded,
            None,
            batchsolve.eigh(graded.toarray(), device="cpu", values_only=True).eigenvalues,
        ),
        (
            PLANE * 10.0 ** (6 * digits),
            ONES * 1e10,
            grid_values(18, 18) * 10.0 ** (6 * digits - 10),
        ),
    ]:
        assert np.allclose(modes(a, b).eigenvalues, expected[:6], 1e-10, 0)


@needs_library
def test_a_slender_beam_and_the_choice_of_auto():
    found = batchsolve.eigh(*beam(2000), subset=(0, 3))
    assert found.method == "lanczos"
    assert np.allclose(found.eigenvalues**0.25, [1.875104069, 4.694091133, 7.854757438], 1e-6)
    stiffness, mass = beam(10)
    assert batchsolve.eigh(stiffness, mass, subset=(0, 3)).method == "lanczos"
    for options in (
        {"subset": (-2, None)},
        {"subset": (0, 100)},
        {},
        {"subset": (0, 2), "project": "basis"},
    ):
        assert batchsolve.eigh(PLANE, **options).method != "lanczos"
    assert batchsolve.eigh(PLANE, ONES.toarray(), subset=(0, 2)).method != "lanczos"
    assert batchsolve.eigh(PLANE, ONES, subset=(0, 2), method="lapack").method == "lapack"


@needs_library
@pytest.mark.parametrize(
    "options",
    [
        {"method": "lanczos"},
        {"method": "lapack"},
        pytest.param({"device": "gpu"}, marks=pytest.mark.gpu),
    ],
)
def test_a_b_for_each_item_and_sweeps(options):
    k, change, m = grid(6, 5), diagonal(np.linspace(0, 1, 30)), consistent_mass(6, 5)
    weights = np.array([[1, 0], [1, 0.5], [2, 3]])
    stiffnesses, masses = ([p * each + q * change for p, q in weights] for each in (k, m))
    expected = [finite_values(*pair)[1:4] for pair in zip(stiffnesses, masses, strict=True)]
    lower = [list(map(scipy.sparse.tril, each)) for each in (stiffnesses, masses)]
    for a, b, more in [
        (stiffnesses, masses, {}),
        (batchsolve.Sweep([k, change], weights), batchsolve.Sweep([m, change], weights), {}),
        (*lower, {"uplo": "lower"}),
        (*lower, {"uplo": "lower", "scale": np.ones(3)}),
    ]:
        found = batchsolve.eigh(a, b, subset=(1, 4), **options, **more)
        assert np.allclose(found.eigenvalues, expected, 1e-12)
        assert_pairs(stiffnesses[2], masses[2], found.eigenvalues[2], found.eigenvectors[2])


def save_model(path="in.h5", dtype="float64"):
    """Returns the eigenvalues of the three items."""
    change, weights = diagonal(np.linspace(0, 1, 324)), np.array([[1, 0], [1, 0.5], [1, 2]])
    sweep = batchsolve.Sweep([PLANE.astype(dtype), change.astype(dtype)], weights.astype(dtype))
    batchsolve.write_input(path, sweep, overlap=LUMPS.astype(dtype))
    return np.array([finite_values(PLANE + p * change, LUMPS) for p in weights[:, 1]])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    "flags", [[], ["--values-only"], ["--near", 3], ["--order", "column", "--sparse-format", "csr"]]
)
def test_files_are_verified(flags, dtype):
    every = save_model(dtype=dtype)
    assert run("eigh", "in.h5", "out.h5", "--subset", "0:4", *flags).returncode == 0
    datasets, attributes = read("out.h5")
    assert json.loads(attributes["options"])["method"] == "lanczos"
    nearest = np.argsort(abs(every - 3 * ("--near" in flags)), axis=1)
    assert np.allclose(
        datasets["eigenvalues"], np.sort(np.take_along_axis(every, nearest[:, :4], 1)), 1e-5
    )
    assert run("verify", "in.h5", "out.h5").returncode == 0
    with h5py.File("out.h5", "a") as file:  # as if the nearest had been missed
        file["eigenvalues"][1] = np.sort(every[1, nearest[1, 1:5]])
    assert run("verify", "in.h5", "out.h5").returncode == 3


def test_bits_stages_and_sums():
    every = save_model()
    whole = solve_file("eigh", "in.h5", "--subset", "0:4", "--threads", 1)
    assert_same_bits(whole, solve_file("eigh", "in.h5", "--subset", "0:4", ranks=2))
    part = solve_file("eigh", "in.h5", "--subset", "0:4", "--rows", "3,17", "--items", "1:3")
    assert np.array_equal(part["eigenvectors"], whole["eigenvectors"][1:, [3, 17]])
    assert (
        run(
            "eigh", "in.h5", "mean.h5", "--subset", "0:4", "--values-only", "--mean-over", "all"
        ).returncode
        == 0
    )
    assert np.allclose(read("mean.h5")[0]["eigenvalues_mean"], every[:, :4].mean(0))
    assert run("verify", "in.h5", "mean.h5").returncode == 0


@pytest.mark.parametrize("first", [[], ["--method", "lapack"]])
def test_a_job_is_resumed_in_the_form_that_it_began_in(first):
    batchsolve.write_input("in.h5", [PLANE, 2 * PLANE])
    assert run("eigh", "in.h5", "whole.h5", "--subset", "0:2", *first).returncode == 0
    shutil.copy("whole.h5", "out.h5.partial")
    with h5py.File("out.h5.partial", "a") as file:
        file["status"][1] = 255
    done = run("eigh", "in.h5", "out.h5", "--subset", "0:2", "--resume", "--json")
    assert done.returncode == 0, done.stderr
    assert (json.loads(done.stdout)["method"] == "lanczos") == (not first)
    assert np.allclose(read("out.h5")[0]["eigenvalues"], np.outer([1, 2], grid_values(18, 18)[:2]))
    assert run("verify", "in.h5", "out.h5").returncode == 0


def test_failures():
    k, m = grid(4, 3), diagonal(np.ones(12))
    hole, last = diagonal(1.0 * (np.arange(12) > 0)), diagonal(1.0 * (np.arange(12) > 10))
    cases = [
        (k, m, 0),
        (scipy.sparse.tril(k) + 1e20 * last, m, NOT_HERMITIAN),
        (k, scipy.sparse.tril(consistent_mass(4, 3)), NOT_HERMITIAN),
        (k + np.nan * last, m, NONFINITE),
        (k, m - 2 * last, NOT_POSITIVE_DEFINITE),
        (k, grid(4, 3, free=True), NOT_POSITIVE_DEFINITE),
        (k, k - 4 * m + 4 * hole, NOT_POSITIVE_DEFINITE),
        (k, last, NOT_POSITIVE_DEFINITE),
        (-k, hole, NOT_POSITIVE_DEFINITE),
        (k, hole, 0),
    ]
    a, b, statuses = map(list, zip(*cases, strict=True))
    batchsolve.write_input("in.h5", a, overlap=b)
    output = solve_file("eigh", "in.h5", "--subset", "0:2", "--method", "lanczos", code=3)
    assert list(output["status"]) == statuses
    assert np.isnan(output["eigenvalues"][1:-1]).all()
    assert "A has only its lower triangle" in output.summary["first_failures"][0]["cause"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--near", 1], "--near needs --subset 0:K"),
        (["--near", 1, "--subset", "1:3"], "--near needs --subset 0:K"),
        (["--method", "lanczos", "--subset", "-2:"], "lanczos needs --subset 0:K"),
        (["--method", "lanczos", "--subset", "0:325"], "324 eigenvalues"),
        (["--near", 1, "--subset", "0:2", "--method", "lapack"], "another method"),
        (["--method", "lanczos", "--subset", "0:2", "--project", "basis"], "--project"),
        (["--near", "nan", "--subset", "0:2"], "finite"),
    ],
)
def test_what_is_refused(flags, words):
    save_model()
    assert words in refusal("eigh", "in.h5", "out.h5", *flags)


def test_matrices_that_do_not_go_together():
    write("dense.h5", A=np.eye(3))
    assert "needs a sparse A" in refusal(
        "eigh", "dense.h5", "out.h5", "--near", 0, "--subset", "0:1"
    )
    batchsolve.write_input("a.h5", PLANE)
    batchsolve.write_input("b.h5", line(5))
    assert "B has shape (5, 5)" in refusal(
        "eigh", "a.h5", "out.h5", "--b", "b.h5:/A", "--subset", "0:1"
    )


@needs_library
@pytest.mark.parametrize("b_comes_first", [False, True])
def test_from_c(b_comes_first):
    plan = c_plan.CPlan("eigh", "subset=0:3 values-only")
    lists = (np.int32(each).tobytes() for each in (LUMPS.indptr, LUMPS.indices))
    steps = [
        lambda: plan.bind_pattern(PLANE.shape, PLANE.indptr, PLANE.indices),
        lambda: c_plan.call("bind_b_pattern", plan.handle, c_plan.c_int64(324), *lists),
    ]
    for step in steps[:: -1 if b_comes_first else 1]:
        step()
    masses = np.outer([1, 4], LUMPS.data)
    plan.bind(A=PLANE.data, B=masses)
    results = plan.bind_new_results(np)
    plan.run()
    assert np.allclose(results["eigenvalues"], np.outer([1, 0.25], finite_values(PLANE, LUMPS)[:3]))


@needs_library
def test_many_copies_inside_an_indefinite_matrix():
    """Stars have eigenvalues of ±3 and eight of 0, beside which L D Lᴴ is unstable."""
    star = scipy.sparse.csr_array((np.ones(9), (np.zeros(9), np.arange(1, 10))), (10, 10))
    stars = scipy.sparse.block_diag(30 * [star + star.T], "csr")
    for b in None, consistent_mass(300):
        assert_nearest(stars, b, 33, None)


def test_a_refusal_says_what_keeps_the_matrix_sparse():
    batchsolve.write_input("in.h5", line(50000), b=np.ones(50000))
    assert "keeps sparse with --subset 0:K" in refusal("eigh", "in.h5", "out.h5")
    assert "keeps sparse with no --gram" in refusal("solve", "in.h5", "out.h5", "--gram", "rows")


def constrained(k, m, constraints):
    whole = scipy.sparse.block_array([[k, constraints.T], [constraints, None]], format="csr")
    count = constraints.shape[0]
    return whole, scipy.sparse.block_diag([m, scipy.sparse.csr_array((count, count))], "csr")


@needs_library
@pytest.mark.parametrize("near", [None, 0.0, 0.7])
@pytest.mark.parametrize("is_tie", [False, True])
def test_lagrange_multipliers(is_tie, near):
    k, m = grid(6, 6, 6, free=True), consistent_mass(6, 6, 6)
    rows = scipy.sparse.eye_array(36, 216) - is_tie * scipy.sparse.eye_array(36, 216, k=180)
    free = scipy.linalg.null_space(rows.toarray())
    every = scipy.linalg.eigvalsh(free.T @ k @ free, free.T @ m @ free)
    a, b = constrained(k, m, 1e3 * rows)
    for count in 1, 7, 180:
        expected = np.sort(every[np.argsort(abs(every - (near or 0)))[:count]])
        assert np.allclose(modes(a, b, count, near=near).eigenvalues, expected, 1e-11, 1e-13)
    with pytest.warns(batchsolve.FailedItemsWarning):
        assert modes(a, b, 181, near=near).status == NOT_POSITIVE_DEFINITE


@needs_library
def test_no_infinite_value_passes_for_a_finite_one():
    """The two rows without mass have a singular block, which is a constraint in disguise."""
    a = scipy.sparse.block_diag([line(4), np.ones((2, 2))], "lil")
    a[0, 4] = a[4, 0] = 1
    a, b = a.tocsr(), diagonal([1.0, 1, 1, 1, 0, 0])
    with pytest.warns(batchsolve.FailedItemsWarning):
        assert np.isnan(modes(a, b, 4, near=0).eigenvalues).all()


@needs_library
@pytest.mark.parametrize("near", [1e13, -1e20, 1e300])
def test_a_target_far_outside(near):
    expected = grid_values(400)[-4:] if near > 0 else grid_values(400)[:4]
    assert np.allclose(modes(line(400), None, 4, near=near).eigenvalues, expected, 1e-12, 0)


@needs_library
def test_a_model_too_stiff_for_its_type_fails():
    def tied(stiffness):
        stretch = scipy.sparse.eye_array(8000) - scipy.sparse.eye_array(8000, k=-1)
        return stretch.T @ diagonal(np.tile([1, stiffness], 4000)) @ stretch

    assert np.allclose(modes(tied(1e5), None, 1).eigenvalues, (np.pi / 8001) ** 2 / 2, 1e-4)
    for a, b in (tied(1e12), None), (tied(1e14), None), beam(20000):
        for count in 1, 3:
            with pytest.warns(batchsolve.FailedItemsWarning, match="inaccurate"):
                modes(a, b, count)


@needs_library
def test_isolated_nodes_and_landau_levels():
    for seed in range(6):
        edges = scipy.sparse.random_array((600, 600), density=(1 + seed % 2) / 1200, rng=seed)
        weights = edges + edges.T if seed < 2 else ((edges + edges.T) != 0) * 1.0
        assert_nearest(diagonal(weights.sum(1)) - weights, None, 2, None)
    ring = scipy.sparse.eye_array(20, k=1) + scipy.sparse.eye_array(20, k=-19)
    phases = diagonal(np.exp(2j * np.pi * np.arange(20) / 20))
    hops = scipy.sparse.kron(ring, np.eye(20)) + scipy.sparse.kron(phases, ring)
    for count in 1, 4:
        assert_nearest(-(hops + hops.conj().T).tocsr(), None, count, None, "complex128")
