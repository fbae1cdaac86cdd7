"""--packed, --b-items, --row-weights and --rss, against NumPy."""

import batchsolve
import numpy as np
import pytest
import scipy.sparse
from batchsolve import Csr, Sweep
from marks import every_type
from matrices import definite
from measure import peak_bytes
from program import NONFINITE, PROGRAM, SANITIZED, assert_refused, run, solve_file, write
from staged import assert_near, every_way, gradient_and_curvature, model, on_grid, random

every_packing = pytest.mark.parametrize("packed", ["lower-by-rows", "upper-by-rows"])


def pack(a, packed):
    return a[(..., *(np.tril_indices if "lower" in packed else np.triu_indices)(a.shape[-1]))]


@every_way
@every_packing
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_packed_triangle_gives_the_bits_of_its_matrix(call, packed, dtype):
    a = definite(6, 4, dtype).reshape(2, 3, 4, 4)
    a = np.tril(a, -1) + np.tril(a, -1).conj().swapaxes(-1, -2) + a.real * np.eye(4, dtype=dtype)
    for operation, b in [("eigh", None), ("solve", random((2, 3, 4), dtype)), ("svd", None)]:
        found, expected = call(operation, pack(a, packed), b, packed=packed), call(operation, a, b)
        for name, values in expected.items():
            assert np.array_equal(found[name], values), name


@every_way
def test_the_orders_are_those_of_the_manual(call):
    xx, xy, xz, yy, yz, zz = 5.0, 1j, 2, 6, 3, 7
    expected = np.linalg.inv([[xx, xy, xz], [-xy, yy, yz], [xz, yz, zz]])
    upper, lower = np.array([[xx, xy, xz, yy, yz, zz], [xx, -xy, yy, xz, yz, zz]])[:, None]
    assert_near(call("inv", upper, packed="upper-by-rows")["inverse"][0], expected)
    assert_near(call("inv", lower, packed="lower-by-rows")["inverse"][0], expected)


@every_way
@every_packing
def test_a_sweep_of_packed_terms(call, packed):
    whole = model()
    h, slopes = on_grid(whole, 3, 4)
    sweep = Sweep(pack(whole.basis, packed), lattice=whole.lattice)
    found = call("eigh", sweep, grid=(3, 4), packed=packed, shift=2, derivatives=True)
    assert_near(found["eigenvalues"], np.linalg.eigvalsh(h) + 2)
    assert_near(found["curvature"], gradient_and_curvature(h, slopes)[1], factor=1e5)


def test_a_packed_matrix_is_judged_whole_as_it_is_narrowed(folder):
    write("in.h5", A=[[1, 1e-60, 1], [1, 0, 1e-60]])
    found = solve_file("inv", "in.h5", "--packed", "lower-by-rows", "--precision", "single", code=3)
    assert found["status"].tolist() == [0, NONFINITE]


@every_way
@pytest.mark.parametrize("operation", ["solve", "lstsq"])
@pytest.mark.parametrize(
    ("of_a", "of_b"), [((), (3, 3)), ((3,), (2, 3)), ((2, 3), (3,)), ((2, 1), (3,)), ((3,), ())]
)
def test_the_batch_axes_of_b_broadcast(call, operation, of_a, of_b):
    a = random((*of_a, 3, 3)) + 5 * np.eye(3)
    b = random((*of_b, 3, 3), seed=1)
    assert_near(call(operation, a, b, b_items="matrices")["x"], np.linalg.solve(a, b))
    found = call(operation, a, b[..., 0], b_items="vectors")["x"]
    assert_near(found, np.linalg.solve(a, b)[..., 0])


def weighted_fit(a, b, weights):
    roots = np.sqrt(weights.astype(float))[..., None]
    x = np.linalg.pinv(roots * a) @ (roots * b)
    return x, (abs(roots * (a @ x - b)) ** 2).sum(axis=-2)


