"""What holds for several dense operations: orders, sharing, refusals, the choice of method."""

import batchsolve
import h5py
import numpy as np
import pytest
from dense_cases import (
    BLOCK,
    CPU,
    CUSOLVER,
    FUSED,
    JACOBI,
    OPERATIONS,
    SIMD,
    cases,
    dense,
    general,
)
from marks import every_type
from matrices import definite, eps
from program import (
    INACCURATE,
    assert_refused,
    assert_same_bits,
    needs_library,
    run,
    solve_file,
    write,
)
from systems import sides


@cases(
    "operation",
    (CPU, OPERATIONS),
    (SIMD, ["solve", "inv", "cholesky", "svd"]),
    (FUSED, OPERATIONS[:-1]),
    (BLOCK, OPERATIONS),
)
def test_column_order_ranks_and_blocks_change_nothing(method, operation):
    a = (
        definite(300, 5, "complex64")
        if operation == "cholesky"
        else general(300, (5, 5) if operation in ("solve", "inv") else (6, 4), "complex64")
    )
    b = sides((*a.shape[:2], 2), "complex64")
    by_rows = dense(operation, a, *method, b=b)
    by_columns = dense(
        operation,
        np.swapaxes(a, 1, 2),
        *method,
        "--order",
        "column",
        "--memory",
        "100K",
        b=np.swapaxes(b, 1, 2),
        ranks=2,
    )
    for name, data in by_columns.datasets.items():
        by_columns.datasets[name] = np.swapaxes(data, 1, 2) if data.ndim == 3 else data
    assert_same_bits(by_rows, by_columns)


@cases(
    "operation",
    (JACOBI, ["lstsq"]),
    *((each, ["solve", "lstsq"]) for each in [CPU, BLOCK, CUSOLVER]),
)
def test_one_matrix_or_one_right_side_for_all(method, operation):
    a, b = general(500, (4, 4), "complex128"), sides((500, 4, 1), "complex128")
    assert np.allclose(
        dense(operation, a[0], *method, "--memory", "60K" if "cpu" in method else "300K", b=b)["x"],
        np.linalg.solve(a[0], b),
    )
    assert np.allclose(
        dense(operation, a, *method, b=b[0, :, 0])["x"], np.linalg.solve(a, b[0])[..., 0]
    )


@pytest.mark.parametrize(
    ("arguments", "a", "b", "words"),
    [
        (["solve"], (5, 3, 3), (5, 4), ["(5, 3, 3)", "(5, 4)", "(3,), (5, 3) or (5, 3, k)"]),
        (["solve"], (3, 3), (5, 3), ["(3, k) or (count, 3, k)"]),
        (
            ["solve", "--assume", "lower", "--uplo", "lower"],
            (3, 3),
            (3,),
            ["--uplo", "--assume lower"],
        ),
        (["solve", "--method", "klu"], (3, 3), (3,), ["no method klu for dense matrices"]),
        (["lstsq"], (2, 5, 3), (2, 3), ["(2, 5, 3)", "(2, 5) or (2, 5, k)"]),
        (["eigh", "--b", "b"], (5, 3, 3), (4, 3, 3), ["(5, 3, 3)", "(4, 3, 3)", "(3, 3)"]),
        (["inv"], (3, 4), (3,), ["(3, 4)", "square"]),
        (["svd"], (3,), (3,), ["(3,)", "(..., m, n)"]),
        (["svd", "--uplo", "lower"], (3, 3), (3,), ["svd has no option --uplo"]),
    ],
    ids=str,
)
def test_what_does_not_fit_together_is_refused(folder, arguments, a, b, words):
    write("in.h5", A=np.ones(a), b=np.ones(b))
    assert_refused(run(*arguments, "in.h5", "out.h5"), *words)


@cases(
    "operation",
    (FUSED, ["solve"]),
    (JACOBI, ["lstsq"]),
    *((each, ["solve", "lstsq"]) for each in [CPU, BLOCK, CUSOLVER]),
)
def test_a_solution_that_underflows_is_not_ok(method, operation):
    output = dense(operation, 1e300 * np.eye(2), *method, b=np.full(2, 1e-300), code=3)
    assert output["status"] == INACCURATE


def test_operands_of_different_orders_are_refused(folder):
    write("in.h5", A=np.eye(3), b=np.ones((3, 3)), vector=np.ones(3))
    with h5py.File("in.h5", "a") as file:
        file["A"].attrs["MATLAB_class"] = "double"
    assert_refused(run("solve", "in.h5", "out.h5"), "/b", "row-major", "/A", "--order")
    assert np.array_equal(solve_file("solve", "in.h5", "--b", "vector")["x"], np.ones(3))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("operation", "n", "method"),
    [
        ("solve", 32, "fused"),
        ("solve", 33, "block"),
        ("solve", 129, "cusolver"),
        ("lstsq", 8, "jacobi"),
        ("lstsq", 9, "block"),
        ("svd", 257, "cusolver"),
    ],
)
def test_auto_stays_on_the_gpu_at_every_size(operation, n, method):
    a, b = general(3, (n, n), "float64"), sides((3, n, 1), "float64")
    output = dense(operation, a, b=b)
    assert (output.summary["device"], output.summary["method"]) == ("gpu", method)
    if operation == "svd":
        assert np.allclose(output["S"], np.linalg.svd(a, compute_uv=False))
    else:
        assert np.allclose(output["x"], np.linalg.solve(a, b))


@pytest.mark.gpu
@needs_library
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("n", [40, 100])
def test_an_item_alone_has_the_bits_that_it_has_in_a_batch(n, dtype):
    a, b = definite(300, n, dtype), definite(300, n, dtype, seed=1)
    for function, operands in [
        (batchsolve.inv, [a]),
        (batchsolve.solve, [a, b]),
        (batchsolve.eigh, [a, b]),
        (batchsolve.svd, [a]),
        (batchsolve.cholesky, [a]),
    ]:
        whole = function(*operands, method="block")
        for count in (1, 2):
            part = function(*(each[:count] for each in operands), method="block")
            for own, of_whole in zip([*part, part.residual], [*whole, whole.residual], strict=True):
                assert np.array_equal(own, of_whole[:count]), (function.__name__, count)


@pytest.mark.gpu
@needs_library
@every_type
@pytest.mark.parametrize("n", [33, 48, 49, 64, 65, 96, 97, 128])
def test_substitutions_and_products_are_right_without_the_help_of_a_retry(n, dtype):
    """A retry would change the bits of a checked call, and an unchecked call has none."""
    spd, b = definite(2, n, dtype), general(2, (n, 7), dtype)
    mixed = spd[:, ::-1] + b[..., :1] / 20
    for a, assume in [
        (mixed, "general"),
        (mixed[0], "general"),
        (spd, "spd"),
        (np.tril(spd), "lower"),
        (np.triu(spd), "upper"),
    ]:
        x = batchsolve.solve(a, b, assume=assume, method="block", no_check=True).x
        assert abs(x - np.linalg.solve(a, b)).max() < 100 * eps(dtype) * abs(x).max()
        assert np.array_equal(x, batchsolve.solve(a, b, assume=assume, method="block").x)
    for function, operands in [
        (batchsolve.inv, [mixed]),
        (batchsolve.cholesky, [spd]),
        (batchsolve.svd, [mixed[:, :, :37]]),
        (batchsolve.eigh, [spd]),
        (batchsolve.eigh, [spd, spd[::-1]]),
    ]:
        checked, unchecked = (
            function(*operands, method="block", no_check=x) for x in (False, True)
        )
        assert all(map(np.array_equal, checked, unchecked)), function.__name__
