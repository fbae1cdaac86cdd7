"""`solve` with the adjoint or the transpose, and factors that are kept, against NumPy."""

import ctypes

import batchsolve
import c_plan
import numpy as np
import pytest
import scipy.sparse
import xarray
from hypothesis import given, strategies
from marks import every_device, every_type
from matrices import eps, normal
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    SINGULAR,
    needs_library,
    refusal,
    run,
    solve_file,
    write,
)
from sparse_models import grid
from systems import Batch, random_batch, sides

pytestmark = pytest.mark.usefixtures("folder")
every_turn = pytest.mark.parametrize("turn", ["adjoint", "transpose"])


def turned(a, turn):
    return np.swapaxes(a.conj() if turn == "adjoint" else a, -1, -2)


def matrices(shape, dtype, seed=0):
    return (
        normal(np.random.default_rng(seed), shape, dtype) + 2 * shape[-1] * np.eye(shape[-1])
    ).astype(dtype)


def assert_solves(a, b, x):
    expected = np.linalg.solve(a.astype(complex), b)
    assert x.shape == expected.shape
    assert np.allclose(x, expected, 0, 500 * eps(x.dtype) * abs(expected).max())


@every_device
@every_turn
@pytest.mark.parametrize(("dtype", "n"), [("float32", 3), ("complex64", 40), ("complex128", 5)])
def test_dense_and_sparse_files(device, turn, dtype, n):
    batch, b = random_batch(4, n, dtype), sides((4, n, 2), dtype)
    for source in (
        batch.save("sparse.h5", b),
        write("dense.h5", A=batch.expanded().astype(dtype), b=b),
    ):
        assert (
            run("solve", source, "out.h5", f"--{turn}", "--device", device, "--force").returncode
            == 0
        )
        with batchsolve.open_results("out.h5") as results:
            assert_solves(turned(batch.expanded(), turn), b, np.asarray(results["x"]))
        assert run("verify", source, "out.h5").returncode == 0


@needs_library
@every_device
@every_turn
def test_it_is_applied_last(device, turn):
    a, b, options = (
        matrices((3, 6, 6), "complex128"),
        sides((3, 6, 1), "complex128"),
        {turn: True, "device": device},
    )
    built = {"scale": 1 - 2j, "shift": 3j}
    sparse = [scipy.sparse.csr_array(np.triu(each, 1) + np.tri(6, k=-5)) for each in a]
    hermitian = np.tril(a, -1) + turned(np.tril(a, -1), "adjoint") + a.real * np.eye(6)
    weights = sides((3, 3), "complex128") / 9 + np.eye(3)
    for given_a, more, expected in [
        (a, built | {"offset": a[::-1]}, (1 - 2j) * a + 3j * np.eye(6) + a[::-1]),
        (sparse, {"shift": 9j}, np.array([each.toarray() for each in sparse]) + 9j * np.eye(6)),
        (a, {"assume": "lower"}, np.tril(a)),
        (a, {"assume": "upper"}, np.triu(a)),
        (a, {"uplo": "lower", "assume": "spd"}, hermitian),
        (list(map(scipy.sparse.csr_array, a)), {"uplo": "lower"}, hermitian),
        (batchsolve.Sweep(a, weights), {}, np.tensordot(weights, a, 1)),
        (
            batchsolve.Sweep(list(map(scipy.sparse.csr_array, a)), weights),
            {},
            np.tensordot(weights, a, 1),
        ),
    ]:
        assert_solves(turned(expected, turn), b, batchsolve.solve(given_a, b, **more, **options).x)


def test_columns_first_and_what_is_refused():
    a, b = matrices((2, 4, 4), "complex128"), sides((2, 4), "complex128")
    output = solve_file("solve", write("in.h5", A=a, b=b), "--order", "column", "--adjoint")
    assert_solves(a.conj(), b[..., None], output["x"][..., None])
    assert "only one" in refusal("solve", "in.h5", "out.h5", "--adjoint", "--transpose")
    Batch.of([np.tri(3)]).save("lower.h5", np.ones(3))
    assert "only the lower triangle" in refusal("solve", "lower.h5", "out.h5", "--transpose")


@needs_library
def test_x_has_the_dimension_of_the_rows():
    a = xarray.DataArray(matrices((2, 4, 4), "float64"), dims=("case", "equation", "unknown"))
    b = xarray.DataArray(sides((4, 2), "float64"), dims=("unknown", "case"))
    x = batchsolve.solve(a, b, transpose=True).x
    assert x.dims == ("case", "equation")
    assert np.allclose(xarray.dot(a, x, dim="equation"), b.T)


@needs_library
@every_type
@given(strategies.integers(1, 30), strategies.booleans(), strategies.integers(0, 2**32))
def test_kept_factors(dtype, n, is_sparse, seed):
    batch = random_batch(3, n, dtype, seed=seed)
    a = batch.expanded()
    given_a = (
        batchsolve.Csr(batch.indptr, batch.indices, batch.data.copy())
        if is_sparse
        else a.astype(dtype)
    )
    factors = batchsolve.factor(given_a)
    (given_a.data if is_sparse else given_a)[:] = np.nan
    for count in 2, 1:
        b = sides((3, n, count), dtype)
        assert_solves(a, b, factors.solve(b).x)
        for turn in "adjoint", "transpose":
            assert_solves(turned(a, turn), b, factors.solve(b, **{turn: True}).x)


