"""Finds libbatchsolve, and holds one plan of it."""

import ctypes
import functools
import os
import shutil
import threading
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from ctypes import POINTER, c_char_p, c_int, c_int64, c_void_p
from dataclasses import dataclass
from pathlib import Path

from .arrays import HOST

NAME = "libbatchsolve.so.0"
TYPES = ("float32", "float64", "complex64", "complex128")
_PER_THREAD_STREAM = 2  # cudaStreamPerThread, which is another stream in another thread
# Calls with more work than this, in multiplications, are made so that Ctrl-C can end the wait. That
# costs a tenth of a millisecond.
_LONG_ON_HOST, _LONG_ON_GPU = 2e7, 2e9
_LONG_PATTERN_BYTES = 100_000
_EXCEPTIONS = {2: ValueError, 3: MemoryError}


class _Error(ctypes.Structure):
    _fields_ = (("code", c_int), ("message", ctypes.c_char * 2048))


def _candidates() -> Iterator[Path]:
    """The prefix that holds this package, that of the program, and this checkout's builds."""
    package = Path(__file__).resolve().parent
    folders = [package / "../../../../lib"]
    if program := shutil.which("batchsolve"):
        folders += [Path(program).resolve().parent / each for each in (".", "../lib", "../lib64")]
    folders += [package / "../../build", package / "../../build-cpu"]
    return (folder / NAME for folder in folders)


@functools.cache
def _library() -> ctypes.CDLL:
    path = os.environ.get("BATCHSOLVE_LIBRARY") or next(filter(Path.exists, _candidates()), NAME)
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        remedy = "put the program batchsolve on the PATH, or name its library in BATCHSOLVE_LIBRARY"
        raise OSError(f"{error}; {remedy}") from None
    start, end = [POINTER(c_void_p), c_char_p, c_int, c_int64, c_int64], [c_char_p, c_void_p]
    for name, result, arguments in [
        ("dense", c_int, [*start, c_int64, *end]),
        ("sparse", c_int, [*start, c_char_p, c_char_p, c_int64, *end]),
        ("execute", c_int, [c_void_p, c_void_p, c_int64, *[c_void_p] * 6]),
        ("result", c_char_p, [c_void_p, c_int, POINTER(c_int64)]),
        ("method", c_char_p, [c_void_p]),
        ("device", c_char_p, [c_void_p]),
        ("retries", c_int64, [c_void_p]),
        ("interrupt", None, [c_void_p]),
        ("destroy", None, [c_void_p]),
    ]:
        function = getattr(library, f"bsv_plan_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _call(name: str, *arguments: object) -> None:
    error = _Error()
    if code := getattr(_library(), name)(*arguments, ctypes.byref(error)):
        raise _EXCEPTIONS.get(code, RuntimeError)(error.message.decode(errors="replace"))


@dataclass(frozen=True)
class Problem:
    """The arguments of bsv_plan_dense, or with a pattern in int32 those of bsv_plan_sparse."""

    operation: str
    type_name: str
    m: int
    n: int
    sides: int
    options: str
    pattern: tuple[bytes, ...] = ()


class NativePlan:
    def _call(self, is_long: bool, keep: object, name: str, *arguments: object) -> None:
        """Python runs signal handlers only between calls, and only in its main thread. So that
        thread leaves a long call to another, and waits. If the wait is broken off, the call stops
        after the items in hand, and `keep` holds its arrays until then."""
        if not is_long or threading.current_thread() is not threading.main_thread():
            return _call(name, *arguments)
        outcome: Future[None] = Future()

        def work(*_kept: object) -> None:
            try:
                _call(name, *arguments)
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)

        try:
            threading.Thread(target=work, args=(self, keep)).start()
            outcome.result()
        except BaseException:
            if not outcome.done():
                self.is_usable = False
                if name == "bsv_plan_execute":
                    _library().bsv_plan_interrupt(self._handle)
            raise

    def __init__(self, problem: Problem) -> None:
        self.problem, self._handle, library = problem, c_void_p(), _library()
        self.is_usable = True
        weakref.finalize(self, library.bsv_plan_destroy, self._handle)
        self._call(
            sum(map(len, problem.pattern)) > _LONG_PATTERN_BYTES,
            None,
            "bsv_plan_sparse" if problem.pattern else "bsv_plan_dense",
            *(self._handle, problem.operation.encode(), TYPES.index(problem.type_name)),
            *(problem.m, problem.n, *problem.pattern, problem.sides, problem.options.encode()),
        )
        self.result_bytes: dict[str, int] = {}
        size = c_int64()
        while name := library.bsv_plan_result(self._handle, len(self.result_bytes), size):
            self.result_bytes[name.decode()] = size.value

    def execute(
        self,
        where: int,
        count: int,
        operands: Sequence[int | None],
        results: Sequence[int],
        verdicts: Sequence[int | None],
        arrays: object,
    ) -> tuple[str, str, int]:
        """For the addresses of a and b, the results, and status and residual, of the `arrays`.

        Returns the method, the device and the number of retries.
        """
        library, handle = _library(), self._handle
        before = library.bsv_plan_retries(handle)
        listed = (c_void_p * len(results))(*results)
        m, n, sides = self.problem.m, self.problem.n, self.problem.sides
        work = count * (m * n * (min(m, n) + sides) + 2000)
        is_long = (
            work > (_LONG_ON_HOST if where == HOST else _LONG_ON_GPU)
            and where != _PER_THREAD_STREAM
        )
        self._call(
            is_long, arrays, "bsv_plan_execute", handle, where, count, *operands, listed, *verdicts
        )
        method, device = library.bsv_plan_method(handle), library.bsv_plan_device(handle)
        return method.decode(), device.decode(), library.bsv_plan_retries(handle) - before
