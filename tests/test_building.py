"""--gram, --scale, --shift and --offset, against NumPy on matrices that are built by hand."""

from ctypes import byref, c_int64, c_void_p

import h5py
import numpy as np
import pytest
import scipy.sparse
from batchsolve import Csr, Sweep, write_input
from c_plan import HOST, Error, library
from marks import every_type
from matrices import adjoint, hermitian
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    NOT_HERMITIAN,
    SINGULAR,
    assert_refused,
    needs_library,
    run,
    solve_file,
    write,
)
from staged import assert_near, every_way, in_memory, model, on_grid, random


@every_way
def test_each_array_broadcasts_and_may_add_axes(call):
    a, offset = random((4, 5, 5)), random((3, 1, 5, 5), seed=1)
    scale, shift = random(4, seed=2), 9 + random((2, 1, 1), "complex128")
    built = scale[:, None, None] * a + shift[..., None, None] * np.eye(5) + offset
    found = call("inv", a, scale=scale, shift=shift, offset=offset)
    assert_near(found["inverse"], np.linalg.inv(built))


@in_memory
@every_type
@pytest.mark.parametrize("n", [1, 6, 40])
def test_numbers_keep_the_precision_in_every_operation(call, dtype, n):
    a, b = hermitian(19, n, dtype), random((19, n), dtype)
    built = -0.5 * a.astype("complex128") + 30 * np.eye(n)
    answers = {
        "eigh": ("eigenvalues", np.linalg.eigvalsh(built)),
        "svd": ("S", np.linalg.svd(built, compute_uv=False)),
        "inv": ("inverse", np.linalg.inv(built)),
        "cholesky": ("L", np.linalg.cholesky(built)),
        "slogdet": ("logabsdet", np.linalg.slogdet(built)[1]),
        "solve": ("x", np.linalg.solve(built, b[..., None])[..., 0]),
    }
    for operation, (name, expected) in (answers | {"lstsq": answers["solve"]}).items():
        found = call(operation, a, b if name == "x" else None, scale=-0.5, shift=30)[name]
        assert np.finfo(found.dtype).bits == np.finfo(dtype).bits
        assert_near(found, expected, dtype, 100)


@every_way
@pytest.mark.parametrize("uplo", ["lower", "upper"])
def test_a_triangle_is_completed_before_a_complex_shift(call, uplo):
    h = hermitian(5, 4, "complex128")
    stored = np.where((np.tri(4) if uplo == "lower" else np.tri(4).T) > 0, h, np.nan)
    found = call("inv", stored, uplo=uplo, scale=-1, shift=0.3 + 0.1j)
    assert_near(found["inverse"], np.linalg.inv((0.3 + 0.1j) * np.eye(4) - h))
    b = np.where(np.isnan(stored), np.nan, 0.01 * h + np.eye(4))
    expected = call("eigh", h + 2 * np.eye(4), 0.01 * h + np.eye(4))["eigenvalues"]
    assert_near(call("eigh", stored, b, uplo=uplo, shift=2)["eigenvalues"], expected)


@in_memory
def test_a_triangular_matrix_stays_triangular(call):
    a, b = np.where(np.tri(4) > 0, random((3, 4, 4)), np.nan), random(4)
    built = np.tril(np.nan_to_num(a)) + 5 * np.eye(4)
    assert_near(call("solve", a, b, assume="lower", shift=5)["x"], np.linalg.inv(built) @ b)
    found = call("solve", a, b, assume="lower", shift=5, offset=np.ones((4, 4)))
    assert_near(found["x"], np.linalg.inv(built + np.tri(4)) @ b)


@every_way
@pytest.mark.parametrize("gram", ["rows", "columns"])
def test_gram(call, gram):
    x = random((2, 3, 4, 7), "complex64")
    wide = x.astype("complex128")
    product = wide @ adjoint(wide) if gram == "rows" else adjoint(wide) @ wide
    found = call("inv", x, gram=gram, scale=0.5, shift=2)
    assert_near(
        found["inverse"], np.linalg.inv(product / 2 + 2 * np.eye(product.shape[-1])), "f", 50
    )


@in_memory
def test_gram_sums_in_double_precision(call):
    x = (1 + 1e-3 * random((2, 200_000))).astype("float32")
    expected = np.linalg.cholesky(x.astype(float) @ x.astype(float).T + 1e5 * np.eye(2))
    assert_near(call("cholesky", x, gram="rows", shift=1e5)["L"], expected, "float32", 4)


def test_a_gram_matrix_in_double_is_judged_by_that_precision(folder):
    x = np.array([[1, 1, 1], [1, 1, 1.0001]], "float32")
    source = write("in.h5", A=x)
    found = solve_file("inv", source, "--gram", "rows", "--precision", "double")
    assert_near(found["inverse"], np.linalg.inv(x.astype(float) @ x.astype(float).T), factor=1e10)
    assert solve_file("cholesky", source, "--gram", "rows", code=3)["status"] != 0


