"""What a call returns, and its warning about failed items."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .status import Status, count_statuses


class FailedItemsWarning(RuntimeWarning):
    """Some items of a batch are not `ok`. The message says which, and why."""


class Solution:
    """The results as attributes, named as an output's datasets, with `status` and `residual`.

    It unpacks as NumPy's results do: `w, v = eigh(a)`, `u, s, vh = svd(a)`.
    """

    __slots__ = ("__dict__", "_in_use", "_main_count")

    def __init__(self, attributes: dict[str, Any], main_count: int, in_use: object = None) -> None:
        """`in_use` is the memory that queued work or a captured graph needs beside the results."""
        self.__dict__ = attributes
        self._main_count, self._in_use = main_count, in_use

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


def warn_of_failures(statuses: NDArray[np.uint8], has_b_matrix: bool, are_sums: bool) -> None:
    """It is called two calls below the user's, where the warning points."""
    if not np.count_nonzero(statuses):
        return
    failed = (statuses != Status.OK.value) & (statuses != Status.SKIPPED.value)
    if not failed.any():
        return
    first = tuple(map(int, np.unravel_index(np.argmax(failed), statuses.shape)))
    counts = ", ".join(f"{count} {name}" for name, count in count_statuses(statuses).items())
    message = f"{counts}; item {list(first) or 0} is {Status(statuses[first]).name.lower()}"
    if are_sums:
        message += ", where each item is a sum that has the status of its first failure"
    if has_b_matrix and statuses[first] == Status.NOT_POSITIVE_DEFINITE:
        message += ": its B is singular or indefinite"
    warnings.warn(message, FailedItemsWarning, stacklevel=4)
