"""Sparse `lstsq`, against NumPy."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from marks import every_type
from matrices import eps, is_double
from program import INACCURATE, NONFINITE, assert_same_bits
from public import public_file
from systems import Batch, method_cases, random_batch, run_on, sides

every_method = pytest.mark.parametrize("method", method_cases("cpu qr", "cpu dense", "gpu qr"))


def assert_like_numpy(batch, b, output, rcond=None):
    unit = eps(output["x"].dtype)
    for item, (values, side) in enumerate(
        zip(np.broadcast_to(batch.data, (len(b), batch.data.shape[-1])), b, strict=True)
    ):
        a = batch.matrix(values).toarray()
        scale = np.abs(a).max() or 1
        x, _, rank, spectrum = np.linalg.lstsq(
            a / scale, side / scale, rcond or unit * max(a.shape)
        )
        assert output["rank"][item] == rank
        condition = spectrum[0] / spectrum[rank - 1] if rank else 1
        assert np.linalg.norm(output["x"][item] - x) <= 50 * unit * condition**2 * np.linalg.norm(x)
    assert output["rank"].dtype == "int32"


@every_type
@every_method
def test_tall_systems_of_full_and_deficient_rank(method, dtype):
    batch, b = random_batch(20, 45, dtype, columns=20), sides((20, 45, 2), dtype)
    for item, factor in [(1, 1e300), (2, 1e-300)] if is_double(dtype) else [(1, 1e30), (2, 1e-30)]:
        batch.data[item] *= factor
        b[item] *= factor
    clean = run_on("lstsq", batch, b, *method)
    assert clean.summary["retries"] == 0
    assert_like_numpy(batch, b, clean)

    matrices = batch.expanded()
    matrices[3][:, 7] = 0
    matrices[4][:, 5] = matrices[4][:, 6] * (1 / 3)
    matrices[5][:] = 0
    batch = Batch.of(matrices, dtype)
    output = run_on("lstsq", batch, b, *method)
    assert list(output["rank"][2:7]) == [20, 19, 19, 0, 20]
    assert_like_numpy(batch, b, output)


@every_method
def test_a_nonfinite_item_changes_no_other(method):
    clean, b = random_batch(6, 12, "float64", columns=5), sides((6, 12), "float64")
    data = clean.data.copy()
    data[2, 0] = np.inf
    output = run_on("lstsq", clean.with_data(data), b, *method, code=3)
    assert (output["status"][2], output["rank"][2]) == (NONFINITE, -1)
    assert np.isnan(output["x"][2]).all()
    assert_same_bits(output, run_on("lstsq", clean, b, *method), np.arange(6) != 2)


@every_method
def test_rcond_sets_the_rank(method):
    batch, b = Batch.of([np.eye(6, 4) * [1, 1e-2, 1e-5, 1e-9]]), sides((1, 6), "float64")
    output = run_on("lstsq", batch, b, *method, "--rcond", 1e-4)
    assert output["rank"] == 2
    assert_like_numpy(batch, b, output, 1e-4)


def test_wide_and_shared_matrices_go_to_the_cpu():
    for batch, method in [
        (random_batch(3, 7, "complex128", columns=15), "dense"),
        (random_batch(1, 7, "float64", columns=4), "qr"),
    ]:
        b = sides((3, 7), "float64")
        output = run_on("lstsq", batch, b)
        assert (output.summary["device"], output.summary["method"]) == ("cpu", method)
        assert_like_numpy(batch, b, output)


@pytest.mark.parametrize("method", method_cases("cpu qr", "gpu qr"))
def test_a_deficient_item_too_large_to_expand(method):
    batch = Batch.of(
        2 * [scipy.sparse.eye_array(3000, 2000) + scipy.sparse.eye_array(3000, 2000, k=-1) / 2]
    )
    batch.data[1, batch.indices == 9] = 0
    output = run_on("lstsq", batch, np.ones(3000), *method)
    assert list(output["rank"]) == [2000, 1999]
    expected = scipy.sparse.linalg.lsqr(batch.matrix(batch.data[1]), np.ones(3000), 0, 0, 0)[0]
    assert np.allclose(output["x"][1], expected, 0, 1e-12)


@every_method
def test_a_public_matrix(method):
    batch, b = (
        Batch.of([scipy.io.mmread(public_file("mtx/lp_afiro.mtx")).T]),
        sides((1, 51), "float64"),
    )
    assert_like_numpy(batch, b, run_on("lstsq", batch, b, *method))


@every_method
def test_a_solution_that_underflows_is_not_ok(method):
    output = run_on("lstsq", Batch.of([1e300 * np.eye(3, 2)]), np.full(3, 1e-300), *method, code=3)
    assert output["status"] == INACCURATE


def test_an_item_near_rcond_and_too_large_to_expand_keeps_its_full_rank():
    batch = Batch.of([scipy.sparse.diags_array(np.linspace(1, 0.01, 3000))])
    assert run_on("lstsq", batch, np.ones(3000), "--rcond", 0.005)["rank"] == 3000
