"""The methods `frontal` and `cudss` of sparse `solve` at sizes that fill in, against SciPy."""

import json

import batchsolve
import numpy as np
import pytest
import scipy.sparse
from marks import every_type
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
from sparse_models import SYSTEMS, diagonal, grid, line
from systems import Batch, assert_solved, method_cases, scaled_rcond, sides, solve

pytestmark = pytest.mark.usefixtures("folder")
both_methods = pytest.mark.parametrize("method", method_cases("gpu frontal", "gpu cudss"))
SUPERLU = ("--device", "cpu", "--method", "superlu")
FRONTAL = ("--device", "gpu", "--method", "frontal")


def varied(matrix, count, dtype):
    batch = Batch.of([matrix * (np.exp(0.3j) if is_complex(dtype) else 1)], dtype)
    noise = sides((count, batch.data.size), dtype)
    return batch.with_data(batch.data * (1 + noise / 64))


@both_methods
@pytest.mark.parametrize("name", SYSTEMS)
def test_models_need_no_retry(method, name):
    batch = varied(SYSTEMS[name](), 2, "float64")
    b = sides((2, batch.shape[0]), "float64")
    output = solve(batch, b, *method)
    assert output.summary["retries"] == 0
    for values, side, x, rcond in zip(batch.data, b, output["x"], output["rcond"], strict=True):
        expected = splu(batch.matrix(values).tocsc()).solve(side)
        assert abs(x - expected).max() <= 100 * eps("float64") / rcond * abs(expected).max()


@both_methods
@every_type
def test_fronts_of_several_panels(method, dtype):
    solid = scipy.sparse.kron(grid(6, 6, 5) + diagonal(np.ones(180)), np.eye(5) + 0.1)
    batch, b = varied(solid, 2, dtype), sides((2, 900, 2), dtype)
    output = solve(batch, b, *method)
    assert output.summary["retries"] == 0
    assert_solved(batch, b, output)
    assert 0.2 < output["rcond"][0] / scaled_rcond(batch.matrix(batch.data[0])) < 10


@pytest.mark.gpu
@pytest.mark.parametrize("n", [1, 2, 15, 16, 17, 32, 33, 64, 65, 97, 200])
def test_one_full_front(n):
    batch = varied(sides((n, n), "float64") + n * np.eye(n), 3, "complex128")
    b = sides((3, n), "complex128")
    output = solve(batch, b, *FRONTAL)
    assert output.summary["retries"] == 0
    assert_solved(batch, b, output)


@pytest.mark.gpu
def test_a_long_chain_is_dissected():
    batch, b = varied(line(8000) + diagonal(np.ones(8000)), 1, "float64"), np.ones((1, 8000))
    assert_solved(batch, b, solve(batch, b, *FRONTAL))


@both_methods
def test_failures_among_large_items(method):
    batch = Batch.of(5 * [grid(30, 25)] + [grid(30, 25, free=True)])
    batch.data[1, batch.indices == 77] = 0
    batch.data[2, 5] = np.nan
    batch.data[3] = 0
    b = np.sign(np.arange(750) - 374.5)  # which the singular item can reach
    output = solve(batch, b, *method, code=3)
    assert list(output["status"][:5]) == [0, SINGULAR, NONFINITE, SINGULAR, 0]
    assert output["status"][5] in (SINGULAR, ILL_CONDITIONED)
    assert_solved(batch, np.tile(b, (6, 1)), output, [0, 4])


@pytest.mark.gpu
def test_bits_do_not_depend_on_the_batch_on_a_real_gpu():
    """Few items share each large front among thread blocks, and many do not."""
    varied(grid(14, 14, 14), 300, "float64").save("in.h5", sides((300, 2744), "float64"))
    whole = solve_file("solve", "in.h5", "--device", "gpu")
    assert (whole.summary["method"], whole.summary["retries"]) == ("frontal", 0)
    assert_same_bits(whole, solve_file("solve", "in.h5", *FRONTAL, "--items", "0:1"), slice(0, 1))
    assert_same_bits(whole, solve_file("solve", "in.h5", *FRONTAL, "--memory", "200M", ranks=2))


@needs_library
@both_methods
def test_a_plan_takes_batches_of_other_lengths(method):
    plan = batchsolve.Plan("solve", method=method[-1])
    for count in 5, 2, 9, 1:
        batch, b = varied(grid(9, 8), count, "float64"), sides((count, 72, 1), "float64", count)
        found = plan(batchsolve.Csr(batch.indptr, batch.indices, batch.data), b)
        assert found.retries == 0
        assert np.allclose(found.x, np.linalg.solve(batch.expanded(), b), 1e-10)


@needs_library
@both_methods
def test_a_call_does_not_inherit_the_pivots_of_another(method):
    for corners in [1.0, 1e-30, 1e-30, 1.0], [1e-30, 1.0, 1.0, 1e-30]:
        found = batchsolve.solve(
            batchsolve.Csr([0, 2, 4], [0, 1, 0, 1], [corners]), np.ones(2), method=method[-1]
        )
        assert found.retries == 0
        assert np.allclose(found.x, 1)


@both_methods
def test_a_solid_of_64000_rows_on_a_real_gpu(method):
    a = grid(40, 40, 40)
    output = solve(Batch(a.indptr, a.indices, a.data), np.ones((64000, 2)), *method)
    assert output.summary["retries"] == 0
    assert abs(a @ output["x"] - 1).max() < 1e-11


def planned(matrix, count, *flags):
    Batch(matrix.indptr, matrix.indices, np.tile(matrix.data, (count, 1))).save(
        "in.h5", np.ones(matrix.shape[0])
    )
    done = run("solve", "in.h5", "out.h5", "--device", "gpu", "--dry-run", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_auto_chooses_by_the_fill():
    one_way = scipy.sparse.csr_array(scipy.sparse.tril(grid(14, 14, 14)))
    for matrix, method in [(line(500), "lu"), (one_way, "lu"), (grid(14, 14, 14), "frontal")]:
        assert json.loads(planned(matrix, 3, "--json", "--uplo", "full"))["method"] == method
    shuffled = grid(90, 90)[np.random.default_rng(0).permutation(8100)]
    assert json.loads(planned(shuffled, 1, "--json"))["method"] == "frontal"
    plans = [planned(grid(14, 14, 14), 1, "--json", *more) for more in ([], SUPERLU)]
    entries, of_superlu = (json.loads(each)["pattern"]["factor_entries"] for each in plans)
    assert of_superlu <= entries < 1.5 * of_superlu
    assert "MiB on the GPU" in planned(grid(14, 14, 14), 1)


def test_doctor_and_a_refusal_say_how_to_get_cudss():
    report = json.loads(run("doctor", "--json").stdout)
    if not report["cuda"]:
        pytest.skip("this build has no CUDA")
    assert report["cudss"]["text"] in run("doctor").stdout
    Batch.of([line(5)]).save("in.h5", np.ones(5))
    arguments = "solve", "in.h5", "out.h5", "--method", "cudss", "--dry-run"
    if report["cudss"]["found"]:
        assert report["cudss"]["text"].startswith("cuDSS 1.")
        assert run(*arguments).returncode == 0
    else:
        for text in report["cudss"]["text"], run(*arguments).stderr:
            assert "pip install 'nvidia-cudss-cu1" in text
    assert "runs on the gpu" in refusal(*arguments, "--device", "cpu")
