"""Sparse `solve`, for every method and type, against SciPy."""

import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from marks import every_type
from matrices import eps, is_double
from program import (
    ILL_CONDITIONED,
    INACCURATE,
    NONFINITE,
    SINGULAR,
    assert_same_bits,
    read,
    run,
    solve_file,
)
from public import BATCHES, SQUARE_MATRICES, public_batch, public_file
from systems import (
    Batch,
    assert_solved,
    backward_error,
    grid_laplacian,
    method_cases,
    random_batch,
    scaled_rcond,
    sides,
    solve,
)

every_method = pytest.mark.parametrize(
    "method",
    method_cases(
        "cpu klu", "cpu dense", "gpu lu", "gpu frontal", "gpu cudss", "gpu dense", "gpu qr"
    ),
)
sparse_lu = pytest.mark.parametrize("method", method_cases("cpu klu", "gpu lu", "gpu frontal"))
automatic = pytest.mark.parametrize("method", method_cases("cpu auto", "gpu auto"))
two_types = pytest.mark.parametrize("dtype", ["float32", "complex128"])


@every_type
@every_method
def test_random_systems_at_every_scale(method, dtype):
    n, decades = 75, 300 if is_double(dtype) else 30
    batch, b = random_batch(41, n, dtype), sides((41, n, 3), dtype)
    rows = np.repeat(np.arange(n), np.diff(batch.indptr))
    grading = np.logspace(0, -decades / 2, n)
    for item, factor in [(1, 1e-12), (2, 10.0**decades), (3, 10.0**-decades)]:
        batch.data[item] *= factor
        b[item] *= factor
    batch.data[4] *= grading[rows]  # badly scaled rows are no cause for alarm
    b[4] *= grading[:, None]
    b[5] = 0
    output = solve(batch, b, *method)
    assert (output.summary["method"], output["x"].dtype) == (method[-1], dtype)
    assert output.summary["retries"] <= (1 if "qr" in method else 0)
    assert_solved(batch, b, output)
    ratios = output["rcond"] / [scaled_rcond(batch.matrix(values)) for values in batch.data]
    assert np.all((ratios > (0.2 / n if "qr" in method else 0.2)) & (ratios < 10))


@two_types
@every_method
def test_a_bad_item_gets_its_cause_and_changes_no_other(method, dtype):
    clean, b = random_batch(40, 30, dtype), sides((40, 30), dtype)
    data, spoiled = clean.data.copy(), b.copy()
    data[3, clean.indptr[7]] = np.nan
    data[5, clean.indptr[11] : clean.indptr[12]] = 0
    data[17, clean.indices == 4] = 0
    spoiled[39, 29] = np.inf
    output = solve(clean.with_data(data), spoiled, *method, code=3)
    assert [
        (each["item"], each["status"], each.get("cause"))
        for each in output.summary["first_failures"]
    ] == [
        (
            3,
            "nonfinite",
            f"NaN or Inf in row 7, column {clean.indices[clean.indptr[7]]} (counting from 0)",
        ),
        (5, "singular", "row 11 is all zeros (counting from 0)"),
        (17, "singular", "column 4 is all zeros (counting from 0)"),
        (39, "nonfinite", "NaN or Inf in b, or an x that overflows"),
    ]
    bad = output["status"] != 0
    assert all(np.isnan(output[name][bad]).all() for name in ["x", "rcond", "residual"])
    if "cudss" not in method:
        assert_same_bits(output, solve(clean, b, *method), ~bad)
    unchecked = solve(clean.with_data(data), spoiled, *method, "--no-check", code=3)
    assert set(unchecked.datasets) == {"x", "status"}
    assert np.all(unchecked["status"][[3, 39]] == NONFINITE)
    assert_solved(clean, b, unchecked, np.flatnonzero(~bad))


@sparse_lu
@pytest.mark.parametrize("first", [np.nan, 0], ids=["NaN", "zero"])
def test_pivots_do_not_come_from_a_bad_first_item(method, first):
    batch, b = random_batch(24, 60, "float64"), sides((24, 60), "float64")
    batch.data[0] = first
    output = solve(batch, b, *method, code=3)
    assert output["status"][0] == (SINGULAR if first == 0 else NONFINITE)
    assert output.summary["retries"] <= 1
    assert_solved(batch, b, output, range(1, 24))
    assert (
        solve(batch.with_data(batch.data[:1]), b[:1], *method, code=3)["status"]
        == output["status"][0]
    )


@every_method
@pytest.mark.parametrize("start", [0, 1, 3])
def test_items_that_need_different_pivots(method, start):
    corners = np.roll([4, 1e-8, 1e-20, 0], -start)
    batch = Batch.of([scipy.sparse.block_diag(5 * [[[t, 1], [1, 1]]]) for t in corners])
    b = sides((4, 10), "float64")
    output = solve(batch, b, *method)
    assert_solved(batch, b, output)
    exact = [
        np.linalg.solve(batch.matrix(values).toarray(), side)
        for values, side in zip(batch.data, b, strict=True)
    ]
    assert np.allclose(output["x"], exact, rtol=0, atol=1e-12)


