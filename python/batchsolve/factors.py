"""Factors that are kept for many solves."""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import NUMPY, library_of
from .extension import extension
from .labelled import is_labelled
from .operands import arrange
from .options import flag, read_options
from .solution import Solution, warn_of_failures
from .sweep import Sweep

_OPTIONS = ("assume", "uplo", "rcond", "keep_ill_conditioned", "tolerance", "threads", "device")


def _refuse_what_is_not_plain(name: str, value: Any) -> None:
    if (
        isinstance(value, Sweep)
        or library_of(value) is not NUMPY
        or is_labelled(value, None, read_options({}))
    ):
        raise TypeError(f"kept factors take {name} as NumPy's or SciPy's array, in host memory")


def _packed_copy(b: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if b.dtype == dtype:
        return np.array(b, order="C")
    try:
        with np.errstate(under="raise", over="raise"):
            return np.array(b, dtype, order="C")
    except FloatingPointError:
        raise ValueError(f"b has numbers outside the range of {dtype}, the type of A") from None


class Factors:
    """What `factor` returns. `status` and `rcond` have the shape of the batch."""

    def __init__(self, a: Any, options: dict[str, Any]) -> None:
        if unknown := options.keys() - set(_OPTIONS):
            raise TypeError(f"factor has no option {min(unknown)}; it has {', '.join(_OPTIONS)}")
        _refuse_what_is_not_plain("a", a)
        _, (values,), patterns, _ = arrange(a, None)
        _refuse_what_is_not_plain("a", values)
        pattern = patterns[0] if patterns else None
        shape = (*values.shape[:-1], *pattern[:2]) if pattern else values.shape
        if len(shape) < 2 or shape[-1] != shape[-2]:
            raise ValueError(f"a has shape {shape}; expected square matrices in the last two axes")
        self._batch, self._n, self._dtype = shape[:-2], shape[-1], values.dtype
        self._lock = threading.Lock()
        status = np.empty(math.prod(self._batch), np.uint8)
        rcond = np.empty(status.shape, values.real.dtype)
        self._native = extension().factor(
            read_options(options).text,
            self._n,
            *(pattern[2:] if pattern else (None, None)),
            *map(NUMPY.export, (np.ascontiguousarray(values), rcond, status)),
        )
        self.status, self.rcond = status.reshape(self._batch), rcond.reshape(self._batch)
        warn_of_failures(self.status, False, False)

    def _as_items(self, b: NDArray[Any]) -> tuple[NDArray[Any], tuple[int, ...], bool]:
        """Returns b as matrices, the shape of its batch, and whether an item is a vector."""
        rank = len(self._batch)
        is_vector = b.ndim in (1, rank + 1)
        matrices = b[..., None] if is_vector else b
        batch = self._batch or matrices.shape[:-2]
        own = matrices.shape[:-2]
        fits = matrices.ndim >= 2 and matrices.shape[-2] == self._n and len(own) in (0, len(batch))
        if (
            not fits
            or (b.ndim == 2 and rank > 1)
            or any(each not in (1, whole) for each, whole in zip(own, batch, strict=False))
        ):
            raise ValueError(
                f"A has shape {(*self._batch, self._n, self._n)} and b has shape {b.shape}; b has "
                "A's batch axes and then a vector or a matrix, or is one vector"
            )
        if own != batch:
            matrices = np.broadcast_to(matrices, (*batch, *matrices.shape[-2:]))
        return matrices, batch, is_vector

    def _solve(self, b: Any, adjoint: bool) -> Solution:
        """It is called one call below the user's."""
        if type(b) is not np.ndarray:
            _refuse_what_is_not_plain("b", b)
        matrices, batch, is_vector = self._as_items(NUMPY.take("b", b))
        # Real factors take the two parts of a complex b as neighbouring columns.
        dtype = (
            np.result_type(self._dtype, np.complex64) if matrices.dtype.kind == "c" else self._dtype
        )
        sides = _packed_copy(matrices, dtype)
        sides = sides.reshape(math.prod(batch), *matrices.shape[-2:])
        x = np.empty_like(sides)
        status, residual = np.empty(len(x), np.uint8), np.empty(len(x), np.float32)
        arrays = sides.view(self._dtype), x.view(self._dtype), status, residual
        with self._lock:
            extension().solve_factored(self._native, adjoint, *map(NUMPY.export, arrays))
        results = {
            "x": x.reshape(matrices.shape[:-1] if is_vector else matrices.shape),
            "rcond": self.rcond.copy() if batch == self._batch else np.full(batch, self.rcond),
            "status": status.reshape(batch),
            "residual": residual.reshape(batch),
        }
        warn_of_failures(results["status"], False, False)
        return Solution(results, 1)

    def solve(self, b: Any, adjoint: bool = False) -> Solution:
        """`x` with A x = b or Aᴴ x = b, in the precision of A. b is as for `batchsolve.solve`."""
        return self._solve(b, flag("adjoint", adjoint))


def factor(a: Any, **options: Any) -> Factors:
    """Factors square matrices, dense or sparse, on the CPU, and keeps the factors.

    Its options are `assume`, `uplo`, `rcond`, `keep_ill_conditioned`, `tolerance` and `threads`.
    """
    return Factors(a, options)
