"""Outputs, finished or partial, read as they are indexed."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from .labelled_file import as_dataset
from .output_file import check_whole, open_output
from .status import Status, count_statuses

FORMAT_VERSION = 2
_LONGEST_LIST = 1000  # h5py reads a longer list of rows slowly
# Version 0.1.0 did not list its results. These are the axes of an item of each that it could write,
# or None where that depends on the input. No name is ever added here.
_OF_FIRST_RELEASE: dict[str, int | None] = {
    **dict.fromkeys(["status", "residual", "rcond", "logdet", "rank"], 0),
    **dict.fromkeys(["eigenvalues", "S"], 1),
    **dict.fromkeys(["eigenvectors", "x", "inverse", "L", "U", "Vh"]),
}


def _item_ranks(attributes: dict[str, Any]) -> dict[str, int | None]:
    """The name of each result, and the axes of one of its items."""
    if "results" not in attributes:
        return _OF_FIRST_RELEASE
    return {each["name"]: len(each["item_shape"]) for each in json.loads(attributes["results"])}


def _shared_names(attributes: dict[str, Any]) -> set[str]:
    """The results that have no batch axes, such as the edges of a histogram."""
    listed = json.loads(attributes.get("results", "[]"))
    return {each["name"] for each in listed if each.get("shared")}


def _read_list(dataset: h5py.Dataset) -> NDArray[Any]:
    """MATLAB has lists as columns, and texts as the rows of a matrix of characters."""
    values = dataset[()]
    if "MATLAB_int_decode" in dataset.attrs:
        values = np.ascontiguousarray(values.T, np.uint8).view(f"S{len(values)}")
    if values.dtype.kind == "S":
        values = np.array([os.fsdecode(each) for each in values.ravel()])
    return np.ravel(values)


class _Items:
    """A dataset with the batch's axes first and its matrices by rows, however it is stored."""

    def __init__(
        self, dataset: h5py.Dataset, batch_rank: int, item_rank: int | None, by_columns: bool
    ) -> None:
        check_whole(dataset)
        self._dataset = dataset
        self._is_empty = "MATLAB_empty" in dataset.attrs
        stored = tuple(map(int, dataset[()][::-1])) if self._is_empty else dataset.shape
        rank = len(stored) if item_rank is None else batch_rank + item_rank
        self._padding = len(stored) - rank  # MATLAB has at least two axes
        shape = stored[self._padding :]
        self.batch_rank = batch_rank
        self._reversed = list(range(batch_rank - rank, 0)) if by_columns else []  # an item's axes
        item = shape[batch_rank:]
        self.shape: tuple[int, ...] = (*shape[:batch_rank], *(item[::-1] if by_columns else item))

    def read(self, index: tuple[Any, ...]) -> NDArray[Any]:
        """For an index of batch axes."""
        if self._is_empty:
            return np.asarray(np.zeros(self.shape)[index])
        data = np.asarray(self._dataset[(0,) * self._padding + index])
        if data.dtype.names:
            data = data.view(np.result_type(data.dtype[0], np.complex64))
        return np.moveaxis(data, self._reversed, self._reversed[::-1])


class _MaskedArray(np.ma.MaskedArray):
    """NumPy's trace of a masked array drops the imaginary part, and takes masked entries for 0."""

    def trace(  # type: ignore[override]
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
    ) -> Any:
        return self.diagonal(offset, axis1, axis2).sum(axis=-1, dtype=dtype, out=out)


class MaskedDataset:
    """One result. Indexing reads those items, and masks the ones that are not `ok`.

    With `has_value_if_failed`, only pending items and NaN are masked.
    """

    def __init__(self, items: _Items, status: _Items | None, has_value_if_failed: bool) -> None:
        self._items, self._status, self._has_value_if_failed = items, status, has_value_if_failed
        self.shape = items.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self._read(()).data, dtype)

    def _read(self, rows: tuple[Any, ...]) -> Any:
        """For an index of batch axes."""
        # The statuses come first, as a running job writes them last.
        status = self._status.read(rows) if self._status else np.array(Status.OK)
        data = self._items.read(rows)
        status = np.broadcast_to(
            status.reshape(status.shape + (1,) * (data.ndim - status.ndim)), data.shape
        )
        # The file has zeros there, which would count as data once the mask is dropped.
        np.copyto(data, -1 if data.dtype.kind == "i" else np.nan, where=status == Status.PENDING)
        if self._has_value_if_failed:
            return _MaskedArray(data, (status == Status.PENDING) | np.isnan(data))
        return _MaskedArray(data, (status != Status.OK) | np.isnan(data))  # NaN is padding

    def _pick(self, picks: NDArray[Any], rest: tuple[Any, ...]) -> Any:
        """For an array of positions on the first axis."""
        if np.any((picks < -len(self)) | (picks >= len(self))):
            raise IndexError(f"an index is out of range for an axis of {len(self)}")
        picks = picks % len(self)
        rows = np.unique(picks)
        if 0 < rows.size <= _LONGEST_LIST:
            return self._read((rows,))[(np.searchsorted(rows, picks), *rest)]
        start, stop = (rows[0], rows[-1] + 1) if rows.size else (0, 1)
        return self._read((slice(start, stop),))[(picks - start, *rest)]

    def __getitem__(self, index: Any) -> Any:
        """Gives what NumPy would. Only the items that the leading indices name are read."""
        parts: tuple[Any, ...] = index if isinstance(index, tuple) else (index,)
        rank = self._items.batch_rank
        if rank and parts and isinstance(parts[0], list | np.ndarray):
            picks = np.asarray(parts[0])
            if picks.dtype == bool and picks.ndim and picks.shape == self.shape[: picks.ndim]:
                first, *others = np.nonzero(picks)
                return self._pick(first, (*others, *parts[1:]))
            if picks.dtype.kind in "iu":
                return self._pick(picks.astype(np.int64), parts[1:])
        rows: list[slice] = []
        within: list[Any] = []
        for part, length in zip(parts[:rank], self.shape, strict=False):
            if isinstance(part, bool) or not isinstance(part, int | np.integer | slice):
                break
            span = range(length)[part]
            if isinstance(span, int):
                rows.append(slice(span, span + 1))
                within.append(0)
            else:
                rising = span if span.step > 0 else span[::-1]
                rows.append(slice(rising.start, rising.stop, rising.step) if span else slice(0, 0))
                within.append(slice(None, None, 1 if span.step > 0 else -1))
        return self._read(tuple(rows))[(*within, *parts[len(rows) :])]