@two_types
@every_method
def test_numerically_singular_items_are_never_ok(method, dtype):
    """The right sides are consistent, so a small residual proves nothing."""
    rng, laplacian = np.random.default_rng(2), grid_laplacian(9, 8)
    weights = [scipy.sparse.diags_array(rng.uniform(1, 2, 72)) for _ in range(40)]
    batch = Batch.of(
        [laplacian + scipy.sparse.eye_array(72), laplacian, *(w @ laplacian @ w for w in weights)],
        dtype,
    )
    b = np.array([batch.matrix(values) @ rng.standard_normal(72) for values in batch.data], dtype)
    output = solve(batch, b, *method, "--keep-ill-conditioned", code=3)
    assert_solved(batch, b, output, [0])
    assert set(output["status"][1:]) <= {SINGULAR, ILL_CONDITIONED}
    kept = output["status"] == ILL_CONDITIONED
    assert kept.any()
    assert np.all(output["rcond"][kept] < eps(dtype))
    assert np.isfinite(output["x"][kept]).all()


@automatic
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[1, 2, 3], [0, 0, 0], [4, 5, 7]], "row 2 is empty"),
        ([[1, 2, 0], [3, 5, 0], [4, 5, 0]], "column 3 is empty"),
        ([[1, 2, 3], [4, 0, 0], [5, 0, 0]], "the pattern has structural rank 2, with 3 columns"),
        ([[1, 0, 1], [0, 1, 0], [2, 0, 2]], "a zero pivot in column [13]"),
    ],
    ids=["row", "column", "rank", "pivot"],
)
def test_the_summary_says_why_in_the_files_own_base(folder, method, matrix, cause):
    batch = Batch.of(2 * [matrix], "float64")
    Batch(batch.indptr + 1, batch.indices + 1, batch.data).save("in.h5", np.ones(3))
    done = run("solve", "in.h5", "out.h5", *method)
    assert done.returncode == 3
    assert re.search(f"item 1 is singular: {cause}.*counting from 1", done.stdout)
    assert list(read("out.h5")[0]["status"]) == [SINGULAR, SINGULAR]


@every_method
def test_one_matrix_for_many_right_sides(method):
    batch, b = random_batch((), 40, "complex64"), sides((300, 40, 2), "complex64")
    memory = [] if "qr" in method else ["--memory", "300K"]
    assert_solved(batch, b, solve(batch, b, *method, *memory))
    assert_solved(batch, b[0], solve(batch, b[0], *method))


@sparse_lu
@pytest.mark.parametrize(
    ("a_batch", "b_batch", "columns"),
    [
        ((), (), ()),
        ((5,), (), ()),
        ((1,), (7,), ()),
        ((3, 1), (1, 4), (2,)),
        ((2, 3), (2, 1), ()),
        ((0,), (0,), ()),
    ],
    ids=str,
)
def test_shared_axes(method, a_batch, b_batch, columns):
    batch, b = random_batch(a_batch, 6, "float32"), sides((*b_batch, 6, *columns), "complex128")
    output = solve(batch, b, *method)
    shape = (*np.broadcast_shapes(a_batch, b_batch), 6, *columns)
    assert (output["x"].shape, output["x"].dtype) == (shape, "complex128")
    assert_solved(batch, np.broadcast_to(b, shape), output)


@every_method
def test_right_sides_by_columns(method):
    batch, b = random_batch(3, 9, "complex128"), sides((3, 9, 4), "complex128")
    output = solve(
        batch, np.swapaxes(b, 1, 2), *method, "--order", "column", "--sparse-format", "csr"
    )
    output.datasets["x"] = np.swapaxes(output["x"], 1, 2)
    assert_solved(batch, b, output)


@sparse_lu
def test_ranks_blocks_and_items_do_not_change_the_results(method):
    batch, b = random_batch(5000, 50, "float64"), sides((5000, 50), "float64")
    alone = solve(batch, b, *method)
    assert_same_bits(
        alone, solve(batch, b, *method, "--memory", "600K", ranks=2 if "gpu" in method else 3)
    )
    assert np.array_equal(solve(batch, b, *method, "--items", "333:340")["x"], alone["x"][333:340])


@sparse_lu
@settings(max_examples=12)
@given(data=st.data())
def test_any_pattern_with_any_values(method, data):
    """Unrelated values, so that the shared pivots suit few items."""
    n, seed = data.draw(st.integers(1, 120)), data.draw(st.integers(0, 2**32))
    dtype = data.draw(st.sampled_from(["float64", "complex128"]))
    batch = random_batch(19, n, dtype, seed=seed, per_row=data.draw(st.integers(1, 8)))
    batch, b = batch.with_data(sides(batch.data.shape, dtype, seed)), sides((19, n), dtype)
    assert_solved(batch, b, solve(batch, b, *method))