@needs_library
@pytest.mark.parametrize(
    ("batch", "shape"),
    [
        ((), (4,)),
        ((), (4, 2)),
        ((), (3, 4, 2)),
        ((3,), (4,)),
        ((3,), (3, 4)),
        ((3,), (1, 4, 2)),
        ((2, 3), (2, 1, 4)),
        ((0,), (0, 4)),
    ],
)
def test_kept_factors_read_b_as_solve_does(batch, shape):
    a, b = matrices((*batch, 4, 4), "float64"), sides(shape, "complex128")
    found, expected = batchsolve.factor(a).solve(b), batchsolve.solve(a, b, device="cpu")
    for name in "x", "status", "residual", "rcond":
        assert getattr(found, name).shape == getattr(expected, name).shape
    assert np.allclose(found.x, expected.x)


@needs_library
@pytest.mark.parametrize("form", [np.array, lambda a: list(map(scipy.sparse.csr_array, a))])
def test_kept_factors_are_checked(form):
    a = np.array(
        [
            [[2, 1], [1, 2]],
            [[1, 1], [1, 1]],
            [[1, 1], [1, 1 + 2**-52]],
            [[np.nan, 0], [0, 1]],
            1e-300 * np.eye(2),
            1e300 * np.eye(2),
            np.eye(2),
        ]
    )
    b = np.array([[3, 3]] * 4 + [[1e300, 1], [1e-300, 1e-300], [np.inf, 0]])
    with pytest.warns(batchsolve.FailedItemsWarning):
        factors = batchsolve.factor(form(a))
    assert list(factors.status) == [0, SINGULAR, ILL_CONDITIONED, NONFINITE, 0, 0, 0]
    with pytest.warns(batchsolve.FailedItemsWarning) as caught:
        found = factors.solve(b, adjoint=True)
    assert caught[0].filename == __file__
    assert list(found.status) == [0, SINGULAR, ILL_CONDITIONED, NONFINITE, NONFINITE, 7, NONFINITE]
    assert np.allclose(found.x[0], 1)
    assert np.isnan(found.x[1:]).all()


@needs_library
def test_kept_factors_in_any_units_and_with_growth():
    units = 2.0 ** np.random.default_rng(0).integers(-100, 100, (2, 80))
    growing = np.eye(80) - np.tri(80, k=-1)
    growing[:, -1] = 1
    x = sides((80,), "float64")
    for plain, (rows, columns) in (grid(8, 10).toarray(), units), (growing, np.ones((2, 80))):
        for form in np.array, scipy.sparse.csr_array:
            factors = batchsolve.factor(form(rows[:, None] * plain * columns))
            assert np.allclose(factors.solve(rows * (plain @ x)).x * columns, x, 0, 1e-11)
            assert np.allclose(factors.solve(columns * (x @ plain), True).x * rows, x, 0, 1e-11)


@needs_library
def test_kept_factors_of_a_large_matrix_and_with_options():
    a, x = grid(70, 60, stencil=(-2 - 1j, 4, -1)), sides((4200,), "complex128")
    factors = batchsolve.factor(a)
    assert np.allclose(factors.solve(a @ x).x, x)
    assert np.allclose(factors.solve(a.conj().T @ x, adjoint=True).x, x)
    small = grid(3, 2)
    for options in {"uplo": "lower"}, {"uplo": "lower", "assume": "spd"}:
        assert np.allclose(
            batchsolve.factor(scipy.sparse.tril(small), **options).solve(small @ x[:6]).x, x[:6]
        )
    with pytest.raises(TypeError, match="no option shift"):
        batchsolve.factor(small, shift=1)
    with pytest.raises(ValueError, match=r"b has shape \(5,\)"):
        batchsolve.factor(small).solve(np.ones(5))
    tiny = batchsolve.factor(small.astype("float32")).solve(small @ np.full(6, 1e-60)).x
    assert np.allclose(tiny, 1e-60, 1e-13, 0)
    assert np.allclose(
        batchsolve.factor(np.diag([1e300, 1e-300])).solve([1, 1]).x, [1e-300, 1e300], 1e-15, 0
    )


@needs_library
def test_kept_factors_from_c():
    library, factors, error = c_plan.library(), ctypes.c_void_p(), c_plan.Error()
    a, b = matrices((4, 4), "float64"), sides((3, 2, 4), "float64")
    x, status, residual = np.empty_like(b), np.ones(3, "uint8"), np.empty(3, "float32")
    sizes = [ctypes.c_int64(each) for each in (1, 4, 3, 2)]

    def factor(options):
        return library.bsv_factor(
            ctypes.byref(factors),
            1,
            *sizes[:2],
            None,
            None,
            a.ctypes,
            None,
            status.ctypes,
            options,
            ctypes.byref(error),
        )

    assert factor(b"shift=1") == 2
    assert not factors
    assert factor(b"order=column") == 0
    arrays = [each.ctypes for each in (b, x, status, residual)]
    assert library.bsv_factors_solve(factors, 1, *sizes[2:], *arrays, None) == 0
    assert (
        library.bsv_factors_solve(factors, 1, *sizes[2:], b.ctypes, b.ctypes, *arrays[2:], None)
        == 2
    )
    library.bsv_factors_destroy(factors)
    assert not status.any()
    assert_solves(a, b.swapaxes(1, 2), x.swapaxes(1, 2))
