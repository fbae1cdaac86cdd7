"""The C library as a caller sees it."""

import ctypes
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import program
import pytest
from matrices import hermitian
from program import NONFINITE, ROOT, SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")
LIBRARY = Path(program.PROGRAM).with_name("libbatchsolve.so")
HOST, COMPLEX128, INVALID = ctypes.c_void_p(-1), 3, 2


class Error(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("message", ctypes.c_char * 2048))


def eigh(a, options=b"", arrays=np):
    count, n, _ = a.shape
    results = (
        arrays.zeros((count, n)),
        arrays.zeros_like(a),
        arrays.zeros(count, np.uint8),
        arrays.zeros(count, np.float32),
    )
    at = [ctypes.c_void_p(x.ctypes.data if arrays is np else x.data.ptr) for x in (a, *results)]
    error = Error()
    code = ctypes.CDLL(LIBRARY).bsv_eigh(
        HOST if arrays is np else None,
        *(COMPLEX128, ctypes.c_int64(count), ctypes.c_int64(n), at[0], None, *at[1:]),
        *(options, ctypes.byref(error)),
    )
    return (code, error.message.decode()) if code else results


def assert_solved(a, values, vectors, status, residual):
    assert not status.any()
    assert np.allclose(values, np.linalg.eigvalsh(a))
    assert np.allclose(a @ vectors, vectors * values[:, None])
    assert residual.max() < 1e-13


def test_threads_solve_at_once():
    batches = [hermitian(200, n, "complex128") for n in range(2, 10)]
    with ThreadPoolExecutor(4) as pool:
        for a, results in zip(batches, pool.map(eigh, batches), strict=True):
            assert_solved(a, *results)


@pytest.mark.gpu
@pytest.mark.parametrize("n", [4, 40, 80])
def test_arrays_in_gpu_memory(n):
    cupy = pytest.importorskip("cupy")
    a = hermitian(50, n, "complex128")
    a[-1, 0, 0] = np.nan
    results = [each.get() for each in eigh(cupy.asarray(a), arrays=cupy)]
    assert results[2][-1] == NONFINITE
    assert_solved(a[:-1], *(each[:-1] for each in results))


@pytest.mark.parametrize("option", ["colour=red", "subset=0:9", "order=diagonal"])
def test_a_bad_option_is_an_error_and_prints_nothing(option, capfd):
    code, message = eigh(hermitian(2, 3, "complex128"), option.encode())
    assert code == INVALID
    assert option.split("=")[0] in message
    assert capfd.readouterr() == ("", "")


def test_it_exports_only_its_own_names_and_needs_no_mpi_or_hdf5():
    names = subprocess.check_output(["nm", "-Dj", "--defined-only", LIBRARY], text=True).split()
    assert "bsv_version" in [name.split("@")[0] for name in names]
    assert [name for name in names if not name.lower().startswith(("bsv_", "batchsolve"))] == []
    needed = subprocess.check_output(["ldd", LIBRARY], text=True)
    assert "libmpi" not in needed
    assert "hdf5" not in needed


@pytest.mark.parametrize("compiler", ["cc -xc -std=c11", "c++ -xc++ -std=c++11"])
def test_the_header_compiles_alone(compiler):
    flags = ["-Wall", "-Wextra", "-pedantic-errors", "-fsyntax-only"]
    assert subprocess.call([*compiler.split(), *flags, ROOT / "include" / "batchsolve.h"]) == 0
