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


def _clean(matrix: Any, dtype: np.dtype[Any]) -> Any:
    """A sorted CSR array without duplicates. The caller's own arrays are never changed."""
    rows = scipy.sparse.csr_array(matrix if matrix.dtype == dtype else _retyped(matrix, dtype))
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def _retyped(matrix: Any, dtype: np.dtype[Any]) -> Any:
    """Unlike `astype`, this does not sum duplicates before they have the new type."""
    entries = scipy.sparse.coo_array(matrix)
    return scipy.sparse.coo_array((entries.data.astype(dtype), entries.coords), entries.shape)


def _on_union(matrices: Sequence[Any]) -> Csr:
    parts = [
        each if scipy.sparse.issparse(each) else scipy.sparse.coo_array(numbers("a", each))
        for each in matrices
    ]
    shapes = {part.shape for part in parts}
    if len(shapes) > 1 or parts[0].ndim != 2:
        raise ValueError(f"sparse matrices must have one shape (m, n); found {sorted(shapes)}")
    rows, columns = parts[0].shape
    dtype = np.result_type(
        np.float32, *{part.dtype if part.dtype.kind in "fc" else float for part in parts}
    )
    parts = [_clean(part, dtype) for part in parts]
    indptr, indices = parts[0].indptr, parts[0].indices
    if all(np.array_equal(p.indptr, indptr) and np.array_equal(p.indices, indices) for p in parts):
        return Csr(indptr, indices, np.stack([part.data for part in parts]), (rows, columns))
    places = [np.repeat(np.arange(rows) * columns, np.diff(p.indptr)) + p.indices for p in parts]
    union = np.unique(np.concatenate(places))
    values = np.zeros((len(parts), len(union)), dtype)
    for row, part, own in zip(values, parts, places, strict=True):
        row[np.searchsorted(union, own)] = part.data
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


def is_sparse(value: Any) -> bool:
    """Whether `as_csr` gives a batch."""
    members = value if isinstance(value, list | tuple) else [value]
    return isinstance(value, Csr) or any(map(scipy.sparse.issparse, members))
