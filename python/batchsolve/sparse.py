"""Sparse batches, whose items share one pattern."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from .conversion import numbers


@dataclass(frozen=True)
class Csr:
    """Matrices of one CSR pattern, which counts from `indptr[0]`. `data` is (..., entries).

    Only `data` may be on a GPU. `shape` is needed if the matrices are not square.
    """

    indptr: ArrayLike
    indices: ArrayLike
    data: Any
    shape: tuple[int, int] | None = None

    @property
    def matrix_shape(self) -> tuple[int, int]:
        rows = np.size(self.indptr) - 1
        return self.shape or (rows, rows)


def _on_union(matrices: Sequence[Any]) -> Csr:
    parts = [
        scipy.sparse.coo_array(matrix if scipy.sparse.issparse(matrix) else numbers("a", matrix))
        for matrix in matrices
    ]
    shapes = {part.shape for part in parts}
    if len(shapes) > 1 or parts[0].ndim != 2:
        raise ValueError(f"sparse matrices must have one shape (m, n); found {sorted(shapes)}")
    rows, columns = parts[0].shape
    places = [part.row.astype(np.int64) * columns + part.col for part in parts]
    union = np.unique(np.concatenate(places))
    dtype = np.result_type(
        np.float32, *{part.dtype if part.dtype.kind in "fc" else float for part in parts}
    )
    values = np.zeros((len(parts), len(union)), dtype)
    for row, part, own in zip(values, parts, places, strict=True):
        np.add.at(row, np.searchsorted(union, own), part.data)
    indptr = np.searchsorted(union, np.arange(rows + 1) * columns)
    return Csr(indptr, union % columns, values, (rows, columns))


def as_csr(value: Any) -> Csr | None:
    """For a Csr, a SciPy matrix, or a list of those on the union of their patterns."""
    if scipy.sparse.issparse(value):
        one = _on_union([value])
        return Csr(one.indptr, one.indices, one.data[0], one.shape)
    if isinstance(value, list | tuple) and any(map(scipy.sparse.issparse, value)):
        return _on_union(value)
    return value if isinstance(value, Csr) else None
