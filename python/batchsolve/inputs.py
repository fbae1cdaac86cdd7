"""Input files from NumPy and scipy.sparse."""

import contextlib
import os
import shutil
import uuid
from typing import Any

import h5py
import numpy as np

from .conversion import numbers
from .sparse import Csr, as_csr
from .sweep import Sweep, grid_lengths


def _write_sparse(group: h5py.Group, name: str, batch: Csr, given: Any) -> h5py.Dataset:
    if not isinstance(given, Csr):  # SciPy has every entry, and bare arrays may have one triangle
        group.attrs["uplo"] = "full"
    group.update({"indptr": batch.indptr, "indices": batch.indices})
    group.attrs["shape"] = batch.matrix_shape
    return group.create_dataset(name, data=numbers(name, batch.data))


def _write_sweep(group: h5py.Group, sweep: Sweep) -> None:
    if sparse := as_csr(sweep.basis):
        terms = len(_write_sparse(group, "basis", sparse, sweep.basis))
    else:
        basis = numbers("basis", sweep.basis)
        if basis.ndim not in (2, 3):  # the terms of two axes are for --packed
            raise ValueError(f"basis has shape {basis.shape}; expected (terms, m, n)")
        terms = len(group.create_dataset("basis", data=basis))
    arrays = {name: numbers(name, value) for name, value in sweep.weights().items()}
    if sweep.grid is not None:
        axes = (np.arange(length) / length for length in grid_lengths(sweep.grid))
        arrays["points"] = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
    shapes = {name: array.shape for name, array in arrays.items()}
    if "coefficients" in shapes:
        fits = shapes["coefficients"][-1:] == (terms,)
    else:
        coordinates = shapes.get("points", shapes["lattice"])[-1:]
        fits = shapes["lattice"] == (terms, *coordinates) and len(shapes["lattice"]) == 2
    if not fits:
        raise ValueError(f"the shapes {shapes} do not go with {terms} terms")
    group.update(arrays)


def _write_matrices(file: h5py.File, name: str, value: Any) -> None:
    if isinstance(value, Sweep):
        _write_sweep(file.create_group(name), value)
    elif sparse := as_csr(value):
        _write_sparse(file.create_group(name), "data", sparse, value)
    else:
        array = numbers(name, value)
        if array.ndim < 2:
            raise ValueError(f"{name} has shape {array.shape}; expected (..., m, n)")
        file[name] = array


def _is_operand(name: str, node: Any) -> bool:
    parts = {"indptr", "indices", "data", "format", "shape"}
    parts |= {"basis", "points", "coefficients", "lattice"}
    if name not in {"A", "B", "b"}:
        return False
    if isinstance(node, h5py.Group):
        return all(part in parts and isinstance(node.get(part), h5py.Dataset) for part in node)
    return isinstance(node, h5py.Dataset)


def _holds_only_operands(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    if os.path.getsize(path) == 0:
        return True
    try:
        with open(path, "rb") as raw, h5py.File(raw, "r") as file:
            imported = {"sources"} if "command" in file.attrs else set()
            return set(file.attrs) <= {"version", "command"} and all(
                _is_operand(name, file.get(name)) for name in set(file) - imported
            )
    except OSError:
        return False


def _check_replaceable(path: str, force: bool) -> None:
    if os.path.exists(path) and not force and not _holds_only_operands(path):
        raise FileExistsError(
            f"{path} holds other things than operands; name another file, or give force=True"
        )


def _create_draft(draft: str, old: str) -> None:
    """One that will replace a file is private until it gets the permissions of that."""
    replaces = os.path.exists(old)
    os.close(os.open(draft, os.O_CREAT | os.O_EXCL, 0o600 if replaces else 0o666))
    if replaces:
        with contextlib.suppress(PermissionError):
            os.chown(draft, -1, os.stat(old).st_gid)


def _inherit_access(draft: str, old: str) -> None:
    if not os.path.exists(old):
        return
    shutil.copystat(old, draft)  # with any access list
    os.utime(draft)
    if (new := os.stat(draft)).st_gid != os.stat(old).st_gid:
        os.chmod(draft, new.st_mode & ~0o070)


def write_input(
    path: str | os.PathLike[str], a: Any, b: Any = None, *, overlap: Any = None, force: bool = False
) -> None:
    """Writes /A, any right-hand sides /b, and any `overlap` as /B, which `eigh` then uses.

    Matrices are an array (..., m, n), a sparse matrix, a list of those, a `Csr` or a `Sweep`.
    A file that is there already is replaced only once the new one is complete. If it holds anything
    but operands, that raises `FileExistsError` unless `force` is set.
    """
    path = os.fspath(path)
    draft = f"{path}.{uuid.uuid4().hex[:8]}.new"
    _create_draft(draft, path)
    try:
        with h5py.File(draft, "w") as file:
            _write_matrices(file, "A", a)
            if overlap is not None:
                _write_matrices(file, "B", overlap)
                file["B"].attrs["batchsolve_overlap"] = 1
            if b is not None:
                file["b"] = numbers("b", b)
        _check_replaceable(path, force)
        _inherit_access(draft, path)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.remove(draft)
