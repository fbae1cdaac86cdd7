"""The operations from Python, and through them the library's plans."""

import importlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import batchsolve
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from batchsolve import Csr, FailedItemsWarning, Plan
from hypothesis import given
from hypothesis import strategies as st
from marks import every_type
from matrices import adjoint, definite, eps, hermitian
from program import NONFINITE, NOT_HERMITIAN, SINGULAR, needs_library, read, run
from systems import random_batch, sides

pytestmark = [needs_library, pytest.mark.filterwarnings("error::batchsolve.FailedItemsWarning")]


@dataclass
class Place:
    package: str
    device: str

    def put(self, array):
        where = {"device": "cuda"} if self.package == "torch" else {}
        return importlib.import_module(self.package).asarray(array, **where)

    def get(self, array):
        assert type(array).__module__ == self.package
        return {"numpy": np.asarray, "cupy": lambda x: x.get(), "torch": lambda x: x.cpu().numpy()}[
            self.package
        ](array)

    def solve(self, function, *operands, **options):
        """With its operands and results as NumPy's."""
        moved = [
            Csr(x.indptr, x.indices, self.put(x.data), x.shape)
            if isinstance(x, Csr)
            else self.put(x)
            for x in operands
        ]
        options |= {} if isinstance(function, Plan) else {"device": self.device}
        solution = function(*moved, **options)
        assert solution.device == self.device
        for name, value in vars(solution).items():
            if hasattr(value, "shape"):
                setattr(solution, name, self.get(value))
        return solution


ON_GPU = [pytest.param((name, "gpu"), marks=pytest.mark.gpu) for name in ("numpy", "cupy", "torch")]


@pytest.fixture(params=[("numpy", "cpu"), *ON_GPU], ids="-".join)
def place(request):
    pytest.importorskip(request.param[0])
    return Place(*request.param)


def assert_near(found, expected, dtype, epsilons=2000):
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= epsilons * eps(dtype) * np.abs(expected).max()


def csr(batch):
    return Csr(batch.indptr, batch.indices, batch.data, batch.shape)


@every_type
@pytest.mark.parametrize("n", [3, 40, 140])
def test_every_dense_operation(place, n, dtype):
    a, metric = hermitian((2, 3), n, dtype), definite(6, n, dtype).reshape(2, 3, n, n)
    square, tall = metric + 0.1 * np.triu(a) / n, sides((2, 3, 2 * n, n), dtype)
    b, long_b = sides((2, 3, n, 2), dtype, 2), sides((2, 3, 2 * n), dtype, 3)

    values, vectors = pairs = place.solve(batchsolve.eigh, a)
    assert (values.dtype, vectors.dtype) == (np.finfo(dtype).dtype, dtype)
    assert_near(values, np.linalg.eigvalsh(a), dtype)
    assert_near(a @ vectors, vectors * values[..., None, :], dtype)
    assert pairs.residual.shape == (2, 3)
    assert 0 < pairs.residual.max() <= 30 * n * eps(dtype)
    values, vectors = place.solve(batchsolve.eigh, a, metric, subset=(1, 3))
    assert_near(values[1, 2], scipy.linalg.eigvalsh(a[1, 2], metric[1, 2])[1:3], dtype)
    assert_near(a @ vectors, metric @ vectors * values[..., None, :], dtype)

    assert_near(place.solve(batchsolve.solve, square, b).x, np.linalg.solve(square, b), dtype)
    inverted = place.solve(batchsolve.inv, square)
    assert_near(inverted.inverse, np.linalg.inv(square), dtype)
    assert 0.1 < np.median(inverted.rcond * np.linalg.cond(square, 1).real) < 10
    factored = place.solve(batchsolve.cholesky, metric)
    assert_near(factored.L, np.linalg.cholesky(metric), dtype)
    assert_near(factored.logdet, np.linalg.slogdet(metric)[1], dtype)
    fit = place.solve(batchsolve.lstsq, tall, long_b)
    assert_near(fit.x, (np.linalg.pinv(tall) @ long_b[..., None])[..., 0], dtype)
    assert fit.rank.tolist() == [[n] * 3] * 2
    for matrices in (tall, adjoint(tall)):
        u, s, vh = place.solve(batchsolve.svd, matrices)
        assert_near(s, np.linalg.svd(matrices, compute_uv=False), dtype)
        assert_near(u * s[..., None, :] @ vh, matrices, dtype)


@every_type
def test_sparse_operations(place, dtype):
    square, tall = random_batch(20, 60, dtype), random_batch(20, 60, dtype, columns=25)
    b = sides((20, 60, 2), dtype)
    x = place.solve(batchsolve.solve, csr(square), b).x
    assert_near(x, np.linalg.solve(square.expanded(), b), dtype)
    x = place.solve(batchsolve.lstsq, csr(tall), b).x
    assert_near(x, np.linalg.pinv(tall.expanded()) @ b, dtype)
    (s,) = place.solve(batchsolve.svd, csr(tall), values_only=True)
    assert_near(s, np.linalg.svd(tall.expanded(), compute_uv=False), dtype)


