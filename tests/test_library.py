"""The C library as a caller sees it. Plans are tested through Python, in test_python_library.py."""

import ctypes
import re
import subprocess

import batchsolve
import numpy as np
import pytest
from matrices import adjoint, definite
from program import LIBRARY, ROOT, needs_library, run
from systems import random_batch, sides

pytestmark = needs_library
HEADER = ROOT / "include" / "batchsolve.h"
HOST, COMPLEX128, FAILED, INVALID = ctypes.c_void_p(-1), 3, 1, 2
COUNT = 5


class Error(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("message", ctypes.c_char * 2048))


def argument(value):
    if isinstance(value, int):
        return ctypes.c_int64(value)
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    if hasattr(value, "__cuda_array_interface__"):
        return ctypes.c_void_p(value.data.ptr)
    return value.encode() if isinstance(value, str) else value


def call(name, *arguments):
    error = Error()
    code = ctypes.CDLL(LIBRARY)[name](*map(argument, arguments), ctypes.byref(error))
    assert (code, code != 0) == (error.code, error.message != b"")
    return code, error.message.decode()


class Caller:
    """Makes one-off calls in one order and place, for arrays that are by rows on the host."""

    def __init__(self, order, on_gpu):
        self.order, self.cupy = order, pytest.importorskip("cupy") if on_gpu else None

    def turned(self, x):
        swaps = self.order == "column" and x.ndim == 3
        return np.ascontiguousarray(x.swapaxes(1, 2)) if swaps else x

    def __call__(self, name, sizes, operands, layouts, options=""):
        """Each of `layouts` is the shape of a result's item, and its type."""
        layouts = [*layouts, ((), np.uint8), ((), np.float32)]
        results = [np.zeros((COUNT, *shape), dtype) for shape, dtype in layouts]
        put = self.cupy.asarray if self.cupy else np.asarray
        arrays = [x if x is None else put(self.turned(x)) for x in (*operands, *results)]
        where, options = None if self.cupy else HOST, f" order={self.order}  {options}"
        assert call(name, where, COMPLEX128, COUNT, *sizes, *arrays, options)[0] == 0
        *results, status, residual = (
            self.turned(x.get() if self.cupy else x) for x in arrays[len(operands) :]
        )
        assert not status.any()
        assert 0 < residual.max() < 1e-13
        return results


@pytest.fixture(params=[False, pytest.param(True, marks=pytest.mark.gpu)], ids=["host", "gpu"])
def on_gpu(request):
    return request.param


@pytest.mark.parametrize("order", ["row", "column"])
def test_the_calls_that_run_only_on_the_cpu(order):
    once, matrix, upright = Caller(order, False), ((4, 4), complex), ((6, 4), complex)
    a, h, tall = (
        sides((COUNT, 4, 4), complex),
        definite(COUNT, 4, complex),
        sides((COUNT, 6, 4), complex),
    )
    w, v, _ = once("bsv_eig", [4], [a], [((4,), complex), matrix, ((), float)])
    assert np.allclose(a @ v, v * w[:, None])
    (root,), (logarithm,) = (once(name, [4], [a], [matrix]) for name in ("bsv_sqrtm", "bsv_logm"))
    assert np.allclose(root @ root, a)
    assert np.allclose(once("bsv_expm", [4], [logarithm], [matrix])[0], a)
    assert np.allclose(once("bsv_powm", [4], [h], [matrix], "power=-1")[0], np.linalg.inv(h))
    q, r = once("bsv_qr", [6, 4], [tall], [upright, matrix])
    assert np.allclose(q @ r, tall)
    inverse, rank = once("bsv_pinv", [6, 4], [tall], [((4, 6), complex), ((), np.int32)])
    assert (np.allclose(inverse, np.linalg.pinv(tall)), set(rank)) == (True, {4})


