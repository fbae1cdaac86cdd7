"""The operations, on arrays in memory. Options are the program's, such as `values_only=True`."""

import math
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from .library import NativePlan, Problem
from .operands import Operands, Shape, arrange
from .status import Status, count_statuses

_OPERATIONS = ("eigh", "solve", "inv", "cholesky", "lstsq", "svd")
_NUMPY_ORDER = ("eigenvalues", "eigenvectors", "U", "S", "Vh", "x", "inverse", "L")
# The library's others follow from the arrays.
_OPTIONS = (
    *("values-only", "subset", "uplo", "phase", "assume", "rcond", "keep-ill-conditioned"),
    *("no-check", "tolerance", "method", "device", "gpu", "threads"),
)


class FailedItemsWarning(RuntimeWarning):
    """Some items of a batch are not `ok`. The message says which, and why."""


class Solution:
    """The results as attributes, named as an output's datasets, with `status` and `residual`.

    It unpacks as NumPy's results do: `w, v = eigh(a)`, `u, s, vh = svd(a)`.
    """

    def __init__(self, results: dict[str, Any], method: str, device: str, retries: int) -> None:
        vars(self).update(results)
        self.method, self.device, self.retries = method, device, retries

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no {name!r} among {', '.join(vars(self))}")

    def __iter__(self) -> Iterator[Any]:
        return (vars(self)[name] for name in _NUMPY_ORDER if name in vars(self))

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError(f"a Solution is no array; take one of {', '.join(vars(self))}")

    def __repr__(self) -> str:
        return f"Solution({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def _word(name: str, value: Any) -> str:
    name = name.replace("_", "-")
    if name not in _OPTIONS:
        raise TypeError(
            f"{name} is not an option; those are {', '.join(_OPTIONS)}".replace("-", "_")
        )
    if isinstance(value, bool | np.bool_ | None):
        return name if value else ""
    if isinstance(value, tuple | list):
        value = ":".join("" if end is None else str(end) for end in value)
    word = f"{name}={value}"
    if " " in word or "\0" in word:
        raise ValueError(f"{value!r} is no value for {name}")
    return word


def _layout(name: str, size: int, given: Operands) -> tuple[Shape, np.dtype[Any]]:
    """Of one item of a result, which has `size` bytes."""
    real, (m, n) = np.finfo(given.dtype).dtype, given.matrix
    if name in ("rcond", "logdet", "rank"):
        return (), np.dtype(np.int32) if name == "rank" else real
    if name in ("eigenvalues", "S"):
        return (size // real.itemsize,), real
    if name == "x":
        return (n, *given.side[1:]), given.dtype
    elements = size // given.dtype.itemsize
    return ((elements // n, n) if name == "Vh" else (m, elements // m)), given.dtype


def _warn_of_failures(operation: str, status: Any, given: Operands) -> None:
    if not status.any():
        return
    statuses = given.arrays.on_host(status)
    first = tuple(map(int, np.unravel_index(np.argmax(statuses != Status.OK), statuses.shape)))
    counts = ", ".join(f"{count} {name}" for name, count in count_statuses(statuses).items())
    message = f"{counts}; item {list(first) or 0} is {Status(statuses[first]).name.lower()}"
    if operation == "eigh" and statuses[first] == Status.NOT_POSITIVE_DEFINITE:
        message += ": its B is singular or indefinite"
    warnings.warn(message, FailedItemsWarning, stacklevel=4)


class Plan:
    """An operation to call many times, as `plan(a)` or `plan(a, b)`.

    It keeps its workspace, and a pattern's analysis, while the type and the items' shapes stay.
    Every operation takes `no_check=True`, `tolerance`, `method`, `device`, `gpu` and `threads`.
    """

    def __init__(self, operation: str, **options: Any) -> None:
        if operation not in _OPERATIONS:
            raise ValueError(f"the operation must be one of {', '.join(_OPERATIONS)}")
        self._operation = operation
        self._words = [_word(name, value) for name, value in options.items()]
        self._native: NativePlan | None = None
        self._lock = threading.Lock()

    def __call__(self, a: Any, b: Any = None) -> Solution:
        return self._solve(a, b)

    def _solve(self, a: Any, b: Any) -> Solution:
        """One call below the user's, where its warnings point."""
        if self._operation != "eigh" and (b is None) == (self._operation in ("solve", "lstsq")):
            raise TypeError(f"{self._operation} takes {'a b' if b is None else 'no b'}")
        given = arrange(self._operation, a, b)
        m, n = given.matrix
        options = " ".join(self._words + given.options)
        problem = Problem(
            self._operation, given.dtype.name, m, n, given.sides, options, given.pattern
        )
        with self._lock:
            if not self._native or self._native.problem != problem or not self._native.is_usable:
                self._native = NativePlan(problem)
            solution = self._execute(self._native, given)
        _warn_of_failures(self._operation, solution.status, given)
        return solution

    def _execute(self, native: NativePlan, given: Operands) -> Solution:
        arrays = given.arrays
        layouts = {name: _layout(name, size, given) for name, size in native.result_bytes.items()}
        layouts["status"] = (), np.dtype(np.uint8)
        if "no-check" not in self._words:
            layouts["residual"] = (), np.dtype(np.float32)
        made = {
            name: arrays.empty(given.batch + item, dtype) for name, (item, dtype) in layouts.items()
        }
        at = {name: arrays.address(array) for name, array in made.items()}
        how = native.execute(
            arrays.where(),
            math.prod(given.batch),
            [*map(arrays.address, given.packed), None][:2],
            [at[name] for name in native.result_bytes],
            [at["status"], at.get("residual")],
            (given, made),
        )
        return Solution(made, *how)


def eigh(a: Any, b: Any = None, **options: Any) -> Solution:
    """`eigenvalues` and `eigenvectors` of Hermitian matrices, or of A v = λ B v.

    Its own options are `values_only=True`, `subset=(lo, hi)`, `uplo="lower"` or "upper", and
    `phase="largest"`, "first" or "last". For the others see `Plan`.
    """
    return Plan("eigh", **options)._solve(a, b)


def solve(a: Any, b: Any, **options: Any) -> Solution:
    """`x` with A x = b, and `rcond`. b has A's batch axes first, or is one vector for all.

    Its own options are `assume="general"`, "spd", "lower" or "upper", and `uplo`. An item whose
    rcond is below `rcond=` is ill-conditioned, and NaN unless `keep_ill_conditioned=True`.
    """
    return Plan("solve", **options)._solve(a, b)


def inv(a: Any, **options: Any) -> Solution:
    """`inverse` and `rcond`. Its own options are those of `solve`."""
    return Plan("inv", **options)._solve(a, None)


def cholesky(a: Any, **options: Any) -> Solution:
    """`L` with A = L Lᴴ, `logdet` and `rcond`. It has the options of `solve` but `assume`."""
    return Plan("cholesky", **options)._solve(a, None)


def lstsq(a: Any, b: Any, **options: Any) -> Solution:
    """The `x` of least norm that minimizes ‖A x − b‖, and `rank`. `rcond=` sets the cut-off."""
    return Plan("lstsq", **options)._solve(a, b)


def svd(a: Any, **options: Any) -> Solution:
    """The thin `U`, `S` and `Vh`. Its own options are `values_only` and `phase`."""
    return Plan("svd", **options)._solve(a, None)
