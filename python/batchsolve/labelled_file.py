"""An output as an xarray Dataset, from the dimension scales that the program has given it."""

from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

_BARE = b"This is a netCDF dimension but not a netCDF variable"
_TIES = ("CLASS", "NAME", "REFERENCE_LIST", "DIMENSION_LIST")


def _dimensions(dataset: h5py.Dataset) -> list[str] | None:
    if dataset.is_scale:
        return [dataset.name[1:]]
    if "DIMENSION_LIST" not in dataset.attrs:
        return None
    return [axis[0].name[1:] for axis in dataset.dims]


def _plain(value: Any) -> Any:
    """netCDF stores text as bytes, and one number as a list."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.ravel()[0]
    return value.decode() if isinstance(value, bytes) else value


def _coordinate(dataset: h5py.Dataset) -> tuple[list[str], Any, dict[str, Any]]:
    values = dataset.asstr()[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]
    attributes = {name: _plain(dataset.attrs[name]) for name in dataset.attrs if name not in _TIES}
    return _dimensions(dataset) or [], values, attributes


def as_dataset(
    file: h5py.File,
    arrays: Mapping[str, NDArray[Any]],
    batch_ranks: Mapping[str, int],
    by_columns: bool,
    attributes: Mapping[str, Any],
) -> Any:
    """`arrays` have their matrices by rows. Axes without dimensions are numbered."""
    import xarray

    variables = {}
    for name, array in arrays.items():
        rank = batch_ranks[name]
        if dimensions := _dimensions(file[name]):
            dimensions[rank:] = dimensions[rank:][:: -1 if by_columns else 1]
        else:
            dimensions = [f"axis_{axis}" for axis in range(rank)]
            dimensions += [f"{name}_axis_{axis}" for axis in range(array.ndim - rank)]
        variables[name] = dimensions, array
    coordinates = {
        name: _coordinate(each)
        for name, each in file.items()
        if name not in (*arrays, "redone", "redone_by")
        and isinstance(each, h5py.Dataset)
        and not each.attrs.get("NAME", b"").startswith(_BARE)
    }
    return xarray.decode_cf(xarray.Dataset(variables, coordinates, dict(attributes)))