def test_a_pattern_may_count_from_one_repeat_entries_and_be_a_triangle(place):
    a = Csr([1, 2, 5, 7], [1, 2, 1, 2, 3, 2], np.array([[4, 1, 1j, 4, 6, 2], [5, 2, 0, 2, 7, 1]]))
    whole = np.array([[[4, -1j, 0], [1j, 5, 2], [0, 2, 6]], [[5, 0, 0], [0, 4, 1], [0, 1, 7]]])
    x = place.solve(batchsolve.solve, a, np.arange(3.0), uplo="lower").x
    assert np.allclose(whole @ x[..., None], np.arange(3.0)[:, None])
    assert np.allclose(
        place.solve(batchsolve.eigh, a, uplo="lower").eigenvalues, np.linalg.eigvalsh(whole)
    )


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_plan_serves_new_values_counts_and_shapes(place, is_sparse):
    plan = Plan("solve", device=place.device)
    for seed, (count, n, matrices) in enumerate(
        [(5, 50, 1), (5, 50, 1), (90, 50, 90), (4, 50, 4), (4, 41, 4)]
    ):
        batch, b = random_batch(matrices, n, "float64"), sides((count, n), "float64", seed)
        batch = batch.with_data(batch.data * (seed + 1))
        x = place.solve(plan, csr(batch) if is_sparse else batch.expanded(), b).x
        assert_near(x[..., None], np.linalg.solve(batch.expanded(), b[..., None]), "float64")


def test_failed_items_are_named_and_leave_the_rest_alone(place):
    a = hermitian(9, 5, "complex128")
    a[3, 0, 0], a[6, 0, 1] = np.nan, 50
    with pytest.warns(FailedItemsWarning, match=r"7 ok, 1 nonfinite, 1 not_hermitian; item \[3\]"):
        found = place.solve(batchsolve.eigh, a)
    assert found.status.tolist() == [0, 0, 0, NONFINITE, 0, 0, NOT_HERMITIAN, 0, 0]
    assert np.isnan(found.eigenvectors[[3, 6]]).all()
    assert np.allclose(found.eigenvalues[:3], np.linalg.eigvalsh(a[:3]))