@every_method
@pytest.mark.parametrize(("dtype", "small"), [("float32", 1e-6), ("float64", 1e-15)])
def test_a_large_unknown_does_not_hide_bad_pivots(method, dtype, small):
    batch = Batch.of(
        [scipy.sparse.block_diag([[[t, 0.7], [1.3, 1.1]], [[small / 10]]]) for t in [4, small]],
        dtype,
    )
    exact = [np.linalg.solve(a, np.ones(3)) for a in batch.expanded()]
    assert np.allclose(
        solve(batch, np.ones(3, dtype), *method)["x"], exact, rtol=100 * eps(dtype), atol=0
    )


@every_method
@pytest.mark.parametrize(("dtype", "large"), [("float32", 1e30), ("float64", 1e300)])
def test_a_solution_that_underflows_is_not_ok(method, dtype, large):
    batch = Batch.of([large * (np.eye(3) + 1)], dtype)
    assert solve(batch, np.full(3, 1 / large, dtype), *method, code=3)["status"] == INACCURATE


@pytest.mark.parametrize("method", method_cases("cpu klu", "gpu lu", "gpu auto"))
@pytest.mark.parametrize("kind", ["coupled one way", "bordered"])
def test_common_structures_do_not_fill_in(method, kind):
    chain, one = grid_laplacian(2000, 1), scipy.sparse.eye_array(2000)
    border = np.ones((2000, 1))
    blocks = (
        [[chain, border], [border.T, None]]
        if kind == "bordered"
        else [[chain + one, one], [None, chain + one]]
    )
    batch = Batch.of([scipy.sparse.block_array(blocks)])
    b = sides((1, batch.shape[0]), "float64")
    output = solve(batch, b, *method, "--memory", "16M")
    assert output.summary["pattern"]["factor_entries"] < 3 * len(batch.indices)
    assert_solved(batch, b, output)


@automatic
def test_a_hundred_thousand_rows(folder, method):
    run("generate", "sparse", "in.h5", "--count", 3, "--size", 100_000, "--type", "float64")
    output = solve_file("solve", "in.h5", *method)
    assert output.summary["retries"] == 0
    stored, _ = read("in.h5")
    assert_solved(
        Batch(stored["A/indptr"], stored["A/indices"], stored["A/data"]), stored["b"], output
    )


@automatic
def test_auto_expands_only_what_fills_in(method):
    full, thin = (
        Batch.of([np.eye(40) + 0.1]),
        Batch.of([grid_laplacian(8, 5) + scipy.sparse.eye_array(40)]),
    )
    assert solve(full, np.ones(40), *method).summary["method"] == "dense"
    assert solve(thin, np.ones(40), *method).summary["method"] == (
        "lu" if "gpu" in method else "klu"
    )


def assert_solved_or_rightly_flagged(matrices, b, method):
    batch = Batch.of(matrices)
    first = batch.matrix(batch.data[0])
    finite = np.isfinite(batch.data).all()
    singular = finite and len(matrices) == 1 and scaled_rcond(first) < eps("float64")
    output = solve(batch, b, *method, code=0 if finite and not singular else 3)
    if not finite:
        assert output["status"] == NONFINITE
    elif singular:
        assert output["status"][0] in (SINGULAR, ILL_CONDITIONED)
    else:
        assert_solved(batch, b, output)
    return output


@sparse_lu
@pytest.mark.parametrize("name", SQUARE_MATRICES.split())
def test_public_matrices(method, name):
    matrix = scipy.sparse.csr_array(scipy.io.mmread(public_file(f"mtx/{name}.mtx")))
    output = assert_solved_or_rightly_flagged(
        [matrix], sides((1, matrix.shape[0]), "float64"), method
    )
    assert (output["status"][0] != 0) == (name in ["dwt_992", "tiny/skew_fp64"])
    cancel = ["west0067", "plskz362_from_rb"] if "frontal" in method else []  # to a zero pivot
    assert output.summary["retries"] == (name in ["dwt_992", *cancel])


@pytest.mark.parametrize(
    "method", method_cases("cpu auto", "gpu auto", "gpu lu", "gpu frontal", "gpu cudss", "gpu qr")
)
@pytest.mark.parametrize("name", BATCHES)
def test_public_batches(method, name):
    matrices, b = public_batch(name)
    output = assert_solved_or_rightly_flagged(matrices, b, method)
    if name == "powergrid":
        assert (
            backward_error(scipy.sparse.csr_array(matrices[0]), b[0], np.ones(b.shape[1])) < 1e-12
        )
        assert np.abs(output["x"] - 1).max() < 1e-5
