"""Input files from NumPy and scipy.sparse."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Sweep:
    """The matrices Σ c[..., t] · basis[t], which batchsolve builds as it goes.

    Give either the `coefficients`, or a `lattice` (terms, d) and `points` (..., d) for
    c[t] = exp(2πi point · lattice[t]). Sparse terms may have different patterns.
    """

    basis: Any
    coefficients: ArrayLike | None = None
    lattice: ArrayLike | None = None
    points: ArrayLike | None = None


def _numbers(name: str, value: Any) -> NDArray[Any]:
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill them, say with NaN")
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} holds {array.dtype}; expected numbers")
    return array.astype(np.float64) if array.dtype.kind == "b" else array


def _is_sparse(value: Any) -> bool:
    return bool(scipy.sparse.issparse(value)) or (
        isinstance(value, list | tuple) and any(map(scipy.sparse.issparse, value))
    )


def _write_sparse(group: h5py.Group, name: str, matrices: Sequence[Any]) -> h5py.Dataset:
    """On the union of their patterns, with one row of values for each."""
    parts = [scipy.sparse.coo_array(matrix) for matrix in matrices]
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
    group["indptr"] = np.searchsorted(union, np.arange(rows + 1) * columns)
    group["indices"] = union % columns
    group.attrs["shape"] = (rows, columns)
    return group.create_dataset(name, data=values)


def _write_sweep(group: h5py.Group, sweep: Sweep) -> None:
    if _is_sparse(sweep.basis):
        terms = len(_write_sparse(group, "basis", sweep.basis))
    else:
        basis = _numbers("basis", sweep.basis)
        if basis.ndim != 3:
            raise ValueError(f"basis has shape {basis.shape}; expected (terms, m, n)")
        terms = len(group.create_dataset("basis", data=basis))
    given = {"coefficients": sweep.coefficients, "lattice": sweep.lattice, "points": sweep.points}
    arrays = {name: _numbers(name, value) for name, value in given.items() if value is not None}
    shapes = {name: array.shape for name, array in arrays.items()}
    if set(arrays) == {"coefficients"}:
        fits = shapes["coefficients"][-1:] == (terms,)
    elif set(arrays) == {"lattice", "points"}:
        fits = shapes["lattice"] == (terms, *shapes["points"][-1:]) and len(shapes["lattice"]) == 2
    else:
        raise ValueError("a sweep has either coefficients, or lattice and points")
    if not fits:
        raise ValueError(f"the shapes {shapes} do not go with {terms} terms")
    group.update(arrays)


def _write_matrices(file: h5py.File, name: str, value: Any) -> None:
    if isinstance(value, Sweep):
        _write_sweep(file.create_group(name), value)
    elif scipy.sparse.issparse(value):
        group = file.create_group(name)
        values = _write_sparse(group, "rows", [value])[0]
        del group["rows"]
        group["data"] = values
    elif _is_sparse(value):
        _write_sparse(file.create_group(name), "data", value)
    else:
        array = _numbers(name, value)
        if array.ndim < 2:
            raise ValueError(f"{name} has shape {array.shape}; expected (..., m, n)")
        file[name] = array


def write_input(
    path: str | os.PathLike[str], a: Any, b: Any = None, *, overlap: Any = None
) -> None:
    """Writes /A, any right-hand sides /b, and any `overlap` as /B, for `eigh --b /B`.

    Matrices are an array (..., m, n), a sparse matrix, a list of those, or a `Sweep`. A file that
    is there already is replaced only once the new one is complete.
    """
    draft = f"{os.fspath(path)}.{os.getpid()}.new"
    try:
        with h5py.File(draft, "w") as file:
            _write_matrices(file, "A", a)
            if overlap is not None:
                _write_matrices(file, "B", overlap)
            if b is not None:
                file["b"] = _numbers("b", b.toarray() if scipy.sparse.issparse(b) else b)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.remove(draft)
