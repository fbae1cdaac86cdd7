"""Writes datasets that need not fit in memory, a block at a time."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import h5py
import numpy as np
import scipy.sparse

from .conversion import numbers

_SLICE_NUMBERS, _CHUNK_BYTES = 1 << 22, 4 << 20


def is_large_array(value: Any) -> bool:
    """Whether it is worth slicing. It may be a memory map, or a dataset of h5py, Zarr or Dask."""
    shape = getattr(value, "shape", None)
    can_be_sliced = shape and hasattr(value, "dtype") and not scipy.sparse.issparse(value)
    return bool(can_be_sliced) and math.prod(shape or ()) > _SLICE_NUMBERS


def write_in_slices(file: h5py.File, name: str, array: Any) -> None:
    shape = tuple(array.shape)
    axis = next(k for k in range(len(shape)) if math.prod(shape[k + 1 :]) <= _SLICE_NUMBERS)
    step = _SLICE_NUMBERS // math.prod(shape[axis + 1 :])
    for *outer, start in itertools.product(*map(range, shape[:axis]), range(0, shape[axis], step)):
        place = (*outer, slice(start, start + step))
        block = numbers(name, array[place])
        file.require_dataset(name, shape, block.dtype)[place] = block


def _append(file: h5py.File, name: str, value: Any) -> None:
    block = numbers(name, value)
    if block.ndim == 0 or 0 in block.shape[1:]:
        raise ValueError(
            f"a block of {name} has shape {block.shape}; expected items along its first axis"
        )
    if name not in file:
        chunk = [
            max(_CHUNK_BYTES // (block.itemsize * math.prod(block.shape[1:])), 1),
            *block.shape[1:],
        ]
        for axis in range(1, block.ndim):  # HDF5 limits the size of a chunk
            if math.prod(chunk) * block.itemsize > 64 * _CHUNK_BYTES:
                chunk[axis] = 1
        file.create_dataset(
            name,
            (0, *block.shape[1:]),
            block.dtype,
            chunks=tuple(chunk),
            maxshape=(None, *block.shape[1:]),
        )
    dataset = file[name]
    if block.shape[1:] != dataset.shape[1:] or not np.can_cast(block.dtype, dataset.dtype):
        raise ValueError(
            f"a block of {name} is {block.dtype} of shape {block.shape}, which does not go with "
            f"the {dataset.dtype} of shape {dataset.shape} before it"
        )
    start = len(dataset)
    dataset.resize(start + len(block), axis=0)
    dataset[start:] = block


def write_streams(file: h5py.File, streams: Mapping[str, Iterator[Any]]) -> None:
    """Takes a block from each in turn, so that streams from one source need not wait in memory."""
    end = object()
    for blocks in itertools.zip_longest(*streams.values(), fillvalue=end):
        for name, block in zip(streams, blocks, strict=True):
            if block is not end:
                _append(file, name, block)
    for name in streams.keys() - file.keys():
        raise ValueError(f"{name} gave no block")
    if len(set((lengths := {name: len(file[name]) for name in streams}).values())) > 1:
        raise ValueError(f"the blocks add up to different numbers of items: {lengths}")
