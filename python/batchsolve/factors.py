"""Factors that are kept for many solves."""

import math
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import IS_COMPLEX, IS_DOUBLE, NUMPY, TYPES, library_of
from .extension import extension
from .labelled import is_labelled
from .operands import arrange
from .options import Options, flag, read_options
from .solution import Solution, warn_of_failures
from .sweep import Sweep

_OPTIONS = ("assume", "uplo", "rcond", "keep_ill_conditioned", "tolerance", "threads", "device")


def _refuse_what_is_not_plain(name: str, value: Any) -> None:
    is_labelled_or_swept = isinstance(value, Sweep) or is_labelled(value, None, Options())
    if is_labelled_or_swept or library_of(value) is not NUMPY:
        raise TypeError(f"kept factors take {name} as NumPy's or SciPy's array, in host memory")


class _Native(NamedTuple):
    """The library's factors for solves in one type."""

    capsule: object
    status: NDArray[np.uint8]
    rcond: NDArray[Any]


class Factors:
    """What `factor` returns. `status` and `rcond` have the shape of the batch."""

    def __init__(self, a: Any, options: dict[str, Any]) -> None:
        if unknown := options.keys() - set(_OPTIONS):
            raise TypeError(f"factor has no option {min(unknown)}; it has {', '.join(_OPTIONS)}")
        _refuse_what_is_not_plain("a", a)
        _, (values,), patterns, _ = arrange(a, None)
        _refuse_what_is_not_plain("a", values)
        self._pattern = pattern = patterns[0] if patterns else None
        shape = (*values.shape[:-1], *pattern[:2]) if pattern else values.shape
        if len(shape) < 2 or shape[-1] != shape[-2]:
            raise ValueError(f"a has shape {shape}; expected square matrices in the last two axes")
        self._batch, self._n, self._type = shape[:-2], shape[-1], NUMPY.type_of(values.dtype)
        self._options, self._lock = read_options(options).text, threading.Lock()
        own = self._factor(values, self._options)
        self._natives = {self._type: own}
        # A b in double precision makes the solve one in double precision, with factors of its own.
        self._single_values = None if self._type & IS_DOUBLE else values.copy()
        self.status, self.rcond = own.status, own.rcond.copy()
        warn_of_failures(self.status, False, False)

    def _factor(self, values: NDArray[Any], options: str) -> _Native:
        status = np.empty(math.prod(self._batch), np.uint8)
        rcond = np.empty(status.shape, values.real.dtype)
        capsule = extension().factor(
            options,
            self._n,
            *(self._pattern[2:] if self._pattern else (None, None)),
            *map(NUMPY.export, (np.ascontiguousarray(values), rcond, status)),
        )
        return _Native(capsule, status.reshape(self._batch), rcond.reshape(self._batch))

    def _native_for(self, index: int) -> _Native:
        if index not in self._natives:
            widened = np.asarray(self._single_values, TYPES[index])
            self._natives[index] = self._factor(widened, f"{self._options} made-in-single")
        return self._natives[index]

    def _as_items(self, b: NDArray[Any]) -> tuple[NDArray[Any], bool]:
        """Returns b as a matrix for each item, and whether it was given as vectors."""
        is_vector = b.ndim in (1, len(self._batch) + 1)
        matrices = b[..., None] if is_vector else b
        own = matrices.shape[:-2]
        batch = self._batch or own
        broadcasts = len(own) == len(batch) and all(
            each in (1, whole) for each, whole in zip(own, batch, strict=True)
        )
        if matrices.shape[-2:-1] != (self._n,) or not (broadcasts or b.ndim == 1):
            raise ValueError(
                f"A has shape {(*self._batch, self._n, self._n)} and b has shape {b.shape}; b has "
                "A's batch axes and then a vector or a matrix, or is one vector"
            )
        if own != batch:
            matrices = np.broadcast_to(matrices, (*batch, *matrices.shape[-2:]))
        return matrices, is_vector

    def _solve(self, b: Any, adjoint: bool, transpose: bool) -> Solution:
        """It is called one call below the user's."""
        if adjoint and transpose:
            raise ValueError("give adjoint or transpose, not both")
        if type(b) is not np.ndarray:
            _refuse_what_is_not_plain("b", b)
        matrices, is_vector = self._as_items(NUMPY.take("b", b))
        batch, common = matrices.shape[:-2], self._type | NUMPY.type_of(matrices.dtype)
        sides = np.array(matrices, TYPES[common], order="C")
        sides = sides.reshape(math.prod(batch), *matrices.shape[-2:])
        x = np.empty_like(sides)
        status, residual = np.empty(len(x), np.uint8), np.empty(len(x), np.float32)
        # Real factors take the two parts of a complex b as neighbouring columns.
        own = common & IS_DOUBLE | self._type & IS_COMPLEX
        arrays = sides.view(TYPES[own]), x.view(TYPES[own]), status, residual
        if transpose:  # the conjugate of Aᵀ x = b is an adjoint system
            np.conjugate(sides, out=sides)
        with self._lock:
            capsule, _, rcond = self._native_for(own)
            extension().solve_factored(capsule, adjoint or transpose, *map(NUMPY.export, arrays))
        if transpose:
            np.conjugate(x, out=x)
        results = {
            "x": x.reshape(matrices.shape[:-1] if is_vector else matrices.shape),
            "rcond": np.full(batch, rcond),
            "status": status.reshape(batch),
            "residual": residual.reshape(batch),
            "method": "factors",
            "device": "cpu",
            "retries": 0,
        }
        warn_of_failures(status.reshape(batch), False, False)
        return Solution(results, 1)

    def solve(self, b: Any, adjoint: bool = False, transpose: bool = False) -> Solution:
        """`x` with A x = b, Aᴴ x = b or Aᵀ x = b. b is as for `batchsolve.solve`."""
        return self._solve(b, flag("adjoint", adjoint), flag("transpose", transpose))


def factor(a: Any, **options: Any) -> Factors:
    """Factors square matrices, dense or sparse, on the CPU, and keeps the factors.

    Its options are `assume`, `uplo`, `rcond`, `keep_ill_conditioned`, `tolerance` and `threads`.
    """
    return Factors(a, options)