@every_way
@every_type
@pytest.mark.parametrize("shared", ["", "A", "b", "w", "Ab"])
def test_weighted_fits(call, dtype, shared):
    a, b = random((5, 9, 3), dtype), random((5, 9, 2), dtype, seed=1)
    weights = abs(random((5, 9), "float32", seed=2))
    a, b, weights = (
        x[0] if c in shared else x for c, x in zip("Abw", (a, b, weights), strict=True)
    )
    found = call("lstsq", a, b, row_weights=weights, b_items="matrices", rss=True)
    x, rss = weighted_fit(a, b, weights)
    assert found["x"].dtype == dtype
    assert_near(found["x"], x, dtype, 200)
    assert_near(found["rss"], rss, dtype, 20)


@every_way
def test_weighted_fits_of_sweeps_and_by_sparse_qr(call):
    terms = random((2, 7, 3)) * (random((7, 3), seed=1) > -0.5)
    coefficients, b, weights = random((4, 2), seed=2), random(7), abs(random((4, 7)))
    a = np.tensordot(coefficients, terms, 1)
    pattern = scipy.sparse.csr_array(terms[0])
    sparse = Csr(pattern.indptr, pattern.indices, a[(..., *pattern.nonzero())], shape=(7, 3))
    for given in (sparse, Sweep(terms, coefficients)):
        for options in ({"row_weights": weights}, {}):
            x, rss = weighted_fit(a, b[:, None], options.get("row_weights", np.ones(7)))
            found = call("lstsq", given, b, rss=True, **options)
            assert_near(found["x"], x[..., 0])
            assert_near(found["rss"], rss[..., 0])


@every_way
def test_weights_of_any_size_and_bad_ones(call):
    a, b = random((6, 2), "float32"), random((7, 6), "float32")
    weights = np.tile(np.arange(1.0, 7), (7, 1)) * [[1], [1e-200], [1e200], [1], [1], [1], [1]]
    weights[3:, 0] = 0, -1e-9, np.nan, np.inf
    expected = weighted_fit(a, b[:4, :, None], weights[:4])[0][..., 0]
    b[3, 0] = np.nan  # in a row of no weight
    found = call("lstsq", a, b, row_weights=weights, b_items="vectors")
    assert found["status"].tolist() == 4 * [0] + 3 * [NONFINITE]
    assert_near(found["x"][:4], expected, "float32", 50)


@pytest.mark.skipif(SANITIZED, reason="ASan's memory is its own")
def test_a_shared_design_matrix_is_not_held_for_each_item(folder):
    write("in.h5", A=random((40, 30)), b=random((5000, 40)), w=abs(random((5000, 40))))
    job = [
        PROGRAM,
        "lstsq",
        "in.h5",
        "out.h5",
        "--b-items",
        "vectors",
        "--device",
        "cpu",
        "--force",
    ]
    assert peak_bytes([*job, "--row-weights", "/w"]) < peak_bytes(job) + 8e6  # of 48 MB


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("eigh --a /b --packed lower-by-rows", ["(5, 4)", "3, 6 or 10"]),
        ("eigh --packed lower-by-rows --uplo lower", ["--uplo"]),
        ("eigh --packed lower", ["lower-by-rows"]),
        ("lstsq --row-weights /three", ["(3,)", "(5, 4, 3)", "4 real numbers"]),
        ("lstsq --row-weights /other", ["(2, 4)", "(5,)"]),
        ("lstsq --b /other --b-items vectors", ["(2, 4)", "(5,)"]),
        ("lstsq --b /three --b-items matrices", ["(3,)", "4 rows"]),
        ("solve --row-weights /b", ["row-weights"]),
        ("svd --rss", ["rss"]),
    ],
)
def test_refusals(folder, arguments, words):
    write("in.h5", A=np.ones((5, 4, 3)), b=np.ones((5, 4)), three=np.ones(3), other=np.ones((2, 4)))
    operation, *flags = arguments.split()
    assert_refused(run(operation, "in.h5", "out.h5", *flags), *words)


@pytest.mark.skipif(SANITIZED, reason="the library is sanitized")
def test_only_a_fit_takes_row_weights_in_python():
    with pytest.raises(ValueError, match="solve takes no row-weights"):
        batchsolve.solve(np.eye(2), np.ones(2), row_weights=np.ones(2))
