"""Input files from NumPy and scipy.sparse."""

import os
from dataclasses import dataclass
from typing import Any

import h5py
from numpy.typing import ArrayLike

from .arrays import numbers
from .sparse import Csr, as_csr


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


def _write_sparse(group: h5py.Group, name: str, batch: Csr) -> h5py.Dataset:
    group.update({"indptr": batch.indptr, "indices": batch.indices})
    group.attrs["shape"] = batch.matrix_shape
    return group.create_dataset(name, data=numbers(name, batch.data))


def _write_sweep(group: h5py.Group, sweep: Sweep) -> None:
    if sparse := as_csr(sweep.basis):
        terms = len(_write_sparse(group, "basis", sparse))
    else:
        basis = numbers("basis", sweep.basis)
        if basis.ndim != 3:
            raise ValueError(f"basis has shape {basis.shape}; expected (terms, m, n)")
        terms = len(group.create_dataset("basis", data=basis))
    given = {"coefficients": sweep.coefficients, "lattice": sweep.lattice, "points": sweep.points}
    arrays = {name: numbers(name, value) for name, value in given.items() if value is not None}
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
    elif sparse := as_csr(value):
        _write_sparse(file.create_group(name), "data", sparse)
    else:
        array = numbers(name, value)
        if array.ndim < 2:
            raise ValueError(f"{name} has shape {array.shape}; expected (..., m, n)")
        file[name] = array


def write_input(
    path: str | os.PathLike[str], a: Any, b: Any = None, *, overlap: Any = None
) -> None:
    """Writes /A, any right-hand sides /b, and any `overlap` as /B, for `eigh --b /B`.

    Matrices are an array (..., m, n), a sparse matrix, a list of those, a `Csr` or a `Sweep`.
    A file that is there already is replaced only once the new one is complete.
    """
    draft = f"{os.fspath(path)}.{os.getpid()}.new"
    try:
        with h5py.File(draft, "w") as file:
            _write_matrices(file, "A", a)
            if overlap is not None:
                _write_matrices(file, "B", overlap)
            if b is not None:
                file["b"] = numbers("b", b)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.remove(draft)
