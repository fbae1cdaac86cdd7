"""Calls that do not wait, from C and from Python, and the graphs that capture them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import batchsolve
import numpy as np
import pytest
from c_plan import HOST, CPlan, call
from matrices import definite
from program import INACCURATE, SINGULAR, needs_library
from systems import random_batch, sides

pytestmark = [needs_library, pytest.mark.filterwarnings("error::batchsolve.FailedItemsWarning")]
OPERATIONS = ["eigh", "eigh B", "solve", "inv", "slogdet", "cholesky", "lstsq", "svd"]
OPERATIONS += ["eig", "expm", "sqrtm", "logm", "qr", "pinv"]


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def operands_of(operation, n, dtype, seed=0):
    """Item 1 is graded, so that it is retried on the GPU."""
    a = definite(20, n, dtype) * (seed + 1)
    if operation == "expm":
        a /= n
    if operation != "eigh B":
        a[1, 0] *= 1 if operation in ("lstsq", "pinv") else 2.0**-14
        a[1, :, 0] *= 2.0**-14
    if operation in ("solve", "lstsq"):
        return {"A": a, "b": sides((20, n, 6), dtype, seed)}
    return {"A": a, "B": a[:1] + np.eye(n, dtype=dtype)} if operation == "eigh B" else {"A": a}


def assert_same_bits(found, expected):
    assert not expected["status"].any()
    for name, array in found.items():
        assert array.get().tobytes() == expected[name].get().tobytes(), name


def captured(cupy, plan):
    """Returns a graph of the plan's enqueue, and its workspace, which is not even aligned."""
    size = plan.workspace()
    workspace, stream = cupy.full(size + 1, 255, "uint8"), cupy.cuda.Stream()
    stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
    plan.enqueue(stream.ptr, workspace.data.ptr + 1, size)
    return stream.end_capture(), workspace


@pytest.mark.gpu
@pytest.mark.parametrize(("n", "dtype"), [(6, "float32"), (40, "complex128")])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_graph_outlives_its_plan_and_gives_the_bits_of_a_run_by_cupy(cupy, operation, n, dtype):
    arrays = {name: cupy.asarray(each) for name, each in operands_of(operation, n, dtype).items()}
    if n < 32:
        arrays["A"] = cupy.asfortranarray(arrays["A"])
    plan = CPlan(operation.split()[0])
    plan.bind(**arrays)
    results = plan.bind_new_results(cupy)
    graph, _workspace = captured(cupy, plan)
    plan.destroy()
    assert results["status"].all()  # the capture has run nothing
    for seed in [1, 2]:
        for name, values in operands_of(operation, n, dtype, seed).items():
            arrays[name][...] = cupy.asarray(values)
        graph.launch()
        assert_same_bits(results, vars(getattr(batchsolve, operation.split()[0])(*arrays.values())))


@pytest.mark.gpu
@pytest.mark.parametrize(("n", "dtype"), [(6, "float32"), (20, "complex128"), (40, "float64")])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_loop_over_the_same_cupy_arrays_solves_their_new_numbers(cupy, operation, n, dtype):
    """The later calls are replays. Two sets of results take turns, and one call is captured."""
    arrays = {name: cupy.asarray(each) for name, each in operands_of(operation, n, dtype).items()}
    plan, function = CPlan(operation.split()[0]), getattr(batchsolve, operation.split()[0])
    plan.bind(**arrays)
    results = [plan.bind_new_results(cupy) for _ in range(2)]
    workspace = cupy.empty(plan.workspace(), "uint8")
    for step in range(24):
        arrays["A"] *= 0.75
        plan.bind(**results[step % 2])
        plan.enqueue(0, workspace.data.ptr, workspace.size)
        assert_same_bits(results[step % 2], vars(function(*arrays.values())))
    graph, _workspace = captured(cupy, plan)
    arrays["A"] *= 3
    graph.launch()
    assert_same_bits(results[1], vars(function(*arrays.values())))


