"""Supernodal `solve` and sparse `slogdet`, against SciPy and closed forms."""

import json
import os
import subprocess
import sys

import batchsolve
import h5py
import numpy as np
import pytest
from hypothesis import given, strategies
from marks import every_device, every_type
from matrices import eps, is_complex
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    SINGULAR,
    assert_same_bits,
    needs_library,
    refusal,
    run,
    solve_file,
)
from scipy.sparse.linalg import splu
from sparse_models import SYSTEMS, diagonal, grid, grid_values, with_phases
from systems import Batch, random_batch, sides, solve

pytestmark = pytest.mark.usefixtures("folder")
CPU = ("--device", "cpu")


@every_type
@given(strategies.integers(1, 60), strategies.integers(0, 2**32))
@needs_library
def test_small_random_patterns(dtype, n, seed):
    batch, b = random_batch(2, n, dtype, seed=seed), sides((2, n, 2), dtype)
    found = batchsolve.solve(
        batchsolve.Csr(batch.indptr, batch.indices, batch.data), b, method="superlu"
    )
    expected = np.linalg.solve(batch.expanded(), b)
    assert np.allclose(
        found.x, expected, 0, 100 * eps(dtype) / found.rcond.min() * abs(expected).max()
    )


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.parametrize("name", SYSTEMS)
def test_auto_takes_supernodes(name, dtype):
    a = SYSTEMS[name]()
    a = a * np.exp(0.3j) if is_complex(dtype) else a
    batch, b = Batch.of([a, 3 * a], dtype), sides((2, a.shape[0]), dtype)
    output = solve_file("solve", batch.save("in.h5", b), *CPU)
    assert (output.summary["method"], output.summary["retries"]) == ("superlu", 0)
    for values, side, x, rcond in zip(batch.data, b, output["x"], output["rcond"], strict=True):
        expected = splu(batch.matrix(values).tocsc()).solve(side)
        assert abs(x - expected).max() <= 100 * eps(dtype) / rcond * abs(expected).max()


def test_failures_among_large_items():
    batch = Batch.of(5 * [grid(60, 50)] + [grid(60, 50, free=True)])
    batch.data[1, batch.indices == 77] = 0
    batch.data[2, 5] = np.nan
    batch.data[3] = 0
    batch.save("in.h5", np.ones(3000))
    output = solve_file("solve", "in.h5", *CPU, code=3)
    assert list(output["status"][:5]) == [0, SINGULAR, NONFINITE, SINGULAR, 0]
    assert output["status"][5] in (SINGULAR, ILL_CONDITIONED)
    assert output.summary["first_failures"][0]["cause"].startswith("column 77 is all zeros")
    assert output["x"][0].tobytes() == output["x"][4].tobytes()


def test_units_and_penalties_in_a_large_item():
    units = 2.0 ** np.random.default_rng(0).integers(-40, 40, (2, 3000))
    plain = grid(60, 50, free=True) + diagonal(1e20 * (np.arange(3000) < 60))
    batch = Batch.of([diagonal(units[0]) @ plain @ diagonal(units[1])])
    output = solve(batch, units[0], *CPU)
    assert np.allclose(output["x"][0] * units[1], splu(plain.tocsc()).solve(np.ones(3000)), 1e-9, 0)


def test_bits_depend_on_the_item_alone():
    models = [grid(16, 16, 16), grid(16, 16, 16, stencil=(-101.0, 2, 99))]
    Batch.of([models[0], models[1], 2 * models[0]]).save("in.h5", sides((3, 4096), "float64"))
    whole = solve_file("solve", "in.h5", *CPU, "--threads", 1)
    assert_same_bits(whole, solve_file("solve", "in.h5", *CPU, ranks=2))
    assert_same_bits(whole, solve_file("solve", "in.h5", *CPU, "--items", "0:1"), slice(0, 1))
    assert run("solve", "in.h5", "out.h5", *CPU).returncode == 0
    assert run("verify", "in.h5", "out.h5").returncode == 0


