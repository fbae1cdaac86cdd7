"""Arrays that are bound by name, with any strides, from C and from Python."""

import ctypes
import json
import subprocess
import sys

import batchsolve
import h5py
import numpy as np
import pytest
from c_plan import HOST, CPlan
from hypothesis import given
from hypothesis import strategies as st
from matrices import definite, hermitian
from program import LIBRARY, ROOT, needs_library, read, refusal, run, write
from systems import sides

pytestmark = needs_library


@pytest.fixture(scope="module", params=["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def xp(request):
    return pytest.importorskip(request.param)


def on_host(array):
    return array if isinstance(array, np.ndarray) else array.get()


def scattered(xp, rng, array):
    """The same numbers, with the axes in any order in memory, some backwards and some with gaps."""
    order, steps = rng.permutation(array.ndim), rng.choice([1, 1, -1, 2, -3], array.ndim)
    room = xp.zeros([array.shape[axis] * abs(steps[axis]) for axis in order], array.dtype)
    view = room.transpose(np.argsort(order).tolist())[
        tuple(slice(None, None, int(s)) for s in steps)
    ]
    view[...] = xp.asarray(array)
    return view


@given(st.integers(0, 2**32), st.sampled_from(["", "order=column"]))
def test_any_strides_give_the_bits_of_packed_arrays(xp, seed, order):
    rng = np.random.default_rng(seed)
    dtype, batch = rng.choice(["float32", "complex128"]), rng.integers(1, 4, rng.integers(1, 4))
    a = sides((*np.where(rng.random(len(batch)) < 0.3, 1, batch), 4, 4), dtype, seed)
    b = sides((*np.where(rng.random(len(batch)) < 0.3, 1, batch), 4, 2), dtype, 1)
    device = {"device": "cpu"} if xp is np else {}
    expected = batchsolve.solve(xp.asarray(a), xp.asarray(b), **device)
    plan = CPlan("solve", f"{order} {'device=cpu' * (xp is np)}")
    arrays = {"A": scattered(xp, rng, a), "b": scattered(xp, rng, b)}
    plan.bind(**arrays)
    assert plan.list_results() == (["x", "rcond", "status", "residual"], 1)
    results = {
        name: scattered(xp, rng, np.ones(*plan.describe(name))) for name in plan.list_results()[0]
    }
    plan.bind(**results)
    plan.run(HOST if xp is np else 0)
    for name, found in results.items():
        assert np.array_equal(on_host(found), on_host(getattr(expected, name))), name
    np.testing.assert_allclose(a @ on_host(results["x"]), b + 0 * a[..., :2], atol=1e-2)


def test_a_long_run_goes_in_pieces(xp):
    """The items are more than the buffer holds, and some are retried."""
    count = 700 if xp is np else 2000
    a, b = xp.asarray(definite(count, 3, "complex128")), xp.asarray(sides((count, 3), "complex128"))
    a[::97, 0, 0] = 1e-300
    found = batchsolve.solve(a[:, None], b[None], **{"device": "cpu"} if xp is np else {})
    assert not found.status.any()
    assert abs(xp.einsum("kij,klj->kli", a, found.x) - b).max() < 1e-9


def test_a_broadcast_takes_no_memory_for_each_item():
    script = """if True:
        import resource, batchsolve, numpy as np
        a, b = np.eye(16) * np.arange(1.0, 501)[:, None, None, None], np.ones((1, 500, 16))
        repeated = np.broadcast_to(a.astype(np.float32), (500, 500, 16, 16))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for each in a, repeated:
            assert batchsolve.solve(each, b, device="cpu", no_check=True).x[3, 7, 0] == 0.25
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT / "python", capture_output=True, check=True
    )
    assert int(done.stdout) < 128 * 1024  # the expanded A would take 488 MiB


def test_results_in_the_fields_of_one_array_and_results_left_out():
    plan, a = CPlan("cholesky", "device=cpu"), definite(6, 2, "float64")
    table, status = np.zeros((6, 5)), np.ones(6, np.uint8)
    plan.bind(A=a, L=table[:, :4].reshape(6, 2, 2), logdet=table[:, 4], status=status)
    plan.run()
    assert not status.any()
    np.testing.assert_allclose(
        table, np.c_[np.linalg.cholesky(a).reshape(6, 4), np.linalg.slogdet(a)[1]]
    )


def test_a_plan_follows_its_inputs():
    plan, rng = batchsolve.Plan("eigh"), np.random.default_rng(0)
    for n, dtype, has_b in [(3, "float32", False), (3, "float32", True), (20, "complex128", False)]:
        a = hermitian(rng.integers(2, 9), n, dtype)
        values = plan(a, 2 * np.eye(n, dtype=dtype) if has_b else None).eigenvalues
        np.testing.assert_allclose(values * (1 + has_b), np.linalg.eigvalsh(a), atol=1e-4)


ROOM = np.zeros(64)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"A": None}, "needs the input A"),
        ({"inverse": None}, "inverse is not bound"),
        ({"status": None}, "status is not bound"),
        ({"invers": np.zeros((4, 2, 2))}, "no array invers"),
        ({"inverse": np.zeros((4, 2, 3))}, r"expected float64 of shape \(4, 2, 2\)"),
        ({"inverse": np.zeros((4, 2, 2), np.float32)}, "expected float64"),
        ({"A": np.zeros((4, 2, 2), np.int32)}, "floating-point"),
        ({"inverse": np.broadcast_to(np.zeros((2, 2)), (4, 2, 2))}, "its elements overlap"),
        (
            {"inverse": ROOM[:16].reshape(4, 2, 2), "rcond": ROOM[15::-4]},
            "inverse and rcond overlap",
        ),
        (
            {"inverse": ROOM[::4].reshape(4, 2, 2), "rcond": ROOM[4::16]},
            "inverse and rcond overlap",
        ),
    ],
)
def test_what_a_run_refuses(changes, words):
    arrays = {
        "A": np.ones((4, 2, 2)),
        "inverse": np.zeros((4, 2, 2)),
        "status": np.zeros(4, np.uint8),
    }
    plan = CPlan("inv", "")
    plan.bind(**{name: each for name, each in (arrays | changes).items() if each is not None})
    with pytest.raises(ValueError, match=words):
        plan.run()


def test_strides_beyond_64_bits_are_refused():
    plan, a = CPlan("svd", "values-only"), np.ones((4, 2, 2))
    plan.bind_memory("A", a.ctypes.data, "float64", a.shape, [ctypes.c_int64(2**63).value, 2, 1])
    plan.bind(S=np.zeros((4, 2)), status=np.zeros(4, np.uint8))
    with pytest.raises(ValueError, match="too large"):
        plan.run()


def test_options_take_0_and_1(folder):
    a, b = np.diag([1, 1e-20]), np.ones(2)
    assert len(tuple(batchsolve.eigh(a, values_only=1))) == 1
    assert len(tuple(batchsolve.eigh(a, values_only=0))) == 2
    with pytest.raises(ValueError, match="values_only"):
        batchsolve.eigh(a, values_only="no")
    assert (batchsolve.lstsq(a, b).rank, batchsolve.lstsq(a, b, rcond=0).rank) == (1, 2)
    write("in.h5", A=a, b=b)
    assert run("lstsq", "in.h5", "out.h5", "--rcond", 0).returncode == 0
    datasets, attributes = read("out.h5")
    assert (datasets["x"].tolist(), json.loads(attributes["options"])["rcond"]) == ([1, 1e20], 0)
    assert run("verify", "in.h5", "out.h5").returncode == 0


def test_readers_take_the_results_that_a_file_lists(folder):
    write("in.h5", A=definite(4, 2, "float64"))
    assert run("inv", "in.h5", "out.h5").returncode == 0
    with h5py.File("out.h5", "r+") as file:
        listed = json.loads(file.attrs["results"])
        assert listed[0] == {"name": "inverse", "type": "float64", "item_shape": [2, 2]}
        file["novel"], file["eigenvalues"] = np.ones((4, 3)), np.ones(7)  # the last is the user's
        novel = {"name": "novel", "type": "float64", "item_shape": [3]}
        file.attrs["results"] = json.dumps([*listed, novel])
    with batchsolve.open_results("out.h5") as results:
        assert set(results) == {"inverse", "rcond", "residual", "novel"}
    shown = json.loads(run("inspect", "out.h5", "--json").stdout)["datasets"]
    assert set(shown) == {"inverse", "rcond", "residual", "novel", "status"}
    with h5py.File("out.h5", "r+") as file:
        file.attrs["results"] = "[1]"
    assert "damaged" in refusal("inspect", "out.h5")


def test_a_plan_with_sizes_refuses_a_pattern_of_other_sizes():
    library, plan, size = ctypes.CDLL(str(LIBRARY)), ctypes.c_void_p(), ctypes.c_int64
    sizes = size(2), size(2), size(1)
    assert library.bsv_plan_dense(ctypes.byref(plan), b"lstsq", 1, *sizes, None, None) == 0
    pattern = np.int32([0, 1, 2]).tobytes(), np.int32([0, 1]).tobytes()
    codes = [library.bsv_plan_bind_pattern(plan, size(2), size(n), *pattern, None) for n in (5, 2)]
    library.bsv_plan_destroy(plan)
    assert codes == [2, 0]
