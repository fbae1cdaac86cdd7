"""solve, inv, cholesky, lstsq, svd and generalized eigh, against NumPy and SciPy."""

import json
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.linalg
from eigh_reference import pivots
from matrices import TYPES, adjoint, definite, eps, hard_hermitian, hermitian, is_double, normal
from program import (
    ILL_CONDITIONED,
    INACCURATE,
    NONFINITE,
    NOT_HERMITIAN,
    NOT_POSITIVE_DEFINITE,
    SINGULAR,
    assert_refused,
    assert_same_bits,
    run,
    solve_file,
    write,
)
from systems import Batch, method_cases, run_on, sides

every_type = pytest.mark.parametrize("dtype", TYPES)
CPU, FUSED, BLOCK, CUSOLVER, SYEVJ, SYEVD = method_cases(
    "cpu lapack", "gpu fused", "gpu block", "gpu cusolver", "gpu syevj", "gpu syevd"
)
(SIMD,) = method_cases("cpu simd")
every_method = pytest.mark.parametrize("method", [CPU, FUSED, BLOCK, CUSOLVER])
unfused_method = pytest.mark.parametrize("method", [CPU, BLOCK, CUSOLVER])
eigh_method = pytest.mark.parametrize("method", [CPU, FUSED, BLOCK, SYEVJ, SYEVD])
OPERATIONS = ["solve", "inv", "cholesky", "svd", "lstsq"]
SIZES = [1, 2, 7, 32, 33, 70]
SHAPES = [(1, 1), (1, 4), (5, 1), (6, 6), (9, 4), (4, 9), (32, 17), (70, 33)]
STAGED_SHAPES = [
    (BLOCK, [(1, 1), (5, 1), (4, 9), (70, 33), (100, 130)]),
    (CUSOLVER, [(9, 4), (33, 40)]),
]


def cases(name, *groups):
    """Each group is a method and its values."""
    pairs = [(method, each) for method, values in groups for each in values]
    return pytest.mark.parametrize(
        ("method", name),
        [pytest.param(*m.values, each, marks=m.marks, id=f"{m.id}-{each}") for m, each in pairs],
    )