class Results(Mapping[str, MaskedDataset]):
    """The results of one output by name, such as `results["eigenvalues"][:10]`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = open_output(path)
        version = self._file.attrs.get("format_version")
        if version is None or version > FORMAT_VERSION or "status" not in self._file:
            self._file.close()
            raise ValueError(f"{os.fspath(path)} is not an output that this version can read")
        self.attributes: dict[str, Any] = {
            name: value.decode() if isinstance(value, bytes) else value
            for name, value in self._file.attrs.items()
        }
        self.operation: str = self.attributes["operation"]
        self.options: dict[str, Any] = json.loads(self.attributes["options"])
        self._by_columns = by_columns = (
            self.options["order"] == "column" or "MATLAB_class" in self._file["status"].attrs
        )
        self._items = {}
        item_ranks, self._shared = _item_ranks(self.attributes), _shared_names(self.attributes)
        for name in (name for name in self._file if name in item_ranks):
            try:
                rank = 0 if name in self._shared else int(self.attributes["batch_rank"])
                self._items[name] = _Items(self._file[name], rank, item_ranks[name], by_columns)
            except (KeyError, ValueError) as error:
                self._file.close()
                raise ValueError(f"{os.fspath(path)}: /{name}: {error}") from None
        self._status = self._items.pop("status")
        self.batch_shape = self._status.shape
        self.count = math.prod(self.batch_shape)

    @property
    def status(self) -> NDArray[np.uint8]:
        """Of every item, as of now."""
        return self._status.read(()).astype(np.uint8, copy=False)

    def status_counts(self) -> dict[str, int]:
        return count_statuses(self.status)

    def failed(self) -> NDArray[np.intp]:
        """The indices, one row each, of the items that are not ok, skipped or pending."""
        return np.argwhere(~np.isin(self.status, [Status.OK, Status.SKIPPED, Status.PENDING]))

    @property
    def sources(self) -> dict[str, NDArray[Any]]:
        """For an output of many files: their names as `file`, and their scalar root attributes."""
        group = self._file.get("sources", {})
        return {name: _read_list(group[name]) for name in group if "file_length" in group}

    def along_first_axis(self, name: str) -> NDArray[Any]:
        """Returns one of the `sources` with an entry for each index of the first batch axis."""
        sources = self.sources
        if name not in sources:
            raise ValueError(
                f"its files have no attribute {name}; they have {', '.join(sources) or 'none'}"
            )
        if not self._has_axis_of_files():
            raise ValueError("its first axis is not that of its files")
        return np.repeat(sources[name], sources["file_length"])

    def _has_axis_of_files(self) -> bool:
        rank = len(json.loads(self.attributes.get("input_batch", "[]")))
        axes = self.options.get("mean-over") or self.options.get("sum-over") or ""
        is_summed = axes == "all" or (
            axes and any(int(each) % rank == 0 for each in axes.split(","))
        )
        return bool(self.batch_shape) and not is_summed and not self.options.get("items")

    @property
    def redone(self) -> NDArray[np.int64]:
        """The indices in the flattened batch of the items that `redo` has solved again."""
        return (
            _read_list(self._file["redone"]) if "redone_by" in self._file else np.zeros(0, np.int64)
        )

    def __getitem__(self, name: str) -> MaskedDataset:
        status = None if name in self._shared else self._status
        has_value = name == "count" or "skip-failed" in self.options
        return MaskedDataset(self._items[name], status, has_value)

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def to_xarray(self) -> Any:
        """Reads all results into an `xarray.Dataset`, with the input's dimensions and coordinates.

        Items that are not `ok` are NaN, and `status` is one of its variables. The `sources` are
        coordinates of the first axis. This needs xarray.
        """
        arrays = {name: np.asarray(self[name]) for name in self} | {"status": self.status}
        ranks = {name: 0 if name in self._shared else len(self.batch_shape) for name in arrays}
        dataset = as_dataset(self._file, arrays, ranks, self._by_columns, self.attributes)
        if not self._has_axis_of_files():
            return dataset
        first = dataset["status"].dims[0]
        sources = self.sources
        return dataset.assign_coords(
            {
                name: (first, np.repeat(values, sources["file_length"]))
                for name, values in sources.items()
                if name == first or (name not in dataset.variables and name not in dataset.dims)
            }
        )

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> "Results":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_results(path: str | os.PathLike[str]) -> Results:
    """Opens an output. Nothing is read until it is indexed."""
    return Results(path)
