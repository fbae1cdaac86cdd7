"""Finds libbatchsolve, and holds one plan of it."""

import ctypes
import functools
import itertools
import os
import shutil
import threading
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from ctypes import POINTER, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path

from .arrays import HOST

NAME = "libbatchsolve.so.0"
TYPES = ("float32", "float64", "complex64", "complex128", "int32", "uint8")  # as in bsv_type
_MOST_AXES = 32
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
    except OSError as failure:
        remedy = "put the program batchsolve on the PATH, or name its library in BATCHSOLVE_LIBRARY"
        raise OSError(f"{failure}; {remedy}") from None
    plan, text, integer, sizes = c_void_p, c_char_p, POINTER(c_int), POINTER(c_int64)
    error = POINTER(_Error)
    for name, result, arguments in [
        ("option_name", text, [c_int, integer]),
        ("plan_create", c_int, [POINTER(plan), text, text, error]),
        ("plan_input", text, [plan, c_int, integer]),
        ("plan_bind_pattern", c_int, [plan, c_int64, c_int64, c_char_p, c_char_p, error]),
        ("plan_bind", c_int, [plan, text, c_void_p, c_int, c_int, sizes, sizes, error]),
        ("plan_unbind", None, [plan, text]),
        ("plan_list_results", c_int, [plan, POINTER(POINTER(text)), integer, error]),
        ("plan_describe", c_int, [plan, text, integer, integer, sizes, error]),
        ("plan_run", c_int, [plan, c_void_p, error]),
        ("plan_method", text, [plan]),
        ("plan_device", text, [plan]),
        ("plan_retries", c_int64, [plan]),
        ("plan_interrupt", None, [plan]),
        ("plan_destroy", None, [plan]),
    ]:
        function = getattr(library, f"bsv_{name}")
        function.restype, function.argtypes = result, arguments
    return library


@functools.cache
def known_options() -> dict[str, bool]:
    """The name of each option in the library's table, and whether it is a flag."""
    options: dict[str, bool] = {}
    is_flag = c_int()
    while name := _library().bsv_option_name(len(options), is_flag):
        options[name.decode()] = bool(is_flag.value)
    return options


def _call(name: str, *arguments: object) -> None:
    error = _Error()
    if code := getattr(_library(), name)(*arguments, ctypes.byref(error)):
        raise _EXCEPTIONS.get(code, RuntimeError)(error.message.decode(errors="replace"))


class NativePlan:
    """One bsv_plan. Its methods are the C functions of the same names."""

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
                if name == "bsv_plan_run":
                    _library().bsv_plan_interrupt(self._handle)
            raise

    def __init__(self, operation: str, options: str) -> None:
        self._handle, library = c_void_p(), _library()
        self.is_usable = True
        weakref.finalize(self, library.bsv_plan_destroy, self._handle)
        _call("bsv_plan_create", self._handle, operation.encode(), options.encode())
        self.inputs: dict[str, bool] = {}  # whether each is optional
        is_optional = c_int()
        while name := library.bsv_plan_input(self._handle, len(self.inputs), is_optional):
            self.inputs[name.decode()] = bool(is_optional.value)

    def bind_pattern(self, m: int, n: int, indptr: bytes, indices: bytes) -> None:
        """For the two lists in int32."""
        is_long = len(indptr) + len(indices) > _LONG_PATTERN_BYTES
        self._call(is_long, None, "bsv_plan_bind_pattern", self._handle, m, n, indptr, indices)

    def bind(
        self,
        name: str,
        address: int,
        type_name: str,
        shape: Sequence[int],
        strides: Sequence[int] | None = None,
    ) -> None:
        axes = c_int64 * len(shape)
        layout = len(shape), axes(*shape), None if strides is None else axes(*strides)
        _call(
            "bsv_plan_bind", self._handle, name.encode(), address, TYPES.index(type_name), *layout
        )

    def unbind(self, name: str) -> None:
        _library().bsv_plan_unbind(self._handle, name.encode())

    def list_results(self) -> tuple[list[str], int]:
        """Their names, and how many of the first are the main ones."""
        names, main_count = POINTER(c_char_p)(), c_int()
        _call("bsv_plan_list_results", self._handle, names, main_count)
        listed = itertools.takewhile(bool, (names[index] for index in itertools.count()))
        return [name.decode() for name in listed], main_count.value

    def describe(self, name: str) -> tuple[tuple[int, ...], str]:
        """The shape of a result, and the name of its type."""
        kind, rank, shape = c_int(), c_int(), (c_int64 * _MOST_AXES)()
        _call("bsv_plan_describe", self._handle, name.encode(), kind, rank, shape)
        return tuple(shape[: rank.value]), TYPES[kind.value]

    def run(self, where: int, work: float, arrays: object) -> tuple[str, str, int]:
        """For about `work` multiplications on the bound `arrays`.

        Returns the method, the device and the number of retries.
        """
        library, handle = _library(), self._handle
        before = library.bsv_plan_retries(handle)
        is_long = work > (_LONG_ON_HOST if where == HOST else _LONG_ON_GPU)
        self._call(is_long and where != _PER_THREAD_STREAM, arrays, "bsv_plan_run", handle, where)
        method, device = library.bsv_plan_method(handle), library.bsv_plan_device(handle)
        return method.decode(), device.decode(), library.bsv_plan_retries(handle) - before