@pytest.mark.gpu
def test_a_loop_in_torch_warns_whenever_it_must(torch):
    a = torch.eye(4, dtype=torch.float64, device="cuda").repeat(3, 1, 1)
    for step in range(40):
        a[1, 0, 0] = step % 2 * step
        if step % 2:
            assert batchsolve.inv(a).inverse[1, 0, 0].item() == pytest.approx(1 / step)
        else:
            with pytest.warns(batchsolve.FailedItemsWarning, match="1 singular"):
                batchsolve.inv(a)


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["lu", "frontal"])
def test_a_sparse_plan_runs_once_before_cupy_captures_it(cupy, method):
    batch, plan = random_batch(9, 60, "float64"), CPlan("solve", f"method={method}")
    a, b = cupy.asarray(batch.data), cupy.asarray(sides((9, 60), "float64"))
    plan.bind_pattern(batch.shape, batch.indptr, batch.indices)
    plan.bind(A=a, b=b)
    expected = plan.bind_new_results(cupy)
    with pytest.raises(ValueError, match="call bsv_plan_run once first"):
        plan.workspace()
    plan.run(0)
    results = plan.bind_new_results(cupy)
    graph, _workspace = captured(cupy, plan)
    plan.destroy()
    graph.launch()
    assert_same_bits(results, expected)
    step = batchsolve.Plan("solve", method=method, wait=False)
    for _ in range(2):
        found = step(batchsolve.Csr(batch.indptr, batch.indices, a), b)
        assert_same_bits({"x": found.x}, expected)


@pytest.mark.gpu
def test_what_an_enqueue_of_cupy_arrays_refuses(cupy):
    plan, a = CPlan("inv"), cupy.asarray(definite(3, 40, "float64"))
    plan.bind(A=a)
    _results = plan.bind_new_results(cupy)
    size = plan.workspace()
    room, on_host = cupy.empty(size, "uint8"), np.empty(size, "uint8")
    for stream, address, given, words in [
        (HOST, room.data.ptr, size, "use bsv_plan_run"),
        (0, room.data.ptr, size - 1, f"need {size}"),
        (0, 0, size, "not in the memory"),
        (0, on_host.ctypes.data, size, "not in the memory"),
        (0, a.data.ptr, size, "overlaps the array A"),
    ]:
        with pytest.raises(ValueError, match=words):
            plan.enqueue(stream, address, given)
    with pytest.raises(ValueError, match="must wait, because method cusolver"):
        batchsolve.inv(a, method="cusolver", wait=False)


def test_bad_arguments_of_the_calls_that_do_not_wait():
    plan = CPlan("inv")
    for function in [plan.workspace, lambda: plan.enqueue(0, 0, 0)]:
        with pytest.raises(ValueError, match="needs the input A"):
            function()
    with pytest.raises(ValueError, match="size is NULL"):
        call("workspace", plan.handle, None)
    plan.destroy()
    with pytest.raises(ValueError, match="plan is NULL"):
        plan.enqueue(0, 0, -1)
    with pytest.raises(ValueError, match="wait is 'no'"):
        batchsolve.inv(np.eye(2), wait="no")


def test_on_the_host_a_call_that_need_not_wait_is_finished_and_does_not_warn():
    found = batchsolve.inv([np.eye(2), np.zeros((2, 2))], wait=False)
    assert found.status.tolist() == [0, SINGULAR]
    assert found.inverse[0].tolist() == [[1, 0], [0, 1]]


@pytest.mark.gpu
def test_a_torch_item_that_needs_the_cpu_fails_without_a_warning(torch):
    growing = np.eye(60) - np.tri(
        60, k=-1
    )  # partial pivoting doubles its last column at every step
    growing[:, -1] = 1
    a = torch.asarray(np.array([np.eye(60), growing, 0 * growing]), device="cuda")
    b = torch.asarray(sides(60, "float64"), device="cuda")
    found = batchsolve.solve(a, b, wait=False)
    assert (found.status.device, found.status.tolist()) == (a.device, [0, INACCURATE, SINGULAR])
    assert found.x[1:].isnan().all()
    assert batchsolve.solve(a[:2], b).status.tolist() == [0, 0]