@every_way
def test_a_green_function_of_a_sweep(call):
    z = np.array([0.1 + 0.2j, 3 + 0.5j]).reshape(2, 1, 1)
    expected = np.linalg.inv(z[..., None, None] * np.eye(3) - on_grid(model(), 4, 5)[0])
    assert_near(call("inv", model(), grid=(4, 5), scale=-1, shift=z)["inverse"], expected)


@every_way
def test_the_gram_matrix_of_a_sweep(call):
    basis, coefficients = random((3, 6, 4)), random((5, 3), seed=1)
    x = np.einsum("kt,tij->kij", coefficients, basis)
    found = call("inv", Sweep(basis, coefficients), gram="columns")
    assert_near(found["inverse"], np.linalg.inv(adjoint(x) @ x), factor=1e4)


def chain(n):
    """It has no diagonal."""
    return scipy.sparse.diags_array([np.ones(n - 1), 2 * np.ones(n - 1)], offsets=[-1, 1]).tocsr()


@every_way
def test_a_sparse_matrix_gets_the_diagonal_that_it_lacks(call):
    a, b, shift = chain(50), random(50), np.array([4.0, -5.0, 6 + 1j])
    sparse = Csr(a.indptr, a.indices, a.data)
    expected = np.linalg.inv(0.5 * a.toarray() + shift[:, None, None] * np.eye(50)) @ b
    assert_near(call("solve", sparse, b, scale=0.5, shift=shift)["x"], expected)
    offset = 7 * np.eye(50) + 0.1
    assert_near(
        call("solve", sparse, b, offset=offset)["x"], np.linalg.solve(a.toarray() + offset, b)
    )
    tall = a[:, :20]
    found = call("inv", Csr(tall.indptr, tall.indices, tall.data, tall.shape), gram="columns")
    assert_near(found["inverse"], np.linalg.inv((tall.T @ tall).toarray()), factor=1e5)


def test_a_large_sparse_matrix_stays_sparse_under_a_shift(folder):
    write_input("in.h5", chain(200_000), np.ones(200_000))
    x = solve_file("solve", "in.h5", "--shift", 7, "--device", "cpu")["x"]
    assert_near(chain(200_000) @ x + 7 * x, np.ones(200_000))


@every_way
def test_b_may_have_the_axes_of_the_stored_or_of_the_built_a(call):
    a, shift = random((3, 4, 4)), 8 + random((2, 1))
    inverse = np.linalg.inv(a + shift[..., None, None] * np.eye(4))
    for b in random((3, 4)), random((2, 3, 4)), random(4):
        assert_near(call("solve", a, b, shift=shift)["x"], (inverse @ b[..., None])[..., 0])
    with pytest.raises(ValueError, match=r"\(4, 4\), which could be vectors"):
        call("solve", a[0], a[1], shift=np.arange(4.0))


@every_way
def test_terms_that_cancel_to_rounding_are_not_inverted(call):
    a = np.diag([0.3, 5.0])
    shift = np.array([-(0.1 + 0.2), -0.3, -0.3001, 1])
    found = call("inv", a, shift=shift)
    assert found["status"].tolist() == [ILL_CONDITIONED, SINGULAR, 0, 0]
    assert found["rcond"][2] < 1e-3 < found["rcond"][3]
    offset = np.array([[-(0.1 + 0.2), 0], [0, 1]])
    assert call("solve", a, np.ones(2), offset=offset)["status"] == ILL_CONDITIONED
    cosine = Sweep(np.ones((2, 1, 1), complex), lattice=np.array([[1.0], [-1.0]]))
    assert call("inv", cosine, grid=(4,), scale=3)["status"].astype(bool).tolist() == [0, 1, 0, 1]
    assert call("inv", cosine, grid=(4,), gram="rows")["status"].astype(bool).tolist() == [
        0,
        1,
        0,
        1,
    ]


@in_memory
@pytest.mark.parametrize(("dtype", "tiny"), [("float32", 1e-25), ("float64", 1e-170)])
def test_a_matrix_outside_the_range_of_its_type_fails(call, dtype, tiny):
    a = hermitian(3, 3, dtype) * np.array([tiny, 1, 0.01 / tiny], dtype)[:, None, None]
    assert call("eigh", a, gram="rows")["status"].tolist() == [NONFINITE, 0, NONFINITE]
    assert call("eigh", a, scale=tiny)["status"].tolist() == [NONFINITE, 0, 0]
    assert not call("eigh", a, scale=0)["eigenvalues"].any()
    assert not call("eigh", 0 * a, gram="rows")["status"].any()


@in_memory
def test_a_bad_number_fails_its_item_alone(call):
    a, shift = hermitian(4, 3, "complex128"), np.array([1, np.nan, 1j, np.inf])
    found = call("eigh", a, shift=shift)
    assert found["status"].tolist() == [0, NONFINITE, NOT_HERMITIAN, NONFINITE]
    assert (found["eigenvectors"][0] == call("eigh", a[0], shift=1)["eigenvectors"]).all()