@pytest.mark.parametrize("order", ["row", "column"])
@pytest.mark.parametrize("n", [4, 35])
def test_every_dense_call(n, order, on_gpu):
    once, m = Caller(order, on_gpu), n + 3
    h, metric = definite(COUNT, n, complex), definite(COUNT, n, complex, 1)
    a, b = sides((COUNT, n, n), complex), sides((COUNT, n, 2), complex, 2)
    tall, long_b = sides((COUNT, m, n), complex), sides((COUNT, m, 2), complex, 2)
    matrix, side, number = ((n, n), complex), ((n, 2), complex), ((), float)

    w, v = once("bsv_eigh", [n], [h, None], [((n,), float), matrix])
    assert np.allclose(w, np.linalg.eigvalsh(h))
    assert np.allclose(h @ v, v * w[:, None])
    w, v = once("bsv_eigh", [n], [h, metric[:1]], [((2,), float), side], "shared-b subset=1:3")
    assert np.allclose(h @ v, metric[0] @ v * w[:, None])
    assert np.allclose(adjoint(v) @ metric[0] @ v, np.eye(2))
    x, rcond = once("bsv_solve", [n, 2], [a, b], [side, number])
    assert np.allclose(a @ x, b)
    assert np.all(np.abs(np.log10(rcond * np.linalg.cond(a, 1).real)) < 1)
    assert np.allclose(
        a[0] @ once("bsv_solve", [n, 2], [a[:1], b], [side, number], "shared-a")[0], b
    )
    assert np.allclose(once("bsv_inv", [n], [a], [matrix, number])[0], np.linalg.inv(a))
    factor, logdet = once("bsv_cholesky", [n], [h], [matrix, number])
    assert np.allclose(factor, np.linalg.cholesky(h))
    assert np.allclose(logdet, np.linalg.slogdet(h)[1])
    x, rank = once("bsv_lstsq", [m, n, 2], [tall, long_b], [side, ((), np.int32)])
    assert np.allclose(x, np.linalg.pinv(tall) @ long_b)
    assert np.all(rank == n)
    u, s, vh = once("bsv_svd", [m, n], [tall], [((m, n), complex), ((n,), float), matrix])
    assert np.allclose(u * s[:, None] @ vh, tall)
    assert np.allclose(
        once("bsv_svd", [m, n], [tall], [matrix, ((n,), float), matrix], "values-only")[1], s
    )


@pytest.mark.parametrize("order", ["row", "column"])
@pytest.mark.parametrize(
    ("name", "sizes", "extra", "options"),
    [
        ("bsv_solve_csr", [50], float, ""),
        ("bsv_lstsq_csr", [50, 20], np.int32, ""),
        ("bsv_solve_csr", [50], float, "assume=lower"),
    ],
)
def test_the_sparse_calls(name, sizes, extra, options, order, on_gpu):
    batch, b = random_batch(COUNT, 50, complex, sizes[-1]), sides((COUNT, 50, 2), complex)
    a = batch.expanded()
    if options:
        batch = batch.of(a + 30 * np.eye(50))
        a = np.tril(a + 30 * np.eye(50))
    pattern = batch.indptr.astype(np.int32), batch.indices.astype(np.int32)
    layouts = [((sizes[-1], 2), complex), ((), extra)]
    x, _ = Caller(order, on_gpu)(name, [*sizes, 2, *pattern], [batch.data, b], layouts, options)
    assert np.allclose(x, np.linalg.pinv(a) @ b)


def solve_with(**changes):
    """bsv_solve with some arguments changed. A name stands for that argument's array."""
    good = {
        **{"where": HOST, "type": COMPLEX128, "count": COUNT, "n": 3, "sides": 1},
        **{"a": definite(COUNT, 3, complex), "b": sides((COUNT, 3), complex)},
        **{"x": np.zeros((COUNT, 3), complex), "rcond": np.zeros(COUNT)},
        **{"status": np.zeros(COUNT, np.uint8), "residual": np.zeros(COUNT, np.float32)},
        "options": None,
    }
    changes = {k: good.get(v, v) if isinstance(v, str) else v for k, v in changes.items()}
    return call("bsv_solve", *(good | changes).values())


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"type": 4}, "bsv_type"),
        ({"count": -1}, "negative"),
        ({"count": 2**62}, "too large"),
        ({"n": 0}, "expected sizes"),
        ({"n": 2**31}, "expected sizes"),
        ({"n": 2**31 - 1}, "too large"),
        ({"sides": 0}, "at least 1"),
        *(
            ({name: None}, f"{name} is NULL")
            for name in ["a", "b", "x", "rcond", "status", "residual"]
        ),
        ({"x": "b"}, "b and x overlap"),
        ({"options": "colour=red"}, "colour"),
        ({"options": "order=diagonal"}, "expected row|column"),
        ({"options": "no-check=1"}, "no-check"),
        ({"options": "threads=0"}, "threads"),
        ({"options": "x" * 5000}, "xxx"),
        ({"options": "values-only"}, "no option values-only"),
        ({"options": "shared-a shared-b"}, "one of two"),
        ({"options": "method=klu"}, "klu"),
        ({"options": "gpu=0 device=cpu"}, "does not go with"),
        ({"options": "method=lapack device=gpu"}, "lapack"),
    ],
)
def test_a_bad_argument_is_an_error_and_prints_nothing(changes, words, capfd):
    code, message = solve_with(**changes)
    assert code == INVALID
    assert words in message
    assert capfd.readouterr() == ("", "")