def dense(operation, a, *flags, b=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        source = write(Path(folder) / "in.h5", A=a, **({} if b is None else {"b": b}))
        return solve_file(operation, source, *flags, **options)


def wide(a):
    return a.astype(np.result_type(a.dtype, np.float64))


def general(count, shape, dtype, seed=0):
    return normal(np.random.default_rng(seed), (count, *shape), dtype).astype(dtype)


def extremes(count, dtype):
    """A factor for each item: the first two are near the limits of the type."""
    factors = np.ones((count, 1, 1), np.finfo(dtype).dtype)
    factors[:2, 0, 0] = 2.0 ** (np.array([1, -1]) * (996 if is_double(dtype) else 100))
    return factors


def assert_close(found, expected, bound):
    """Item by item, in Frobenius norms."""
    assert found.shape == expected.shape
    errors, norms = (
        np.linalg.norm(x.reshape(len(x), -1), axis=1) for x in [found - expected, expected]
    )
    assert np.all(errors <= bound * norms)


def matrices_for(assume, count, n, dtype):
    if assume == "spd":
        return definite(count, n, dtype)
    a = general(count, (n, n), dtype)
    if assume == "general":
        return a
    return ({"lower": np.tril, "upper": np.triu}[assume](a) / n + 2 * np.eye(n)).astype(dtype)


@every_type
@pytest.mark.parametrize("assume", ["general", "spd", "lower", "upper"])
@cases(
    "n", (CPU, SIZES), (FUSED, [1, 4, 7, 13, 32]), (BLOCK, [1, 8, 33, 128]), (CUSOLVER, [5, 129])
)
def test_solve_and_inv(method, assume, n, dtype):
    a, b, factors = (
        matrices_for(assume, 37, n, dtype),
        sides((37, n, 3), dtype),
        extremes(37, dtype),
    )
    unread = (a == 0) & (assume != "general")
    stored = np.where(unread, np.nan, a * factors).astype(dtype)
    condition = np.linalg.cond(wide(a), 1).real
    bound = 4 * (n + 1) * eps(dtype) * condition
    solved = dense("solve", stored, *method, "--assume", assume, b=b * factors)
    inverted = dense("inv", stored, *method, "--assume", assume)
    assert_close(solved["x"], np.linalg.solve(wide(a), wide(b)), bound)
    assert_close(inverted["inverse"] * factors, np.linalg.inv(wide(a)), bound)
    for output in [solved, inverted]:
        assert output.summary["retries"] == 0
        assert np.all(output["residual"] <= (n + 3) * eps(dtype))
        assert np.all((output["rcond"] * condition > 0.2) & (output["rcond"] <= 1 + 4 * eps(dtype)))
        assert np.median(output["rcond"] * condition) < 5


@cases(
    "operation",
    (CPU, OPERATIONS),
    (SIMD, ["solve", "cholesky"]),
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


@every_type
@every_method
def test_bad_items_of_solve(method, dtype):
    clean, b = general(40, (6, 6), dtype), sides((40, 6), dtype)
    a, spoiled = clean.copy(), b.copy()
    a[0, 5, 5], spoiled[1, 0], a[2, :, 3] = np.nan, np.inf, 0
    a[20:] = general(20, (6, 5), dtype) @ general(20, (5, 6), dtype, seed=1)
    output = dense("solve", a, *method, b=spoiled, code=3)
    assert list(output["status"][:3]) == [NONFINITE, NONFINITE, SINGULAR]
    assert np.isnan(output["x"][:3]).all()
    flagged = np.isin(output["status"][20:], [SINGULAR, ILL_CONDITIONED])
    assert np.all(flagged | (output["rcond"][20:] < 3 * eps(dtype)))
    assert np.isfinite(output["x"][output["status"] == ILL_CONDITIONED]).all()
    assert_same_bits(output, dense("solve", clean, *method, b=b), slice(3, 20))


@every_method
def test_pivot_growth_is_caught_and_retried(method):
    a = np.eye(32) - np.tril(np.ones((32, 32)), -1)
    a[:, -1] = 1
    b = sides((32,), "float32")
    output = dense("solve", a.astype("float32"), *method, b=b)
    assert output.summary["retries"] == 1
    assert np.allclose(output["x"], np.linalg.solve(a, b), atol=1e-4)


@unfused_method
@pytest.mark.parametrize("operation", ["solve", "lstsq"])
def test_one_matrix_or_one_right_side_for_all(method, operation):
    a, b = general(500, (4, 4), "complex128"), sides((500, 4, 1), "complex128")
    assert np.allclose(
        dense(operation, a[0], *method, "--memory", "60K" if "cpu" in method else "300K", b=b)["x"],
        np.linalg.solve(a[0], b),
    )
    assert np.allclose(
        dense(operation, a, *method, b=b[0, :, 0])["x"], np.linalg.solve(a, b[0])[..., 0]
    )


@every_method
def test_one_triangle_stands_for_a_hermitian_matrix(method):
    a, b = definite(3, 5, "complex128"), sides((3, 5, 1), "complex128")
    for flags in [["--uplo", "upper"], ["--uplo", "upper", "--assume", "spd"]]:
        assert np.allclose(
            dense("solve", np.triu(a), *method, *flags, b=b)["x"], np.linalg.solve(a, b)
        )
    expanded = run_on("solve", Batch.of(np.triu(a)), b, *method, "--assume", "upper")
    assert np.allclose(expanded["x"], np.linalg.solve(np.triu(a), b))
    assert expanded.summary["warnings"] == []


@every_method
def test_badly_scaled_chemistry_raises_no_alarm(public_data, method):
    folders = sorted((public_data / "batches" / "pele" / "drm19").iterdir())
    a = np.array([scipy.io.mmread(folder / "A.mtx").toarray() for folder in folders])
    b = np.array([scipy.io.mmread(folder / "b.mtx") for folder in folders])
    assert_close(dense("solve", a, *method, b=b)["x"], np.linalg.solve(a, b), 1e-9)


@every_type
@cases(
    "n",
    (CPU, SIZES),
    (SIMD, [1, 2, 7, 16]),
    (FUSED, [1, 4, 5, 8, 9, 16, 17, 32]),
    (BLOCK, [1, 33, 128]),
    (CUSOLVER, [5, 129, 257]),
)
def test_cholesky(method, n, dtype):
    a, factors = definite(37, n, dtype), extremes(37, dtype)
    grading = 2.0 ** np.linspace(45, -45, n).round()
    balance = np.ones((37, n, 1)) * np.sqrt(wide(factors))
    balance[2, :, 0] = grading
    stored = (a * balance * np.swapaxes(balance, 1, 2)).astype(dtype)
    stored[3, -1, -1], stored[4, 0, 0] = -1, np.nan
    stored[5, 0, -1] += 1j if n == 1 and "complex" in dtype else 1
    output = dense("cholesky", stored, *method, code=3)
    assert list(output["status"][3:6]) == [
        NOT_POSITIVE_DEFINITE,
        NONFINITE,
        NOT_HERMITIAN * (n > 1 or "complex" in dtype),
    ]
    assert np.isnan(output["L"][3:5]).all() and np.isnan(output["logdet"][3:5]).all()
    good = np.r_[0:3, 6:37]
    assert_close(
        (output["L"] / balance)[good], np.linalg.cholesky(wide(a))[good], (n + 4) * eps(dtype)
    )
    assert not np.triu(output["L"][good], 1).any()
    logdet = np.linalg.slogdet(wide(a))[1] + 2 * np.log(balance).sum(axis=(1, 2))
    assert np.allclose(
        output["logdet"][good], logdet[good], rtol=4 * eps(dtype), atol=400 * n * eps(dtype)
    )
    assert np.all(output["residual"][good] <= (n + 3) * eps(dtype))


def rank_deficient(shape, dtype):
    m, n = shape
    rank = min(shape) // 2
    return [
        np.zeros(shape),
        np.ones(shape),
        np.eye(m, n),
        wide(general(1, (m, rank), dtype))[0] @ wide(general(1, (rank, n), dtype, 1))[0],
    ]


@every_type
@cases("shape", (CPU, SHAPES), (FUSED, [*SHAPES[:-1], (4, 4), (16, 16), (32, 32)]), *STAGED_SHAPES)
def test_svd(method, shape, dtype):
    special = [
        matrix[: shape[0], : shape[1]]
        for name, matrix in hard_hermitian(max(shape), dtype).items()
        if name not in ("huge", "tiny", "near overflow")
    ]
    a = np.concatenate([general(12, shape, dtype), rank_deficient(shape, dtype), special]).astype(
        dtype
    )
    factors, k, bound = extremes(len(a), dtype), min(shape), (2 * max(shape) + 10) * eps(dtype)
    u, s, _ = np.linalg.svd(wide(a), full_matrices=False)
    output, values_only = (
        dense("svd", a * factors, *method),
        dense("svd", a * factors, *method, "--values-only"),
    )
    assert output.summary["retries"] == 0
    assert set(values_only.datasets) == {"S", "status", "residual"}
    for found in [output["S"], values_only["S"]]:
        assert np.all(np.diff(found) <= 0) and np.all(found >= 0)
        assert_close(found / factors[:, 0], s, bound)
    left, right = wide(output["U"]), wide(output["Vh"])
    # LAPACK drops entries of the bidiagonal that are up to 50 eps of their neighbours.
    assert_close(
        left * (output["S"] / factors[:, 0])[:, None] @ right, wide(a), bound + 50 * eps(dtype)
    )
    assert np.abs(adjoint(left) @ left - np.eye(k)).max() < bound
    assert np.abs(right @ adjoint(right) - np.eye(k)).max() < bound
    component = np.take_along_axis(u, pivots(left, "largest", dtype)[0], axis=-2)
    assert_close(left[:12], (u * np.exp(-1j * np.angle(component)))[:12], 300 * bound)


@every_type
@cases("shape", (CPU, SHAPES), *STAGED_SHAPES)
def test_lstsq(method, shape, dtype):
    a = np.concatenate([general(8, shape, dtype), rank_deficient(shape, dtype)]).astype(dtype)
    b, factors = sides((len(a), shape[0], 2), dtype), extremes(len(a), dtype)
    output = dense("lstsq", a * factors, *method, b=b * factors)
    expected = [
        np.linalg.lstsq(wide(m), wide(side), max(shape) * eps(dtype))
        for m, side in zip(a, b, strict=True)
    ]
    assert list(output["rank"]) == [rank for _, _, rank, _ in expected]
    condition = np.array([s[0] / s[rank - 1] if rank else 1 for _, _, rank, s in expected])
    assert_close(output["x"], np.array([x for x, *_ in expected]), 50 * eps(dtype) * condition**2)


@every_type
@cases(
    "n",
    (CPU, SIZES),
    (FUSED, [1, 3, 6, 7, 12, 13, 23, 32]),
    (BLOCK, [33, 64]),
    (SYEVJ, [33]),
    (SYEVD, [2, 70, 129, 257]),
)
def test_generalized_eigh(method, n, dtype):
    a, b, factors = hermitian(9, n, dtype), definite(9, n, dtype), extremes(9, dtype)
    a[2], b[8, -1, -1] = 0, -1
    output = dense("eigh", a * factors, *method, "--b", "/b", b=b * factors, code=3)
    assert list(output["status"]) == 8 * [0] + [NOT_POSITIVE_DEFINITE]
    assert output.summary["retries"] == 0
    a, b, bound = wide(a[:8]), wide(b[:8]), 20 * (n + 2) * eps(dtype)
    values, vectors = (
        output["eigenvalues"][:8],
        (output["eigenvectors"] * np.sqrt(wide(factors)))[:8],
    )
    assert_close(
        values, np.array([scipy.linalg.eigvalsh(*pair) for pair in zip(a, b, strict=True)]), bound
    )
    assert_close(b @ vectors * values[:, None], a @ vectors, bound)
    assert np.abs(adjoint(vectors) @ b @ vectors - np.eye(n)).max() < bound
    picked = np.take_along_axis(vectors, pivots(vectors, "largest", dtype)[0], axis=-2)
    assert np.all((picked.imag == 0) & (picked.real > 0))


@eigh_method
def test_generalized_eigh_with_a_shared_b_and_options(method):
    a, b = hermitian((2, 3), 6, "complex128"), definite(1, 6, "complex128")[0]
    expected = np.array([scipy.linalg.eigvalsh(each, b) for each in a.reshape(-1, 6, 6)]).reshape(
        2, 3, 6
    )
    for flags in [[], ["--values-only"]]:
        output = dense(
            "eigh",
            np.triu(a),
            *method,
            "--b",
            "b",
            "--uplo",
            "upper",
            "--subset",
            "1:4",
            *flags,
            b=np.triu(b),
        )
        assert np.allclose(output["eigenvalues"], expected[..., 1:4])
        assert json.loads(output.attributes["options"])["b"] == "/b"
    assert np.allclose(
        dense("eigh", a, b=b)["eigenvalues"], np.linalg.eigvalsh(a)
    )  # only --b brings B in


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
    *((each, ["solve", "lstsq"]) for each in [CPU, BLOCK, CUSOLVER]),
)
def test_a_solution_that_underflows_is_not_ok(method, operation):
    output = dense(operation, 1e300 * np.eye(2), *method, b=np.full(2, 1e-300), code=3)
    assert output["status"] == INACCURATE


@every_method
def test_a_shared_right_side_and_an_indefinite_item(method):
    a, b = definite(40, 5, "complex128"), sides((5,), "complex128")
    a[7, 2, 2] = -1
    output = dense("solve", a, *method, "--assume", "spd", b=b, code=3)
    assert list(output["status"]) == 7 * [0] + [NOT_POSITIVE_DEFINITE] + 32 * [0]
    assert np.allclose(output["x"][8:], np.linalg.solve(a[8:], b[:, None])[..., 0])


@every_method
def test_bad_items_of_svd(method):
    clean = general(20, (5, 3), "float32")
    a = clean.copy()
    a[1, 4, 2], a[2] = np.nan, np.finfo("float32").max / 2
    output = dense("svd", a, *method, code=3)
    assert list(output["status"][:4]) == [0, NONFINITE, NONFINITE, 0]
    assert all(np.isnan(output[name][1:3]).all() for name in ["U", "S", "Vh", "residual"])
    assert_same_bits(output, dense("svd", clean, *method), output["status"] == 0)


@every_method
def test_a_zero_pivot_is_singular_on_every_device(method):
    assert (
        dense("inv", np.array([[1.0, 2, 4], [2, 4, 8], [1, 3, 5]]), *method, code=3)["status"]
        == SINGULAR
    )


def test_operands_of_different_orders_are_refused(folder):
    write("in.h5", A=np.eye(3), b=np.ones((3, 3)), vector=np.ones(3))
    with h5py.File("in.h5", "a") as file:
        file["A"].attrs["MATLAB_class"] = "double"
    assert_refused(run("solve", "in.h5", "out.h5"), "/b", "row-major", "/A", "--order")
    assert np.array_equal(solve_file("solve", "in.h5", "--b", "vector")["x"], np.ones(3))


@eigh_method
def test_generalized_eigh_with_bad_items_a_graded_b_and_a_shared_a(method):
    a, b = hermitian(40, 5, "complex64"), definite(40, 5, "complex64")
    grading = 2.0 ** np.array([50, 0, -20, 7, -50])[:, None]
    spoiled_a, spoiled_b = a.copy(), b.copy()
    spoiled_a[0] *= grading * grading.T
    spoiled_b[0] *= grading * grading.T
    spoiled_a[1, 0, 0], spoiled_b[2, 4, 1], spoiled_b[3, 0, 1], spoiled_b[4] = np.nan, np.inf, 9, 0
    output = dense("eigh", spoiled_a, *method, "--b", "b", b=spoiled_b, code=3)
    clean = dense("eigh", a, *method, "--b", "b", b=b)
    assert list(output["status"][:6]) == [
        0,
        NONFINITE,
        NONFINITE,
        NOT_HERMITIAN,
        NOT_POSITIVE_DEFINITE,
        0,
    ]
    assert np.isnan(output["eigenvectors"][1:5]).all()
    assert np.allclose(output["eigenvalues"][0], clean["eigenvalues"][0], atol=1e-5)
    assert_same_bits(output, clean, slice(5, None))
    shared = dense("eigh", a[0], *method, "--b", "b", b=b)["eigenvalues"]
    assert np.allclose(shared, [scipy.linalg.eigvalsh(a[0], each) for each in b], atol=1e-5)


@pytest.mark.parametrize("order", ["row", "column"])
def test_a_sparse_b_is_expanded(folder, order):
    a, b = hermitian(3, 4, "complex128"), definite(3, 4, "complex128")
    write("in.h5", A=a if order == "row" else np.swapaxes(a, 1, 2))
    Batch.of(b).save("b.h5")
    output = solve_file("eigh", "in.h5", "--b", "b.h5:/A", "--order", order)
    assert np.allclose(output["eigenvalues"], list(map(scipy.linalg.eigvalsh, a, b)))


@unfused_method
def test_lstsq_cuts_at_rcond_and_screens_both_operands(method):
    u, _, vh = np.linalg.svd(general(4, (7, 4), "complex128"), full_matrices=False)
    a, b = u * [1, 0.5, 1e-3, 1e-7] @ vh, sides((4, 7), "complex128")
    a[1, 0, 0], b[2, 6] = np.nan, np.inf
    for rcond, rank in [(1e-9, 4), (1e-5, 3), (1e-2, 2)]:
        output = dense("lstsq", a, *method, "--rcond", rcond, b=b, code=3)
        assert list(output["status"]) == [0, NONFINITE, NONFINITE, 0]
        assert list(output["rank"]) == [rank, -1, -1, rank]
        assert np.allclose(output["x"][3], np.linalg.lstsq(a[3], b[3], rcond)[0], rtol=1e-6)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("operation", "n", "method"),
    [
        ("solve", 32, "fused"),
        ("solve", 33, "block"),
        ("solve", 129, "cusolver"),
        ("lstsq", 3, "block"),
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
@pytest.mark.parametrize("assume", ["general", "spd"])
def test_a_few_large_matrices_go_over_streams(assume):
    a, b = matrices_for(assume, 5, 300, "complex128"), sides((5, 300, 2), "complex128")
    output = dense("solve", a, "--device", "gpu", "--assume", assume, b=b)
    assert output.summary["retries"] == 0
    assert np.allclose(output["x"], np.linalg.solve(a, b))


@eigh_method
def test_a_b_that_is_singular_but_for_rounding_is_not_positive_definite(method):
    b = np.array([1.0, 2, 3, 7])[:, None, None] * np.ones((2, 2))
    output = dense("eigh", np.array([[2.0, 1], [1, 3]]), *method, "--b", "b", b=b, code=3)
    assert np.all(output["status"] == NOT_POSITIVE_DEFINITE)


@every_method
def test_columns_at_opposite_ends_of_the_range(method):
    scales = np.array([1e22, 1e-22], "float32")
    a = np.array([[2, 1], [1, 3]], "float32") * scales
    output = dense("solve", a, *method, b=np.array([3, 4], "float32"))
    assert np.allclose(output["x"] * scales, 1, rtol=1e-5)


@pytest.mark.parametrize("method", [CPU, CUSOLVER])
def test_a_tall_fit_in_single_precision_keeps_its_rank(method):
    t = np.linspace(0, 100, 100_000, dtype="float32")
    a = np.array([np.c_[np.ones_like(t), t], np.c_[t, 3 * t]])
    output = dense("lstsq", a, *method, b=5 + t / 10)
    assert list(output["rank"]) == [2, 1]
    assert np.allclose(output["x"][0], [5, 0.1], rtol=1e-3)


@unfused_method
def test_a_tiny_rcond_keeps_tiny_singular_values(method):
    a, b = np.diag(np.array([1, 1e-16], "float32")), np.ones(2, "float32")
    assert np.allclose(dense("lstsq", a, *method, "--rcond", 1e-18, b=b)["x"], [1, 1e16])