def test_the_choice_and_the_memory_are_shown_first():
    a = grid(28, 28, 28)
    Batch(a.indptr, a.indices, a.data).save("in.h5", np.ones(a.shape[0]))
    printed = run("solve", "in.h5", "out.h5", "--dry-run").stdout
    assert "superlu" in printed
    assert "by nested dissection" in printed
    plans = [
        run("solve", "in.h5", "out.h5", "--dry-run", "--json", "--method", name)
        for name in ("superlu", "klu")
    ]
    ours, of_klu = (json.loads(done.stdout)["pattern"]["factor_entries"] for done in plans)
    assert ours < 0.8 * of_klu
    assert "MiB of host memory" in refusal("solve", "in.h5", "out.h5", "--memory", "50M")


@needs_library
def test_a_call_refuses_factors_that_cannot_fit():
    script = """if True:
        import resource, batchsolve, numpy, sparse_models
        a = sparse_models.grid(56, 56, 56) * 1j
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        for call in lambda a: batchsolve.solve(a, numpy.ones(56**3)), batchsolve.factor:
            try:
                call(a)
            except MemoryError as error:
                print(error)
    """
    paths = {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "OPENBLAS_NUM_THREADS": "1",
        "CUDA_VISIBLE_DEVICES": "",
    }
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | paths,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.count("GiB of host memory") == 2


@every_device
@every_type
@given(n=strategies.integers(1, 40), seed=strategies.integers(0, 2**32))
@needs_library
def test_slogdet_of_random_patterns(device, dtype, n, seed):
    batch = random_batch(1, n, dtype, seed=seed)
    a = batch.matrix(batch.data[0])[np.random.default_rng(seed).permutation(n)]
    found, expected = (
        batchsolve.slogdet(a.astype(dtype), device=device),
        np.linalg.slogdet(a.toarray()),
    )
    assert found.method == {"cpu": "sparse", "gpu": "lu"}[device]
    assert np.allclose(
        [found.sign, found.logabsdet], expected, 4 * eps(dtype), 10 * eps(dtype) / found.rcond
    )


@every_device
@pytest.mark.parametrize("has_phases", [False, True])
def test_slogdet_of_a_large_matrix(device, has_phases):
    a = grid(100, 90)
    Batch.of([with_phases(a) if has_phases else a]).save("in.h5")
    shifts = np.array([0, -0.0015, -0.004, -1.2345])
    with h5py.File("in.h5", "a") as file:
        file["shifts"] = shifts
    output = solve_file(
        "slogdet", "in.h5", "--shift", "/shifts", "--memory", "200M", "--device", device
    )
    values = grid_values(100, 90) + shifts[:, None]
    assert np.allclose(output["sign"], np.sign(values).prod(1), 0, 1e-8)
    assert np.allclose(output["logabsdet"], np.log(abs(values)).sum(1), 0, 1e-7)
    assert run("slogdet", "in.h5", "out.h5", "--shift", "/shifts").returncode == 0
    assert run("verify", "in.h5", "out.h5").returncode == 0


@pytest.mark.parametrize("turn", [1, np.exp(0.7j)])
@pytest.mark.parametrize("n", [60, 61, 90])
@every_device
def test_growth_hides_no_determinant(device, n, turn):
    """Partial pivoting doubles the last two columns in each step, until they are equal."""
    a = np.eye(n) - np.tri(n, k=-1)
    a[:, -2:] = 1
    a[-1, -2], a[-2, -1] = 0.5, 0.25
    output = solve_file("slogdet", Batch.of([turn * a]).save("in.h5"), "--device", device)
    q, r = np.linalg.qr(a)
    assert np.isclose(output["sign"], turn**n * np.linalg.det(q) * np.sign(r.diagonal()).prod())
    assert np.isclose(output["logabsdet"], np.log(abs(r.diagonal())).sum(), 1e-12)


@every_device
def test_slogdet_of_singular_matrices_and_by_a_dense_method(device):
    Batch.of([[[1.0, 2], [2, 4]], [[0, 0], [1, 1]], [[0, 3], [2, 0]]]).save("in.h5")
    for flags, method in [
        (["--device", device], {"cpu": "sparse", "gpu": "lu"}[device]),
        (["--method", "lapack"], "lapack"),
    ]:
        output = solve_file("slogdet", "in.h5", *flags)
        assert output.summary["method"] == method
        assert list(output["sign"]) == [0, 0, -1]
        assert np.allclose(output["logabsdet"], [-np.inf, -np.inf, np.log(6)])
