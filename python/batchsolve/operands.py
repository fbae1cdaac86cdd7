"""From a caller's arrays to the inputs of a plan. The library judges their shapes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Arrays, arrays_of, common_type
from .sparse import Csr, as_csr

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Operands:
    arrays: Arrays  # their kind
    dtype: np.dtype[Any]
    inputs: list[Any]  # a, and any b, in that type
    matrix: Shape  # the rows and columns of a
    pattern: tuple[bytes, ...]  # the indptr and indices of a sparse a, or ()
    were_single: list[bool]  # whether each was in single precision before it was promoted


def _pattern(a: Csr, entries: Shape) -> tuple[bytes, ...]:
    """The library trusts the lengths of the two lists, so they are checked here."""
    indptr, indices = np.asarray(a.indptr), np.asarray(a.indices)
    for name, given in [("indptr", indptr), ("indices", indices)]:
        if given.ndim != 1 or not np.array_equal(given, given.astype(np.int32)):
            raise ValueError(f"{name} must be a list of integers below 2^31")
    rows = a.matrix_shape[0]
    if rows < 1 or len(indptr) != rows + 1:
        raise ValueError(f"indptr has {len(indptr)} entries; expected one more than the rows")
    counted = int(indptr[-1]) - int(indptr[0])
    if (counted,) != indices.shape or (counted,) != entries:
        raise ValueError(
            f"indptr counts {counted} entries, indices {len(indices)}, and data ends in {entries}"
        )
    return indptr.astype(np.int32).tobytes(), indices.astype(np.int32).tobytes()


def arrange(a: Any, b: Any) -> Operands:
    sparse = as_csr(a)
    a = sparse.data if sparse else a
    if isinstance(b, Csr) or (isinstance(b, list | tuple) and as_csr(b)):
        raise TypeError("b must be dense, or one sparse matrix")
    arrays = arrays_of(a, b)
    given = [arrays.take("a", a)] + ([] if b is None else [arrays.take("b", b)])
    shape = tuple(given[0].shape)
    pattern = _pattern(sparse, shape[-1:]) if sparse else ()
    matrix = tuple(sparse.matrix_shape) if sparse else shape[-2:]
    if len(matrix) != 2:
        raise ValueError(f"a has shape {shape}; expected (..., m, n)")
    dtypes = list(map(arrays.dtype, given))
    dtype = common_type(dtypes)
    were_single = [common_type([each]) in (np.float32, np.complex64) for each in dtypes]
    inputs = [arrays.converted(each, dtype) for each in given]
    return Operands(arrays, dtype, inputs, matrix, pattern, were_single)
