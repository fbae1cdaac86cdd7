"""The operations, on arrays in memory. Options are the program's, such as `values_only=True`."""

import math
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from .library import NativePlan, known_options
from .operands import Operands, arrange
from .status import Status, count_statuses


class FailedItemsWarning(RuntimeWarning):
    """Some items of a batch are not `ok`. The message says which, and why."""


class Solution:
    """The results as attributes, named as an output's datasets, with `status` and `residual`.

    It unpacks as NumPy's results do: `w, v = eigh(a)`, `u, s, vh = svd(a)`.
    """

    __slots__ = ("__dict__", "_main_count")

    def __init__(
        self, results: dict[str, Any], main_count: int, method: str, device: str, retries: int
    ) -> None:
        self._main_count = main_count
        vars(self).update(results)
        self.method, self.device, self.retries = method, device, retries

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no {name!r} among {', '.join(vars(self))}")

    def __iter__(self) -> Iterator[Any]:
        return iter(list(vars(self).values())[: self._main_count])

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError(f"a Solution is no array; take one of {', '.join(vars(self))}")

    def __repr__(self) -> str:
        return f"Solution({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def _word(name: str, value: Any) -> str:
    """One keyword as the library's text has it, or "" if it leaves the default."""
    name, options = name.replace("_", "-"), known_options()
    if name not in options:
        raise TypeError(
            f"{name} is not an option; those are {', '.join(options)}".replace("-", "_")
        )
    if value is None or value is False or value is np.False_:
        return ""
    if options[name]:
        if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
            raise ValueError(
                f"{name} is {value!r}; expected True or False".replace("-", "_", name.count("-"))
            )
        return name if value else ""
    if isinstance(value, tuple | list):
        value = ":".join("" if end is None else str(end) for end in value)
    word = f"{name}={value}"
    if " " in word or "\0" in word:
        raise ValueError(f"{value!r} is no value for {name}")
    return word


def _warn_of_failures(status: Any, given: Operands, has_b_matrix: bool) -> None:
    if not status.any():
        return
    statuses = given.arrays.on_host(status)
    first = tuple(map(int, np.unravel_index(np.argmax(statuses != Status.OK), statuses.shape)))
    counts = ", ".join(f"{count} {name}" for name, count in count_statuses(statuses).items())
    message = f"{counts}; item {list(first) or 0} is {Status(statuses[first]).name.lower()}"
    if has_b_matrix and statuses[first] == Status.NOT_POSITIVE_DEFINITE:
        message += ": its B is singular or indefinite"
    warnings.warn(message, FailedItemsWarning, stacklevel=4)


class Plan:
    """An operation to call many times, as `plan(a)` or `plan(a, b)`.

    It keeps its workspace, and a pattern's analysis, while the type and the items' shapes stay.
    Every operation takes `no_check=True`, `tolerance`, `method`, `device`, `gpu` and `threads`.
    """

    def __init__(self, operation: str, **options: Any) -> None:
        self._operation = operation
        self._options = " ".join(_word(name, value) for name, value in options.items())
        self._native = NativePlan(operation, self._options)
        self._made_for: object = (False, (), ())  # what the native plan cannot change
        self._lock = threading.Lock()

    def __call__(self, a: Any, b: Any = None) -> Solution:
        return self._solve(a, b)

    def _solve(self, a: Any, b: Any) -> Solution:
        """One call below the user's, where its warnings point."""
        others_are_optional = list(self._native.inputs.values())[1:]
        if b is None and not all(others_are_optional):
            raise TypeError(f"{self._operation} takes a b")
        if b is not None and not others_are_optional:
            raise TypeError(f"{self._operation} takes no b")
        given = arrange(a, b)
        # An optional b is a second matrix, and is then the one that is inverted.
        has_b_matrix = b is not None and all(others_are_optional)
        with self._lock:
            self._renew(given, given.were_single[has_b_matrix])
            solution = self._run(given)
        _warn_of_failures(solution.status, given, has_b_matrix)
        return solution

    def _renew(self, given: Operands, was_single: bool) -> None:
        """Makes another native plan if the one in hand does not suit the operands."""
        was_promoted = was_single and not all(given.were_single)
        wanted = (was_promoted, given.pattern and given.matrix, given.pattern)
        if wanted == self._made_for and self._native.is_usable:
            return
        native = NativePlan(self._operation, self._options + " made-in-single" * was_promoted)
        if given.pattern:
            (m, n), (indptr, indices) = given.matrix, given.pattern
            native.bind_pattern(m, n, indptr, indices)
        self._native, self._made_for = native, wanted

    def _run(self, given: Operands) -> Solution:
        native, arrays = self._native, given.arrays
        for name in list(native.inputs)[len(given.inputs) :]:
            native.unbind(name)
        for name, array in zip(native.inputs, given.inputs, strict=False):
            address, strides = arrays.address(array), arrays.strides(array)
            native.bind(name, address, given.dtype.name, array.shape, strides)
        names, main_count = native.list_results()
        results = {}
        for name in names:
            shape, type_name = native.describe(name)
            results[name] = arrays.empty(shape, np.dtype(type_name))
            native.bind(name, arrays.address(results[name]), type_name, shape)
        count, (m, n) = math.prod(results["status"].shape), given.matrix
        work = count * (m * n * min(m, n) + 2000) + m * math.prod(results[names[0]].shape)
        return Solution(results, main_count, *native.run(arrays.where(), work, (given, results)))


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


def slogdet(a: Any, **options: Any) -> Solution:
    """det A as `sign` · exp(`logabsdet`), and `rcond`. Its own options are those of `solve`."""
    return Plan("slogdet", **options)._solve(a, None)


def cholesky(a: Any, **options: Any) -> Solution:
    """`L` with A = L Lᴴ, `logdet` and `rcond`. It has the options of `solve` but `assume`."""
    return Plan("cholesky", **options)._solve(a, None)


def lstsq(a: Any, b: Any, **options: Any) -> Solution:
    """The `x` of least norm that minimizes ‖A x − b‖, and `rank`. `rcond=` sets the cut-off."""
    return Plan("lstsq", **options)._solve(a, b)


def svd(a: Any, **options: Any) -> Solution:
    """The thin `U`, `S` and `Vh`. Its own options are `values_only` and `phase`."""
    return Plan("svd", **options)._solve(a, None)