@pytest.mark.gpu
@pytest.mark.parametrize("n", [5, 40])
def test_torch_captures_a_call_and_the_graph_outlives_the_cache(torch, n):
    a = torch.asarray(definite(50, n, "float32"), device="cuda")
    batchsolve.eigh(a, wait=False)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = batchsolve.eigh(a, wait=False)
    batchsolve.clear_cache()
    a *= 3
    graph.replay()
    assert all(map(torch.equal, found, batchsolve.eigh(a)))


@pytest.mark.gpu
def test_a_call_returns_while_torch_is_busy_and_takes_its_memory(torch):
    a = torch.asarray(definite(2000, 40, "float32"), device="cuda")
    expected, before = batchsolve.inv(a, wait=False).inverse.clone(), torch.cuda.memory_allocated()
    torch.cuda._sleep(10**9)
    (is_idle := torch.cuda.Event()).record()
    found = batchsolve.inv(a, wait=False)
    assert not is_idle.query()
    assert torch.cuda.memory_allocated() - before > 3 * a.nbytes
    assert torch.equal(found.inverse, expected)


@pytest.mark.gpu
def test_threads_and_torch_streams_at_once(torch):
    cases = [(name, n) for name in ["eigh", "inv"] for n in [6, 40]] * 2
    inputs = {n: torch.asarray(definite(300, n, "float64"), device="cuda") for _, n in cases}
    expected = {(name, n): getattr(batchsolve, name)(inputs[n])[0] for name, n in cases}
    shared, start = batchsolve.Plan("inv"), threading.Barrier(len(cases))

    def work(case):
        name, n = case
        function = shared if case == ("inv", 40) else getattr(batchsolve, name)
        start.wait()
        with torch.cuda.stream(torch.cuda.Stream()):
            found = [function(inputs[n] * 4**k, wait=k % 3 == 0)[0] for k in range(9)]
            powers = [4.0 ** (k if name == "eigh" else -k) for k in range(9)]
            return all(map(torch.equal, found, (expected[case] * each for each in powers)))

    with ThreadPoolExecutor(len(cases)) as pool:
        assert all(pool.map(work, cases))


STAGED_CALLS = {
    "eigh": {"project": "basis", "histogram": (0, 40, 50), "broadening": 0.5},
    "inv": {"scale": -1, "diagonal": True, "mean_over": [0]},
    "solve": {"assume": "spd", "quadratic": True},
}


@pytest.mark.gpu
@pytest.mark.parametrize("package", ["cupy", "torch"])
@pytest.mark.parametrize("operation", STAGED_CALLS)
def test_stages_on_arrays_of_cupy_and_torch_with_and_without_waiting(request, package, operation):
    xp = request.getfixturevalue(package)

    def to_gpu(array):
        return xp.asarray(array, **({"device": "cuda"} if package == "torch" else {}))

    operands = [definite(600, 6, "float64"), *[np.ones(6)] * (operation == "solve")]
    shift, options = np.array([[100.0], [200.0]]), STAGED_CALLS[operation]
    function = getattr(batchsolve, operation)
    if operation == "eigh":
        shift = shift / 100
    expected = vars(function(*operands, shift=shift, device="cpu", **options))
    on_gpu, options = list(map(to_gpu, operands)), options | {"shift": to_gpu(shift)}
    waited, queued = (vars(function(*on_gpu, wait=wait, **options)) for wait in (True, False))
    for name, values in expected.items():
        if isinstance(values, np.ndarray):
            assert waited[name].tolist() == queued[name].tolist(), name
            if name not in ("residual", "rcond"):
                assert np.allclose(waited[name].tolist(), values, rtol=1e-9, atol=1e-12), name
