"""Calls on xarray's DataArrays. Their batch axes are matched by name, and the results get their
dimensions and coordinates. xarray is never imported here: a caller who has a DataArray has it."""

import sys
from collections.abc import Hashable, Mapping
from typing import Any

from .options import Options

_ITEM_AXES = {"offset": 2, "project": 2, "row-weights": 1}  # the other options have none


def _is_labelled(value: Any) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(value, xarray.DataArray)


def is_labelled(a: Any, b: Any, options: Options) -> bool:
    return "xarray" in sys.modules and any(map(_is_labelled, [a, b, *options.arrays.values()]))


def _item_dimensions_of_b(
    b: Any, rows: Hashable, of_batch: set[Hashable], options: Options
) -> tuple[Hashable, ...]:
    """The rows of b are the dimension that it shares with those of A. Its columns, if it has any,
    follow that, and are not among the dimensions that are known to be the batch's."""
    if said := options.value_of("b-items"):
        last = tuple(b.dims[-1 if said == "vectors" else -2 :])
        return _by_name(b, last, rows)
    if rows in b.dims:
        is_matrix = b.dims[-2:-1] == (rows,) and b.dims[-1] not in of_batch
        return tuple(b.dims[-2:]) if is_matrix else (rows,)
    own = [name for name in b.dims if name not in of_batch]
    if len(own) == 1 or (len(own) == 2 and of_batch):
        return tuple(own)
    raise ValueError(
        f"b has the dimensions {b.dims}, and none is named as the rows of a; give "
        'b_items="vectors" or "matrices"'
    )


def _by_name(
    array: Any, last: tuple[Hashable, ...], rows: Hashable, columns: Hashable = None
) -> tuple[Hashable, ...]:
    """Returns the dimensions of an item. They are the `last` ones, except that those named as
    the `rows` or `columns` of A take those roles."""
    named = [name if name in array.dims else None for name in (rows, columns)][: len(last)]
    if rows == columns:
        named[1:] = [None] * len(named[1:])
    if not any(named) or len(set(array.dims)) < array.ndim:
        return last
    others = [name for name in array.dims if name not in named]
    return tuple(name or others.pop() for name in named)


