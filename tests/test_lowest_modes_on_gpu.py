"""The GPU's method `lanczos`, against LAPACK, closed forms and the CPU's method."""

import json

import batchsolve
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings, strategies
from marks import every_device, every_type
from matrices import eps, is_complex
from program import (
    NONFINITE,
    NOT_HERMITIAN,
    NOT_POSITIVE_DEFINITE,
    assert_same_bits,
    needs_library,
    refusal,
    run,
    solve_file,
)
from sparse_models import (
    LUMPS,
    ONES,
    PENCILS,
    PLANE,
    assert_modes,
    beam,
    consistent_mass,
    diagonal,
    finite_values,
    grid,
    grid_values,
    line,
    with_phases,
)

pytestmark = [needs_library, pytest.mark.usefixtures("folder")]
on_gpu = pytest.mark.gpu
FOR_THE_CPU = ["forty free bodies", "identity", "zero", "bound state"]


def modes(a, b=None, count=6, device="gpu", **options):
    return batchsolve.eigh(a, b, subset=(0, count), method="lanczos", device=device, **options)


def assert_lowest(a, b, count, dtype="float64"):
    """Returns the number of retries."""
    a, b = a.astype(dtype), None if b is None else b.astype(dtype)
    found = modes(a, b, count)
    assert_modes(a, b, found, count)
    return found.retries


@on_gpu
@pytest.mark.parametrize("name", PENCILS)
def test_every_copy_is_found(name):
    for count in 1, 2, 10:
        assert assert_lowest(*PENCILS[name], count) <= (name in FOR_THE_CPU)


@on_gpu
@pytest.mark.parametrize("copies", [6, 8, 9, 12])
def test_the_count_finds_copies_beyond_a_block(copies):
    bodies = scipy.sparse.block_diag(copies * [line(30, free=True)], "csr")
    for count in 3, copies + 1:
        assert assert_lowest(bodies, None, count) <= (copies > 8)


@on_gpu
@every_type
@settings(max_examples=6)
@given(strategies.integers(150, 300), strategies.integers(0, 2**32))
def test_random_pencils(dtype, n, seed):
    rng = np.random.default_rng(seed)
    half = scipy.sparse.random_array((n, n), density=2 / n, rng=rng)
    a, b = (half + half.T + diagonal(rng.integers(-1, 3, n) * 1.0)).tocsr(), consistent_mass(n)
    if is_complex(dtype):
        a, b = with_phases(a, 1), with_phases(b, 2)
    assert assert_lowest(a, b if seed % 2 else None, int(rng.integers(1, 25)), dtype) == 0


@on_gpu
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("phase", ["largest", "first", "last"])
def test_the_vectors_are_those_of_the_cpu(phase, dtype):
    a = grid(17, 13) + diagonal(np.random.default_rng(0).random(221))
    a, b = (with_phases(a) if is_complex(dtype) else a).astype(dtype), 1e6 * consistent_mass(221)
    found, expected = (
        batchsolve.eigh(a, b.astype(dtype), subset=(2, 5), method="lanczos", phase=phase, device=on)
        for on in ("gpu", "cpu")
    )
    assert found.retries == 0
    assert np.allclose(found.eigenvalues, expected.eigenvalues, 4 * eps(dtype), 0)
    assert np.allclose(1e3 * found.eigenvectors, 1e3 * expected.eigenvectors, 0, 1e4 * eps(dtype))


@on_gpu
@pytest.mark.parametrize("digits", [3, 10, 50])
def test_small_values_keep_their_digits(digits):
    units = diagonal(10 ** np.random.default_rng(digits).uniform(-digits, digits, 324))
    penalties = diagonal(10.0 ** (digits + 17) * (np.arange(324) < 18))
    graded = units @ (PLANE + ONES) @ units
    for a, b, expected in [
        (units @ PLANE @ units, units @ units, grid_values(18, 18)),
        (PLANE + penalties, None, finite_values(PLANE[18:, 18:])),
        (graded, None, modes(graded, device="cpu").eigenvalues),
    ]:
        found = modes(a, b)
        assert np.allclose(found.eigenvalues, expected[:6], 1e-10, 0)
        assert found.retries <= (a is graded)


