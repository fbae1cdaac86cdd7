"""Sweeps in C and Python, against NumPy and against the program."""

import batchsolve
import numpy as np
import pytest
import scipy.sparse
from batchsolve import Csr, Sweep, write_input
from c_plan import CPlan
from marks import every_device, every_type
from matrices import eps
from program import ILL_CONDITIONED, NONFINITE, SINGULAR, needs_library, solve_file
from test_grids import model, points_of
from test_scaled import call
from test_sweeps import assert_close, expand, graphene, periodic, weighted

pytestmark = needs_library


@every_device
@every_type
@pytest.mark.parametrize("make", [weighted, periodic])
def test_every_operation_gives_the_bits_of_the_program(folder, make, dtype, device):
    sweep = make(dtype)
    b = np.arange(5, dtype=sweep.basis.dtype)
    write_input("in.h5", sweep, b)
    for operation in ["eigh", "solve", "inv", "slogdet", "cholesky", "lstsq", "svd"]:
        operands = [sweep, b][: 1 + (operation in ("solve", "lstsq"))]
        found = vars(getattr(batchsolve, operation)(*operands, device=device))
        for name, expected in solve_file(operation, "in.h5", "--device", device).datasets.items():
            assert found[name].dtype == expected.dtype
            assert np.array_equal(found[name], expected), (operation, name)


@every_device
def test_grids_of_a_and_b(device):
    a, metric = model(points=points_of(4, 7)), periodic("complex64", seed=1)
    b = Sweep(metric.basis, lattice=metric.lattice, points=a.points)
    expected = batchsolve.eigh(expand(a), expand(b), device=device).eigenvalues[..., -2:]
    options = {"device": device, "subset": (-2, None)}
    for operands, grid in [
        ((a, b), None),
        ((model(grid=(4, 7)), Sweep(b.basis, lattice=b.lattice)), None),
        ((model(), expand(b)), "4x7"),
        ((expand(a), Sweep(b.basis, lattice=b.lattice)), [4, 7]),
    ]:
        assert_close(
            batchsolve.eigh(*operands, grid=grid, **options).eigenvalues, expected, "float64"
        )


@every_device
@pytest.mark.parametrize("grid", [(1, 1), (3, 1)])
def test_an_axis_of_one_point_is_broadcast(grid, device):
    b = np.random.default_rng(0).standard_normal((3, 6, 5, 2))
    expected = np.linalg.solve(expand(model(points=points_of(*grid))), b)
    assert_close(batchsolve.solve(model(grid=grid), b, device=device).x, expected, "float64")


@every_device
@pytest.mark.parametrize("operation", ["solve", "inv"])
def test_sparse_terms_whole_or_as_a_triangle(operation, device):
    stiffness = scipy.sparse.diags_array([1j, 4, -1j], offsets=[-1, 0, 1], shape=(30, 30))
    terms, weights = [stiffness, scipy.sparse.eye_array(30)], [[1, 0.5], [1j, 3], [2, -1]]
    b = [np.ones(30)] * (operation == "solve")
    function = getattr(batchsolve, operation)
    expected = function(expand(Sweep(terms, weights)), *b)[0]
    assert_close(function(Sweep(terms, weights), *b, device=device)[0], expected, "float64")
    triangle = Sweep([scipy.sparse.tril(each) for each in terms], [[1, 0.5], [0.1 + 1j, 3]])
    lower = expand(triangle)
    hermitian = np.tril(lower, -1) + np.tril(lower, -1).conj().mT + lower.real * np.eye(30)
    found = function(triangle, *b, uplo="lower", device=device)
    assert_close(found[0], function(hermitian, *b)[0], "float64")


@every_device
def test_terms_that_cancel_and_points_that_are_not_finite_fail_their_items(device):
    found = call(
        "inv", graphene("complex128", [[0.1, 0.2], [1 / 3, 2 / 3], [np.nan, 0]]), device=device
    )
    assert found.status[0] == 0 and found.status[2] == NONFINITE
    assert found.status[1] in (ILL_CONDITIONED, SINGULAR)
    assert np.isnan(found.inverse[1:]).all()