class Labelled:
    """The plain form of one call. Arrays without names broadcast against the last batch axes."""

    def __init__(self, a: Any, b: Any, options: Options, b_is_matrix: bool) -> None:
        given = {**options.arrays, "b": b, "a": a}
        self._named = {name: each for name, each in given.items() if _is_labelled(each)}
        self._gram = options.value_of("gram")
        self._items = self._item_dimensions(b, options, b_is_matrix)
        self._batch = self._batch_dimensions()
        try:
            sys.modules["xarray"].align(*self._named.values(), join="exact", copy=False)
        except ValueError as error:
            raise ValueError(
                f"the coordinates of {', '.join(self._named)} differ: {error}"
            ) from None
        plain = {**given, **{name: self._plain(name, b_is_matrix) for name in self._named}}
        self.a, self.b = plain.pop("a"), plain.pop("b")
        self.options = options._replace(arrays=plain)
        if "b" in self._named and not b_is_matrix and not options.value_of("b-items"):
            kind = "vectors" if len(self._items["b"]) == 1 else "matrices"
            self.options = self.options.adding(f"b-items={kind}")
        if options.named_axes:
            option, names = options.named_axes
            if unknown := [name for name in names if name not in self._batch]:
                raise ValueError(
                    f"{unknown[0]!r} is not among the batch's dimensions {self._batch}"
                )
            numbers = [str(self._batch.index(name) - len(self._batch)) for name in names]
            self.options = self.options.adding(f"{option}={','.join(numbers)}")

    def _item_dimensions(
        self, b: Any, options: Options, b_is_matrix: bool
    ) -> dict[str, tuple[Hashable, ...]]:
        ranks = {**_ITEM_AXES, "a": 1 if options.value_of("packed") else 2, "b": 2}
        items = {
            name: tuple(each.dims[max(each.ndim - ranks.get(name, 0), 0) :])
            for name, each in self._named.items()
        }
        self._items = items
        rows, columns = map(self._matrix_dimensions().get, ("row", "column"))
        for name in items.keys() & {"offset", "project", *["b"] * b_is_matrix}:
            own_columns = None if name == "project" else columns
            items[name] = _by_name(self._named[name], items[name], rows, own_columns)
        if "b" in items and not b_is_matrix:
            of_batch: set[Hashable] = set(options.named_axes[1] if options.named_axes else ())
            for name, each in self._named.items():
                of_batch |= set() if name == "b" else {*each.dims} - {*items[name]} - {rows}
            if "row-weights" in items and rows in self._named["row-weights"].dims:
                of_batch |= set(self._named["row-weights"].dims) - {rows}
            is_turned = {"adjoint", "transpose"} & set(options.text.split())
            equations = columns if is_turned and columns in b.dims else rows
            items["b"] = _item_dimensions_of_b(b, equations, of_batch, options)
        if "row-weights" in items:
            for dimension in (rows, *items.get("b", ())[:1]):
                if dimension in self._named["row-weights"].dims:
                    items["row-weights"] = (dimension,)
        if "sizes" in items:
            others = {
                name for each in self._named if each != "sizes" for name in self._named[each].dims
            }
            items["sizes"] = tuple(
                name for name in self._named["sizes"].dims[-1:] if others and name not in others
            )
        return items

    def _matrix_dimensions(self) -> dict[str, Hashable]:
        """The dimensions of the matrix that is solved, by their meanings."""
        if len(own := self._items.get("a", ())) != 2:
            return {}
        return {"row": own[self._gram == "columns"], "column": own[self._gram != "rows"]}

    def _batch_dimensions(self) -> list[Hashable]:
        """Those of A come last and in their order, and each other input puts its new ones first."""
        batch: list[Hashable] = []
        for name, each in reversed(self._named.items()):
            batch[:0] = [own for own in each.dims if own not in (*batch, *self._items[name])]
        return batch

    def _plain(self, name: str, b_is_matrix: bool) -> Any:
        """Returns the data, with an axis for each dimension of the batch from its own first on."""
        array, item = self._named[name], self._items[name]
        own = [each for each in array.dims if each not in item]
        needs_all = name == "sizes" or (b_is_matrix and name in "ab" and "b" in self._named)
        first = 0 if needs_all else min(map(self._batch.index, own), default=len(self._batch))
        order = [array.dims.index(each) for each in self._batch if each in own]
        rest = [array.dims.index(each) for each in item]
        if len(set(rest)) < len(rest):  # a matrix has one dimension twice
            rest = [axis for axis in range(array.ndim) if axis not in order]
        spread = (slice(None) if each in own else None for each in self._batch[first:])
        return array.data.transpose((*order, *rest))[(*spread, ...)]

    def _result_batch(self, results: Mapping[str, Any]) -> list[Hashable]:
        rank = results["status"].ndim
        if "count" not in results:
            return [*(f"axis_{axis}" for axis in range(rank - len(self._batch))), *self._batch]
        text = self.options.value_of("mean-over") or self.options.value_of("sum-over") or "all"
        if text == "all":
            return []
        summed = list(map(int, text.split(",")))
        whole = rank + len(summed)
        names = [*(f"axis_{axis}" for axis in range(whole - len(self._batch))), *self._batch]
        return [name for axis, name in enumerate(names) if not {axis, axis - whole} & set(summed)]

    def restore(self, results: dict[str, Any], axes: dict[str, list[str]]) -> dict[str, Any]:
        """Returns a DataArray for each result."""
        batch, names = self._result_batch(results), self._matrix_dimensions()
        for meaning, name in [("side", "b"), ("projection", "project")]:
            if len(self._items.get(name, ())) == 2:
                names[meaning] = self._items[name][1]
        coordinates = {
            name: each.variable
            for array in self._named.values()
            for name, each in array.coords.items()
        }
        taken = {*coordinates, *(name for each in self._named.values() for name in each.dims)}
        for meaning in {each for own in axes.values() for each in own} - names.keys():
            names[meaning] = f"{meaning}_2" if meaning in taken else meaning
        if "rows" in names:
            coordinates[names["rows"]] = sys.modules["xarray"].Variable(
                names["rows"], results["rows"]
            )
        restored = {}
        for name in [*axes, *results.keys() & {"status", "residual"}]:
            dimensions = [] if axes.get(name) == ["edges"] else batch.copy()
            for meaning in axes.get(name, []):
                own = names[meaning]
                dimensions.append(f"{own}_2" if own in dimensions else own)
            fitting = {
                key: each for key, each in coordinates.items() if set(each.dims) <= set(dimensions)
            }
            restored[name] = sys.modules["xarray"].DataArray(
                results[name], fitting, dimensions, name
            )
        return restored