@on_gpu
@pytest.mark.parametrize("digits", [2, 4, 8, 12, 16, 100])
def test_high_values_do_not_blur_the_low_ones(digits):
    for a, b in [
        (grid(12, 12), diagonal(np.where(np.arange(144) % 50 == 0, 1, 10.0**-digits))),
        (scipy.sparse.block_diag([10.0**-digits * line(3), line(141)], "csr"), None),
    ]:
        low = modes(a, b, 3, "cpu").eigenvalues
        assert np.allclose(modes(a, b, 6).eigenvalues[:3], low, 1e-13, 0)


@on_gpu
def test_a_slender_beam_and_one_too_stiff_for_its_type_on_a_real_gpu():
    found = batchsolve.eigh(*beam(1000), subset=(0, 3))
    assert (found.method, found.device, found.retries) == ("lanczos", "gpu", 0)
    assert np.allclose(found.eigenvalues**0.25, [1.875104069, 4.694091133, 7.854757438], 1e-5)
    stretch = scipy.sparse.eye_array(4000) - scipy.sparse.eye_array(4000, k=-1)
    for stiffness in 1e12, 1e14:
        with pytest.warns(batchsolve.FailedItemsWarning, match="inaccurate"):
            modes(stretch.T @ diagonal(np.tile([1, stiffness], 2000)) @ stretch, None, 2)


@on_gpu
def test_failures_leave_the_other_items_alone():
    hole, last = diagonal(1.0 * (np.arange(324) > 0)), diagonal(1.0 * (np.arange(324) > 322))
    cases = [
        (PLANE, ONES, 0),
        (scipy.sparse.tril(PLANE) + 1e20 * last, ONES, NOT_HERMITIAN),
        (PLANE, scipy.sparse.tril(consistent_mass(18, 18)), NOT_HERMITIAN),
        (PLANE + np.nan * last, ONES, NONFINITE),
        (PLANE, ONES - 2 * last, NOT_POSITIVE_DEFINITE),
        (PLANE, grid(18, 18, free=True), NOT_POSITIVE_DEFINITE),
        (PLANE, PLANE - 0.1 * ONES, NOT_POSITIVE_DEFINITE),
        (PLANE, PLANE - 4 * ONES + 4 * hole, NOT_POSITIVE_DEFINITE),
        (PLANE, last, NOT_POSITIVE_DEFINITE),
        (-PLANE, hole, NOT_POSITIVE_DEFINITE),
        (1e300 * PLANE, 1e-300 * ONES, NONFINITE),
        (PLANE, ONES, 0),
    ]
    a, b, statuses = map(list, zip(*cases, strict=True))
    with pytest.warns(batchsolve.FailedItemsWarning):
        found = modes(a, b, 2)
    assert (list(found.status), found.retries) == (statuses, len(cases) - 2)
    assert np.isnan(found.eigenvalues[1:-1]).all()
    assert np.array_equal(found.eigenvectors[0], found.eigenvectors[-1])


@on_gpu
@pytest.mark.parametrize("stages", [{}, {"scale": np.array([1, -2, 3.0])}, {"shift": 0.5}])
def test_a_b_for_each_item_and_sweeps(stages):
    k, change, m = grid(14, 11), diagonal(np.linspace(0, 1, 154)), consistent_mass(14, 11)
    weights = np.array([[1, 0], [1, 0.5], [2, 3]])
    stiffnesses, masses = ([p * each + q * change for p, q in weights] for each in (k, m))
    expected = modes(stiffnesses, masses, 3, "cpu", **stages)
    lower = [list(map(scipy.sparse.tril, each)) for each in (stiffnesses, masses)]
    for a, b, more in [
        (stiffnesses, masses, {}),
        (batchsolve.Sweep([k, change], weights), batchsolve.Sweep([m, change], weights), {}),
        (stiffnesses, batchsolve.Sweep([m, change], weights), {}),
        (*lower, {"uplo": "lower"}),
    ]:
        found = modes(a, b, 3, **more, **stages)
        assert found.retries == 0
        assert np.allclose(found.eigenvalues, expected.eigenvalues, 1e-12)