@every_device
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_an_item_is_ok_only_if_the_grids_exact_fractions_leave_it_regular(dtype, device):
    """The item is exp(2πi k·R) + exp(2πi k·S), which is zero if k·(R − S) is half a turn."""
    rng = np.random.default_rng(0)
    for grid in [(22,), (28,), (998,), (30, 14), (12, 12, 12), (10, 6, 14)]:
        whole_turn = np.prod(grid)
        steps = np.moveaxis(np.indices(grid), 0, -1) * (whole_turn // np.array(grid))
        for reach in [4, 12, 40, 10**9]:
            lattice = rng.integers(-reach, reach, (2, len(grid)))
            found = call(
                "inv", Sweep(np.ones((2, 1, 1), dtype), lattice=lattice, grid=grid), device=device
            )
            phases = steps @ lattice.T % whole_turn
            is_zero = (phases[..., 0] - phases[..., 1]) % whole_turn == whole_turn // 2
            assert np.array_equal(found.status != 0, is_zero)
            items = np.exp(2j * np.pi * phases / whole_turn).sum(-1)
            assert np.abs(1 / found.inverse[~is_zero, 0, 0] - items[~is_zero]).max() < 20 * eps(
                dtype
            )


def test_the_cache_counts_sparse_terms_as_they_are_expanded():
    terms = [scipy.sparse.coo_array(([1.0], ([t], [t])), shape=(100, 100)) for t in range(100)]
    batchsolve.clear_cache()
    batchsolve.eigh(Sweep(terms, np.ones(100)), values_only=True, device="cpu")
    ((_, held),) = batchsolve.plans._cache.plans.values()
    assert held > 8 * 100**3


def test_a_result_may_not_overwrite_the_basis():
    plan, basis = CPlan("inv", "device=cpu"), np.ones((2, 2, 2))
    plan.bind(basis=basis, coefficients=(_weights := np.eye(2)))
    _results = plan.bind_new_results(np)
    plan.bind(inverse=basis)
    with pytest.raises(ValueError, match="basis and inverse overlap"):
        plan.run()


@every_device
def test_a_plan_notices_every_change_of_its_terms(device):
    plan, sweep = batchsolve.Plan("inv", device=device), periodic("complex128")
    for step in range(3):
        assert_close(plan(sweep).inverse, np.linalg.inv(expand(sweep)), "float64")
        sweep.basis[1, 0, 0] += step == 0
        sweep.lattice[2, 0] += step == 1
    for other in [weighted("complex128"), expand(sweep), periodic("complex64", n=3), sweep]:
        items = expand(other) if isinstance(other, Sweep) else other
        assert_close(plan(other).inverse, np.linalg.inv(items), "float32")


@pytest.mark.parametrize("order", ["row", "column"])
def test_strided_parts_in_c(order):
    rng = np.random.default_rng(0)
    basis, coefficients = (
        rng.standard_normal((3, 4, 6)).mT[::-1],
        rng.standard_normal((3, 10)).T[::2],
    )
    plan = CPlan("svd", f"order={order} device=cpu")
    plan.bind(basis=basis, coefficients=coefficients)
    results = plan.bind_new_results(np)
    for _ in range(2):
        plan.run()
        product = results["U"] * results["S"][:, None] @ results["Vh"]
        assert_close(product, np.tensordot(coefficients, basis, 1), "float64")
        basis[0] *= 2


@pytest.mark.parametrize(
    ("options", "parts", "words"),
    [
        ("", "basis", "either coefficients, or lattice with points"),
        ("", "basis lattice", "or the option grid"),
        ("", "basis coefficients points", "either"),
        ("", "coefficients", "basis must be bound"),
        ("", "A basis coefficients", "and A not"),
        ("grid=3", "basis lattice", r"lattice has shape \(5, 2\), and the grid is 3"),
        ("grid=3x3", "basis coefficients", "no input is one"),
        ("", "A B/basis", "inv has no array B/basis"),
    ],
)
def test_parts_that_do_not_go_together_are_refused_in_c(options, parts, words):
    sweep, plan = periodic("complex128"), CPlan("inv", options)
    arrays = {
        "A": sweep.basis,
        "basis": sweep.basis,
        "B/basis": sweep.basis,
        "coefficients": sweep.basis[0],
    }
    arrays |= {"lattice": sweep.lattice * 1.0, "points": sweep.points}
    plan.bind(**{name: arrays[name] for name in parts.split()})
    with pytest.raises(ValueError, match=words):
        plan.bind_new_results(np)
        plan.run()


@pytest.mark.parametrize(
    ("operands", "options", "words"),
    [
        ([model(grid=(2, 2), points=np.zeros(2))], {}, "either coefficients"),
        ([model(grid=(2, 0))], {}, "a length for each coordinate"),
        ([model(grid=(2.5, 2))], {}, "a length for each coordinate"),
        ([model(grid=(2, 2))], {"grid": "2x3"}, "the same grid"),
        ([model(grid=(2, 2)), model(points=np.zeros(2))], {}, "the same grid"),
        ([model(points=np.ones(2) * 1j)], {}, "must be real"),
        ([model()], {}, "the option grid"),
        ([Sweep(np.eye(3), [1, 2, 3])], {}, r"basis has shape \(3, 3\)"),
        ([Sweep(np.ones((2, 3, 3)), [1, 2, 3])], {}, r"coefficients \(3,\)"),
        ([Sweep(Csr([0, 1], [0], np.ones((2, 2))), [1, 2])], {}, "data ends in"),
        ([np.eye(2)], {"grid": (2,)}, "no input is one"),
    ],
)
def test_what_is_refused_in_python(operands, options, words):
    with pytest.raises(ValueError, match=words):
        batchsolve.eigh(*operands, **options)


@pytest.mark.gpu
@pytest.mark.parametrize("package", ["cupy", "torch"])
@pytest.mark.parametrize("wait", [True, False])
def test_points_or_a_basis_on_the_gpu_give_results_there(package, wait):
    xp, host = pytest.importorskip(package), model(points=points_of(30, 20))
    to_gpu = xp.asarray if package == "cupy" else lambda array: xp.asarray(array, device="cuda")
    expected = to_gpu(np.linalg.inv(expand(host)))
    for sweep in [
        model(points=to_gpu(host.points)),
        Sweep(to_gpu(host.basis), lattice=host.lattice, grid=(30, 20)),
    ]:
        assert abs(batchsolve.inv(sweep, wait=wait).inverse - expected).max() < 1e-14
    with pytest.raises(TypeError, match="move one of them"):
        batchsolve.solve(model(points=to_gpu(host.points)), np.ones(5))


@pytest.mark.gpu
def test_the_cpu_retries_items_of_a_sweep_in_cupy_memory():
    cupy = pytest.importorskip("cupy")
    host = graphene("complex128", None)
    with pytest.warns(batchsolve.FailedItemsWarning):
        found = batchsolve.inv(Sweep(cupy.asarray(host.basis), lattice=host.lattice, grid=(6, 6)))
    assert np.argwhere(found.status.get()).tolist() == [[2, 4], [4, 2]]
    plan = CPlan("inv", "grid=6x6")
    basis, lattice = cupy.asarray(host.basis), np.array(host.lattice, float)
    plan.bind(basis=basis, lattice=lattice)
    _results = plan.bind_new_results(cupy)
    with pytest.raises(ValueError, match="basis must be in host memory"):
        plan.run(0)
