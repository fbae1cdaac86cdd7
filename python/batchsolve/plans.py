"""Plans, which keep the library's set-up between calls, and the cache of the plain functions."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import numpy as np

from .arrays import Library
from .extension import NativePlan, extension
from .labelled import Labelled, is_labelled
from .named_operands import arrange_named, with_grid
from .operands import Patterns, arrange
from .options import Options, flag, listed_rows, read_options
from .ragged import Ragged
from .solution import Solution, warn_of_failures
from .sparse import is_sparse
from .sweep import Sweep

# The most that the cache keeps.
_MOST_PLANS, _MOST_BYTES = 64, 512 << 20

# Calls with more flops than this are made so that Ctrl-C can end the wait. That costs a tenth of a
# millisecond.
_LONG_ON_HOST, _LONG_ON_GPU = 5e8, 5e10
_LONG_PATTERN_BYTES = 100_000
_PER_THREAD_STREAM = 2  # cudaStreamPerThread, which is another stream in another thread

_Result = TypeVar("_Result")


def _interruptibly(native: NativePlan, function: Callable[..., _Result], *values: Any) -> _Result:
    """Python runs signal handlers only between calls, and only in its main thread. So that thread
    leaves a long call to another, and waits. If the wait is broken off, the call stops after the
    items in hand, and its plan holds the arrays until then."""
    if threading.current_thread() is not threading.main_thread():
        return function(*values)
    outcome: Future[_Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(function(*values))
        except Exception as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=work).start()
        return outcome.result()
    except BaseException:
        native.interrupt()
        raise


class _IdlePlans:
    """Native plans by what they were made for, from the least recently used on.

    A call takes its plan out while it runs, so no two threads ever share one. A plan whose call
    raises an exception is not put back.
    """

    def __init__(self, most_plans: int, most_bytes: float) -> None:
        self.plans: dict[object, tuple[NativePlan, int]] = {}  # each with the bytes that it holds
        self._most_plans, self._most_bytes = most_plans, most_bytes

    def keep(self, key: object, native: NativePlan, held: int, held_before: int) -> None:
        """Each step on the dictionary is atomic, so threads need no lock."""
        if held > self._most_bytes:
            return
        self.plans[key] = native, held
        if held == held_before:
            return
        room = self._most_bytes
        for newer, (other, (_, size)) in enumerate(reversed(self.plans.copy().items())):
            room -= size
            if newer >= self._most_plans or room < 0:
                self.plans.pop(other, None)


_cache = _IdlePlans(_MOST_PLANS, _MOST_BYTES)


def clear_cache() -> None:
    """Frees the plans that the functions keep between calls, with their memory."""
    _cache.plans.clear()


os.register_at_fork(after_in_child=clear_cache)  # a child cannot use its parent's GPU

_b_kinds: dict[str, str] = {}


def _kind_of_b(operation: str) -> str:
    """Returns "none", "required", or "matrix" for an optional second matrix."""
    are_optional = list(extension().Plan(operation, "").inputs().values())[1:]
    kind = "none"
    if are_optional:
        kind = "matrix" if all(are_optional) else "required"
    return _b_kinds.setdefault(operation, kind)


def _make_plan(operation: str, options: str, patterns: Patterns) -> NativePlan:
    native: NativePlan = extension().Plan(operation, options)
    for is_of_b, pattern in reversed(list(enumerate(patterns))):  # so that A is analysed once
        if pattern and len(pattern[2]) + len(pattern[3]) > _LONG_PATTERN_BYTES:
            _interruptibly(native, native.bind_pattern, is_of_b, *pattern)
        elif pattern:
            native.bind_pattern(bool(is_of_b), *pattern)
    return native


def _layout_of_pair(library: Library, a: Any, b: Any) -> object:
    """What decides the number of right-hand sides, and which operand all items share."""
    axes = zip((*a.shape, *b.shape), (*library.strides(a), *library.strides(b)), strict=True)
    return a.ndim, b.shape[-1:], *[length > 1 and step != 0 for length, step in axes]


def _run(
    native: NativePlan, library: Library, inputs: tuple[Any, ...], wait: bool
) -> tuple[Solution, bool, bool]:
    """Also returns whether an item may have failed, and whether the plan took pivots from one."""
    stream = library.stream() if library.stream else 0
    results, main_count, flops, workspace = native.bind(
        library.export, library.empty, inputs, stream, wait
    )
    is_long = flops > _LONG_ON_HOST
    if library.stream:
        is_long = wait and flops > _LONG_ON_GPU and stream != _PER_THREAD_STREAM
    outcome = _interruptibly(native, native.run) if is_long else native.run()
    results["method"], results["device"], results["retries"], may_have_failed, has_sampled = outcome
    in_use = None if wait else (inputs, workspace)
    return Solution(results, main_count, in_use), may_have_failed, has_sampled


def solve_operands(
    operation: str, asked: Options, a: Any, b: Any, wait: Any, idle: _IdlePlans = _cache
) -> Solution:
    """It is called one call below the user's."""
    form: Ragged | Labelled | None = None
    if asked.is_ragged:
        form = Ragged(a, b, asked, _kind_of_b(operation) == "matrix")
    elif (type(a) is not np.ndarray or b is not None or asked.arrays) and is_labelled(a, b, asked):
        form = Labelled(a, b, asked, _kind_of_b(operation) == "matrix")
    elif asked.named_axes:
        raise ValueError("only the axes of a DataArray have names; give their numbers")
    if form:
        a, b, asked = form.a, form.b, form.options
    b_kind = _b_kinds.get(operation) or _kind_of_b(operation)
    if b_kind == ("required" if b is None else "none"):
        raise TypeError(f"{operation} takes {'a' if b is None else 'no'} b")
    if type(wait) is not bool:
        wait = wait is None or flag("wait", wait)
    options = asked.text
    if has_sweep := isinstance(a, Sweep) or isinstance(b, Sweep):
        if isinstance(b, Sweep) and b_kind != "matrix":
            raise TypeError(f"the b of {operation} cannot be a Sweep")
        options = with_grid(options, a, b)
    # An optional b is a second matrix, and is then the one that is inverted.
    has_b_matrix = b_kind == "matrix" and b is not None
    if has_sweep or asked.arrays or asked.makes_complex or (has_b_matrix and is_sparse(b)):
        library, inputs, patterns, were_widened = arrange_named(a, b, asked, has_b_matrix)
    else:
        library, inputs, patterns, were_widened = arrange(a, b)
    if were_widened[has_b_matrix]:
        options += " made-in-single"
    # A native plan serves any type and shape, but sets up again when they change.
    key: object = options, patterns
    if idle is _cache and has_sweep:
        key = (
            operation,
            options,
            library,
            patterns,
            id(a.basis if isinstance(a, Sweep) else b.basis),
        )
    elif idle is _cache:
        first = inputs[0]
        of_b = None if b is None else _layout_of_pair(library, first, inputs[1])
        key = operation, options, library, first.dtype, patterns or first.shape[-2:], of_b
    kept = idle.plans.pop(key, None)
    native, held = kept or (_make_plan(operation, options, patterns), -1)
    solution, may_have_failed, has_sampled = _run(native, library, inputs, wait)
    if "rows=" in options:
        vars(solution)["rows"] = listed_rows(options)
    axes = {name: text.split() for name, text in native.axes().items()} if form else {}
    # Shared sparse pivots come from a plan's first batch, which must not be that of another caller.
    if not (has_sampled and idle is _cache):
        idle.keep(key, native, native.release(), held)
    if may_have_failed and wait:
        warn_of_failures(library.to_numpy(solution.status), has_b_matrix, "count" in vars(solution))
    if form:
        vars(solution).update(form.restore(vars(solution), axes))
    return solution


class Plan:
    """An operation to call many times, as `plan(a)` or `plan(a, b)`.

    It keeps its workspace, and a pattern's analysis and pivots, while the type and the items'
    shapes stay. Every operation takes `no_check=True`, `tolerance`, `method`, `device`, `gpu`,
    `threads` and `wait=False`. A call may override `wait`.
    """

    def __init__(self, operation: str, *, wait: bool = True, **options: Any) -> None:
        self._operation, self._options, self._wait = operation, read_options(options), wait
        extension().Plan(operation, self._options.text)  # refuses bad options at once
        self._idle = _IdlePlans(1, float("inf"))
        self._lock = threading.Lock()

    def __call__(self, a: Any, b: Any = None, *, wait: bool | None = None) -> Solution:
        wait = self._wait if wait is None else wait
        with self._lock:
            return solve_operands(self._operation, self._options, a, b, wait, self._idle)