@every_device
@pytest.mark.parametrize("coupling", [0, 0.25], ids=["own pattern", "same pattern"])
def test_masks_rows_and_means(device, coupling):
    k = grid(14, 11)
    m = diagonal(np.ones(154)) + coupling * k
    a, b = [k * p for p in (1, 2, 3)], [m * p for p in (1, 5, 7)]
    expected = np.outer([1, 2 / 5, 3 / 7], finite_values(k, m)[:2])
    whole = modes(a, b, 2, device)
    some = modes(a, b, 2, device, mask=np.array([True, False, True]), rows=[3, 17])
    assert whole.retries == some.retries == 0
    assert np.allclose(whole.eigenvalues, expected, 1e-12)
    assert np.array_equal(some.eigenvectors[::2], whole.eigenvectors[::2][:, [3, 17]])
    mean = modes(a, b, 2, device, values_only=True, mean_over="all")
    assert np.allclose(mean.eigenvalues_mean, expected.mean(0), 1e-12)


@on_gpu
def test_a_sweep_whose_masses_cancel_fails():
    b = batchsolve.Sweep([ONES, ONES * (1 + eps("float64"))], [[1, 1], [-1, 1]])
    with pytest.warns(batchsolve.FailedItemsWarning):
        assert list(modes(PLANE, b, 2).status) == [0, NOT_POSITIVE_DEFINITE]


@on_gpu
@pytest.mark.parametrize(
    "flags",
    [[], ["--values-only"], ["--no-check"], ["--order", "column", "--sparse-format", "csr"]],
)
def test_a_sweep_from_a_file(flags):
    change, weights = diagonal(np.linspace(0, 1, 324)), np.array([[1, 0], [1, 0.5], [1, 2]])
    batchsolve.write_input("in.h5", batchsolve.Sweep([PLANE, change], weights), overlap=LUMPS)
    flags = ["--subset", "0:4", "--device", "gpu", *flags]
    whole = solve_file("eigh", "in.h5", *flags)
    assert (whole.summary["method"], whole.summary["retries"]) == ("lanczos", 0)
    expected = [finite_values(PLANE + p * change, LUMPS)[:4] for p in weights[:, 1]]
    assert np.allclose(whole["eigenvalues"], expected, 1e-12)
    assert_same_bits(whole, solve_file("eigh", "in.h5", *flags, "--items", "0:1"), slice(0, 1))
    assert run("eigh", "in.h5", "out.h5", *flags).returncode == 0
    assert run("verify", "in.h5", "out.h5").returncode == 0


@on_gpu
def test_a_large_batch_in_the_memory_of_a_real_gpu():
    cupy = pytest.importorskip("cupy")
    a, b, factors = grid(120, 100), consistent_mass(120, 100), np.linspace(1, 2, 40)
    batch = batchsolve.Csr(a.indptr, a.indices, cupy.asarray(np.outer(factors, a.data)))
    found = batchsolve.eigh(batch, subset=(0, 30))
    assert (found.method, found.retries) == ("lanczos", 0)
    assert np.allclose(
        found.eigenvalues.get(), np.outer(factors, grid_values(120, 100)[:30]), 1e-11
    )
    many, one = modes([a * factor for factor in factors], b), modes(a * factors[7], b)
    assert many.retries == 0
    assert np.array_equal(many.eigenvectors[7], one.eigenvectors)


def test_what_the_gpu_takes():
    batchsolve.write_input("in.h5", grid(50, 50))
    arguments = "eigh", "in.h5", "out.h5", "--subset", "0:4", "--device", "gpu"
    assert json.loads(run(*arguments, "--dry-run", "--json").stdout)["method"] == "lanczos"
    assert "MiB on the GPU" in run(*arguments, "--dry-run").stdout
    assert "--near needs the cpu" in refusal(*arguments, "--near", 1)
