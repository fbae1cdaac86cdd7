"""Input files from NumPy and scipy.sparse."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import h5py
import numpy as np

from .blocks import is_large_array, write_in_slices, write_streams
from .conversion import numbers
from .ragged import pad, pad_like
from .sparse import Csr, as_csr
from .sweep import Sweep, grid_lengths

_FURTHER_ARRAY = "batchsolve_array"  # marks what write_input stored beside the operands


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
        file[name] = numbers(name, value)


def _write_all(file: h5py.File, inputs: dict[str, Any]) -> None:
    streams = {name: each for name, each in inputs.items() if isinstance(each, Iterator)}
    write_streams(file, streams)
    for name, value in inputs.items():
        if name in streams:
            continue
        if is_large_array(value):
            write_in_slices(file, name, value)
        elif name in ("A", "B"):
            _write_matrices(file, name, value)
        else:
            file[name] = numbers(name, value)
    for name in inputs.keys() & {"A", "B"}:
        if isinstance(node := file[name], h5py.Dataset) and node.ndim < 2:
            raise ValueError(f"{name} has shape {node.shape}; expected (..., m, n)")


def _padded(inputs: dict[str, Any]) -> dict[str, Any]:
    a, sizes = pad("a", inputs["A"])
    if sizes.shape[1] != 2 or "sizes" in inputs:
        raise ValueError("with ragged=True, a is a list of matrices, and gives the sizes")
    others = {
        name: pad_like(name, inputs[name], sizes, name == "B")
        for name in inputs.keys() & {"b", "B"}
    }
    for name in inputs.keys() - {"A", "B", "b"}:
        if isinstance(inputs[name], list | tuple) and inputs[name] and np.ndim(inputs[name][0]) > 0:
            others[name] = pad_like(name, inputs[name], sizes, False)
    return inputs | others | {"A": a, "sizes": sizes}


def _is_operand(name: str, node: Any) -> bool:
    parts = {"indptr", "indices", "data", "format", "shape"}
    parts |= {"basis", "points", "coefficients", "lattice"}
    if name not in {"A", "B", "b"}:
        return node is not None and _FURTHER_ARRAY in node.attrs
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
            imported = {"sources", "sizes"} if "command" in file.attrs else set()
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
    path: str | os.PathLike[str],
    a: Any,
    b: Any = None,
    *,
    overlap: Any = None,
    arrays: Mapping[str, Any] | None = None,
    ragged: bool = False,
    force: bool = False,
) -> None:
    """Writes /A, any right-hand sides /b, and any `overlap` as /B, which `eigh` then uses.

    Matrices are an array (..., m, n), a sparse matrix, a list of those, a `Csr` or a `Sweep`.
    `arrays` are further datasets by their names, such as a mask. With `ragged`, the operands are
    lists of any sizes. Any dense input may be an iterator of blocks, which are joined along their
    first axis, and one block of each is held at a time.

    A file that is there already is replaced only once the new one is complete. If it holds anything
    but operands, that raises `FileExistsError` unless `force` is set.
    """
    path, further = os.fspath(path), dict(arrays or {})
    if bad := [name for name in further if name in ("A", "B", "b", "", ".") or "/" in name]:
        raise ValueError(f"{bad[0]!r} cannot name one of the arrays")
    operands = {"A": a, "B": overlap, "b": b}
    inputs = {
        name: each for name, each in operands.items() if each is not None or name == "A"
    } | further
    inputs = _padded(inputs) if ragged else inputs
    _check_replaceable(path, force)  # before a long write, and again after it
    draft = f"{path}.{uuid.uuid4().hex[:8]}.new"
    _create_draft(draft, path)
    try:
        with h5py.File(draft, "w") as file:
            _write_all(file, inputs)
            for name in inputs.keys() - operands.keys():
                file[name].attrs[_FURTHER_ARRAY] = 1
            if overlap is not None:
                file["B"].attrs["batchsolve_overlap"] = 1
            if ragged:
                file["A"].attrs["batchsolve_sizes"] = "/sizes"
        _check_replaceable(path, force)
        _inherit_access(draft, path)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.remove(draft)