@pytest.mark.parametrize("package", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_views_that_run_backwards(package):
    a = pytest.importorskip(package).asarray(sides((4, 3, 3), "complex64"))
    for view in [a[::-1], a[:, ::-1], a.real[..., ::-1]]:
        assert (batchsolve.inv(view).inverse == batchsolve.inv(view.copy()).inverse).all()


def test_an_item_in_doubt_is_retried(place):
    n = 60  # partial pivoting doubles the last column at every step
    growing = np.eye(n) - np.tri(n, k=-1)
    growing[:, -1] = 1
    a, b = np.array([np.eye(n), growing, np.ones((n, n))]), sides(n, "float64")
    with pytest.warns(FailedItemsWarning, match="singular"):
        found = place.solve(batchsolve.solve, a, b)
    assert found.status.tolist() == [0, 0, SINGULAR]
    assert found.retries >= 1
    assert np.allclose(growing @ found.x[1], b)


@pytest.mark.gpu
@pytest.mark.parametrize("package", ["cupy", "torch"])
def test_a_call_follows_the_callers_stream_and_copies_nothing(package):
    module, place = pytest.importorskip(package), Place(package, "gpu")
    a = place.put(np.zeros((20_000, 16, 16)))
    eye, busy = place.put(np.eye(16)), place.put(np.ones((4096, 4096)))
    assert batchsolve.operands.arrange(a, None)[1][0] is a
    is_torch = package == "torch"
    with (
        module.cuda.stream(module.cuda.Stream())
        if is_torch
        else module.cuda.Stream(non_blocking=True)
    ):
        plan = Plan("eigh")
        plan(a)
        for _ in range(20):
            busy = busy @ busy / 4096
        a += 3 * eye * busy[0, 0]
        assert np.all(place.get(plan(a).eigenvalues) == 3)


@pytest.mark.gpu
def test_tensors_that_are_views_or_want_gradients():
    torch = pytest.importorskip("torch")
    a = sides((4, 5, 5), "complex128")
    for device in ("cpu", "cuda"):
        tensor = torch.asarray(a, device=device)
        for view, expected in [(tensor.conj(), a.conj()), (tensor.mT, a.swapaxes(1, 2))]:
            assert np.allclose(batchsolve.inv(view).inverse.cpu(), np.linalg.inv(expected))
        with pytest.raises(TypeError, match="move one"):
            batchsolve.solve(tensor, np.ones(5))
        with pytest.raises(ValueError, match="detach"):
            batchsolve.inv(tensor.clone().requires_grad_())


axes = st.lists(st.sampled_from([1, 2, 3]), max_size=2).map(tuple)


@given(
    axes,
    axes,
    st.sampled_from([(3,), (3, 1), (3, 2), (3, 3), (2,)]),
    st.sampled_from(["solve", "eigh"]),
)
def test_shapes_and_bits_are_the_programs(folder, batch_a, batch_b, side, operation):
    a = definite(int(np.prod(batch_a)), 3, "float32").reshape(*batch_a, 3, 3)
    b = sides(batch_b + side, "float64")
    if b.shape[-2:] == (3, 3):
        b = b @ adjoint(b) + np.eye(3)
    batchsolve.write_input("in.h5", a, b)
    done = run(operation, "in.h5", "out.h5", "--b", "/b", "--force", "--device", "cpu")
    if done.returncode == 2:
        with pytest.raises(ValueError, match=r"b may be|B may have"):
            Plan(operation)(a, b)
        return
    found = vars(Plan(operation, device="cpu")(a, b))
    for name, expected in read("out.h5")[0].items():
        assert np.array_equal(found[name], expected), name


@pytest.mark.parametrize(
    ("a", "dtype"),
    [
        ([[2, 1], [0, 4]], "float64"),
        (np.array([[2, 1], [0, 4]], np.float16), "float32"),
        (np.array([[2, 1], [0, 4]], ">c8"), "complex64"),
        (np.array([[2, 9, 0], [1, 9, 4]], np.longdouble)[:, ::2].T, "float64"),
        (scipy.sparse.csc_array([[2, 1], [0, 4]]), "float64"),
    ],
)
def test_what_is_not_packed_in_one_of_the_types_is_converted(a, dtype):
    found = batchsolve.inv(a, device="cpu", no_check=True)
    assert found.inverse.dtype == dtype
    assert found.inverse.tolist() == [[0.5, -0.125], [0, 0.25]]
    assert not hasattr(found, "residual")


def test_a_solution_is_indexed_as_numpys_results_and_is_no_array():
    assert batchsolve.svd([[-2]])[1].tolist() == [2]
    with pytest.raises(TypeError, match="take one of inverse"):
        np.asarray(batchsolve.inv([[2]]))
    with pytest.raises(TypeError, match="takes a b"):
        Plan("solve")([[2]])


def test_rcond_and_tolerance_reach_the_library():
    assert batchsolve.lstsq(np.diag([1, 1e-3]), [1, 1], rcond=0.01).rank == 1
    with pytest.warns(FailedItemsWarning, match="inaccurate"):
        batchsolve.eigh(hermitian(1, 5, "float64"), tolerance=1e-30, device="cpu")


def test_an_empty_batch():
    assert batchsolve.eigh(np.zeros((0, 3, 3))).eigenvectors.shape == (0, 3, 3)


@pytest.mark.parametrize(
    ("a", "options", "error", "words"),
    [
        (np.ones(3), {}, ValueError, r"found shape \(3,\).*last two axes"),
        (np.ones((2, 3)), {}, ValueError, r"\(2, 3\); eigh expects square"),
        (np.eye(2), {"uplo": "L"}, ValueError, "expected lower.upper"),
        (np.ones((0, 0)), {}, ValueError, "n of at least 1"),
        ([["a"]], {}, TypeError, "expected numbers"),
        (np.eye(2), {"colour": False}, TypeError, "colour"),
        (np.eye(2), {"b": Csr([0, 1, 2], [0, 1], [1, 1], (2, 3))}, ValueError, "square"),
        (np.eye(2), {"assume": "spd"}, ValueError, "eigh has no option assume"),
        (np.eye(2), {"uplo": "lower no-check"}, ValueError, "no value"),
        (np.eye(2), {"order": "column"}, TypeError, "not an option"),
        (Csr([0, 1, 9], [0, 1], [1, 1]), {}, ValueError, "counts 9"),
        (Csr([0, 1, 2], [0, 1], [1, 1], (3, 3)), {}, ValueError, "one more than the rows"),
        (Csr([0, 1, 2], [0, 2**32 + 1], [1, 1]), {}, ValueError, "below 2"),
        (Csr([0, 1, 2], [0, 2], [1, 1]), {}, ValueError, "indices"),
    ],
)
def test_what_is_refused(a, options, error, words):
    with pytest.raises(error, match=words):
        batchsolve.eigh(a, **options)


def test_threads_solve_at_once_with_their_own_plans_or_one(place):
    batches = [hermitian(200, n, "complex128") for n in (*range(2, 8), 20, 70)]
    for function in (batchsolve.eigh, Plan("eigh", device=place.device)):
        with ThreadPoolExecutor(4) as pool:
            solutions = list(pool.map(place.solve, [function] * len(batches), batches))
        for a, (values, _) in zip(batches, solutions, strict=True):
            assert np.allclose(values, np.linalg.eigvalsh(a))