@pytest.mark.parametrize(
    ("text", "value"),
    [("-0.1j", -0.1j), ("2", 2), ("(1+2j)", 1 + 2j), ("1e-1-3e0i", 0.1 - 3j), ("+.5", 0.5)],
)
def test_numbers_as_they_are_typed(folder, text, value):
    found = solve_file("inv", write("in.h5", A=[[3.0]]), "--shift", text)
    assert found["inverse"].dtype == np.result_type(value, 1.0)
    assert_near(found["inverse"], [[1 / (3 + value)]])


def test_an_offset_by_columns_from_another_file(folder):
    a, offset = random((3, 3)), 5 * np.eye(3) + np.tri(3)
    write("other.h5", offset=offset.T)
    with h5py.File("other.h5", "a") as file:
        file["offset"].attrs["MATLAB_class"] = np.bytes_("double")
    found = solve_file("inv", write("in.h5", A=a), "--offset", "other.h5:/offset")
    assert_near(found["inverse"], np.linalg.inv(a + offset))
    assert_refused(
        run("inv", "in.h5", "other.h5", "--offset", "other.h5:/offset", "--force"), "input"
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("inv --shift /five", ["shift has shape (5,)", "(3,)"]),
        ("inv --offset /five", ["offset has shape (5,)", "4 x 4"]),
        ("inv --shift 1,5", ["--shift got '1,5'"]),
        ("inv --scale 1e999", ["--scale got '1e999'"]),
        ("inv --scale /absent", ["--scale", "has no dataset /absent"]),
        ("eigh --shift 1j", ["Hermitian"]),
        ("eigh --gram rows --uplo lower", ["--gram", "--uplo"]),
        ("eigh --a /five --gram rows", ["(5,)", "--gram"]),
        ("svd --a /wide --shift 1", ["square", "2 x 3"]),
    ],
)
def test_refusals(folder, arguments, words):
    write("in.h5", A=hermitian(3, 4, "float64"), five=np.ones(5), wide=np.ones((2, 3)))
    operation, *flags = arguments.split()
    assert_refused(run(operation, "in.h5", "out.h5", *flags), *words)


def test_named_axes_in_another_order_are_refused(folder):
    with h5py.File(write("in.h5", A=random((2, 2, 3, 3)), shift=np.ones(2)), "a") as file:
        for name, axis in [("time", 0), ("site", 1)]:
            file[name] = np.arange(2)
            file[name].make_scale(name)
            file["A"].dims[axis].attach_scale(file[name])
        file["shift"].dims[0].attach_scale(file["time"])
    assert_refused(run("inv", "in.h5", "out.h5", "--shift", "/shift"), "dimension time")


@needs_library
def test_a_packed_call_takes_the_options_that_keep_its_shapes():
    a, values, error = random((4, 3, 3)), np.zeros((4, 2)), Error()
    status, residual = np.ones(4, "uint8"), np.zeros(4, "float32")

    def svd(options):
        arrays = [a, None, values, None, status, residual]
        return library().bsv_svd(
            c_void_p(HOST),
            1,  # BSV_FLOAT64
            *map(c_int64, a.shape),
            *(each if each is None else c_void_p(each.ctypes.data) for each in arrays),
            b"values-only " + options,
            byref(error),
        )

    assert svd(b"scale=2 shift=-1 subset=-2:") == 0, error.message
    assert_near(values, np.linalg.svd(2 * a - np.eye(3), compute_uv=False)[:, 1:])
    assert not status.any()
    for options in (b"gram=rows", b"mean-over=all", b"histogram=0:1:99", b"shift=1j"):
        assert svd(options) == 2, options


@every_way
def test_a_determinant_that_rounding_has_made_zero_is_not_ok(call):
    ones, identity = np.ones((2, 2), "float32"), np.eye(2, dtype="float32")
    for a, options in [
        (np.float32([[1, 1], [1e-4, 0], [0, 1e-4]]), {"gram": "columns"}),
        (ones, {"shift": 1e-8}),
        (np.diag(np.float32([1, 0])), {"shift": 1e-50}),
        (Sweep(np.stack([ones, identity]), np.float32([1, 1e-8])), {}),
    ]:
        assert call("slogdet", a, **options)["status"] == ILL_CONDITIONED
    assert call("slogdet", ones)["logabsdet"] == -np.inf


def test_a_determinant_that_narrowing_has_made_zero_is_not_ok(folder):
    write("in.h5", A=[[1, 1], [1, 1 + 1e-10]])
    found = solve_file("slogdet", "in.h5", "--precision", "single", code=3)
    assert found["status"] == ILL_CONDITIONED


@every_way
def test_terms_that_have_lost_digits_are_judged_by_that(call):
    offset = np.outer([0.1, 0.7], [0.3, 0.9]).astype("float32")
    assert call("inv", np.zeros((2, 2)), offset=offset)["status"] == ILL_CONDITIONED
    tiny = np.array([[2, 1], [1, 2]]) * 1e-162
    assert call("eigh", tiny, gram="rows", scale=1e300)["status"] == NONFINITE