def test_a_gpu_that_is_asked_for_is_not_replaced_by_the_cpu():
    assert solve_with(options="gpu=999")[0] in (FAILED, INVALID)


def test_a_plan_lists_its_results_as_the_calls_do():
    library, plan, size = ctypes.CDLL(LIBRARY), ctypes.c_void_p(), ctypes.c_int64()
    library.bsv_plan_result.restype = ctypes.c_char_p
    assert call("bsv_plan_dense", ctypes.byref(plan), "svd", COMPLEX128, 5, 2, 0, None)[0] == 0
    listed = [(library.bsv_plan_result(plan, i, ctypes.byref(size)), size.value) for i in range(4)]
    library.bsv_plan_destroy(plan)
    assert listed == [(b"U", 160), (b"S", 16), (b"Vh", 64), (None, 64)]


def test_host_arrays_are_not_taken_for_gpu_memory():
    code, message = solve_with(where=None)
    assert code in (FAILED, INVALID)
    assert "BSV_HOST" in message


@pytest.mark.gpu
def test_gpu_arrays_are_not_taken_for_host_memory():
    code, message = solve_with(a=pytest.importorskip("cupy").ones((COUNT, 3, 3), complex))
    assert code == INVALID
    assert "a is in GPU memory" in message


@pytest.mark.parametrize(
    ("indptr", "indices", "words"),
    [
        ([2, 3, 4], [0, 1], "starts with 2"),
        ([0, 2, 1], [0, 1], "never fall"),
        ([0, 1, 2], [0, -1], "indices"),
        ([0, 1, 2], None, "NULL"),
    ],
)
def test_a_bad_pattern_makes_no_plan(indptr, indices, words):
    plan, pattern = np.ones(1, np.uintp), [x and np.array(x, np.int32) for x in (indptr, indices)]
    code, message = call("bsv_plan_sparse", plan, "solve", COMPLEX128, 2, 2, *pattern, 1, None)
    assert (code, plan[0]) == (INVALID, 0)
    assert words in message


def test_openblas_gets_its_threads_back():
    blas = ctypes.CDLL(LIBRARY)  # its dependencies' names are found through it
    before = blas.openblas_get_num_threads()
    blas.openblas_set_num_threads(3)
    chosen = blas.openblas_get_num_threads()  # the serial build stays at 1
    assert solve_with(options="device=cpu")[0] == 0
    assert blas.openblas_get_num_threads() == chosen
    blas.openblas_set_num_threads(before)


def declared_functions():
    return re.findall(r"^BSV_API [^(]*\b(bsv_\w+)\(", HEADER.read_text(), re.MULTILINE)


def test_every_function_survives_nothing_but_nulls(capfd):
    library = ctypes.CDLL(LIBRARY)
    codes = {name: library[name](*[None] * 20) for name in declared_functions()}
    fallible = re.findall(r"BSV_API bsv_code (\w+)", HEADER.read_text())
    assert {codes[name] for name in fallible} == {INVALID}
    assert capfd.readouterr() == ("", "")


def test_the_version_is_the_programs_and_the_python_packages():
    version = ctypes.CDLL(LIBRARY).bsv_version
    version.restype = ctypes.c_char_p
    assert run("--version").stdout.split() == ["batchsolve", version().decode()]
    assert batchsolve.__version__ == version().decode()


def test_it_exports_just_the_headers_names_and_needs_no_mpi_or_hdf5():
    names = subprocess.check_output(["nm", "-Dj", "--defined-only", LIBRARY], text=True).split()
    assert sorted(names) == sorted(declared_functions())
    needed = subprocess.check_output(["ldd", LIBRARY], text=True)
    assert "libmpi" not in needed
    assert "hdf5" not in needed


@pytest.mark.parametrize("compiler", ["cc -xc -std=c11", "c++ -xc++ -std=c++11"])
def test_the_header_compiles_alone(compiler):
    flags = ["-Wall", "-Wextra", "-pedantic-errors", "-fsyntax-only"]
    source = f'#include "{HEADER}"\nconst char *name(uint8_t s) {{ return bsv_status_name(s); }}\n'
    subprocess.run([*compiler.split(), *flags, "-"], input=source, text=True, check=True)
