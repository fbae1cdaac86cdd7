"""The plans that the Python functions keep, and what a call leaves behind."""

import os
import sys
import threading
import time
import weakref

import batchsolve
import numpy as np
import pytest
from batchsolve import plans
from matrices import definite
from program import needs_library

pytestmark = needs_library


@pytest.fixture(autouse=True)
def cache():
    batchsolve.clear_cache()
    return plans._cache.plans


def test_a_plan_serves_any_count_and_no_other_options(cache):
    for count in [5, 1, 9]:
        batchsolve.inv(definite(count, 3, "float64"))
    assert len(cache) == 1
    a, b = np.diag([1, 1e-20]), np.ones(2)
    assert [batchsolve.lstsq(a, b, rcond=each).rank for each in (False, 0, None)] == [1, 2, 1]


def test_calls_that_share_another_operand_have_another_plan(cache):
    a, b = definite(4, 3, "float64"), np.ones((4, 3))
    for operands in [(a, b), (a[:1], b), (a, b[:1]), (np.broadcast_to(a[0], a.shape), b)] * 2:
        batchsolve.solve(*operands)
    assert len(cache) == 3


def test_the_cache_keeps_the_latest_plans_within_its_bounds(cache, monkeypatch):
    for n in range(1, 80):
        batchsolve.cholesky(np.eye(n), device="cpu")
        batchsolve.inv(np.eye(2), device="cpu")
    assert len(cache) == 64
    assert {key[0] for key in cache} == {"cholesky", "inv"}
    monkeypatch.setattr(plans._cache, "_most_bytes", 1 << 20)
    for n in [81, 600]:
        batchsolve.cholesky(np.eye(n), device="cpu")
        assert 0 < sum(size for _, size in cache.values()) <= 1 << 20


def test_a_call_keeps_no_array():
    a, plan = definite(4, 3, "float64"), batchsolve.Plan("eigh")
    counts = sys.getrefcount(a), sys.getrefcount(np.ndarray.__dlpack__)
    results = [weakref.ref(function(a).eigenvalues) for function in [plan, batchsolve.eigh] * 50]
    assert not any(each() is not None for each in results)
    assert counts == (sys.getrefcount(a), sys.getrefcount(np.ndarray.__dlpack__))


def test_a_read_only_or_misaligned_array_is_solved(folder):
    a = definite(4, 3, "complex128")
    np.save("a.npy", a)
    records = np.zeros(a.shape, [("flag", "u1"), ("value", a.dtype)])
    records["value"] = a
    spaced = np.zeros(a.shape, [("real", "f8"), ("value", a.dtype)])
    spaced["value"] = a
    for given in [np.load("a.npy", mmap_mode="r"), records["value"], spaced["value"]]:
        assert np.array_equal(batchsolve.inv(given).inverse, batchsolve.inv(a).inverse)


def test_other_threads_run_during_a_call():
    """With so long an interval, a thread gives up the GIL only if it wants to."""
    a, interval, seen = definite(8, 200, "float64"), sys.getswitchinterval(), []

    def solve():
        seen.append("before")
        batchsolve.eigh(a, device="cpu", threads=1)
        seen.append("after")

    batchsolve.eigh(a, device="cpu", threads=1)
    sys.setswitchinterval(100)
    try:
        (thread := threading.Thread(target=solve)).start()
        while thread.is_alive():
            seen.append("beside")
            time.sleep(0.001)
    finally:
        sys.setswitchinterval(interval)
    assert seen[seen.index("before") : seen.index("after")].count("beside") > 3


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_makes_its_own_plans(cache):
    batchsolve.inv([[2]], device="cpu")
    if (child := os.fork()) == 0:
        os._exit(int(len(cache) + batchsolve.inv([[0.5]], device="cpu").inverse.item()))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
