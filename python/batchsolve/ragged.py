"""Lists of matrices of different sizes. They are solved as a padded batch with `sizes`."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import library_of
from .options import Options

# The options that may be a list with a member for each matrix.
_LISTED_OPTIONS = ("offset", "project", "row-weights")


def pad(name: str, members: Sequence[Any]) -> tuple[Any, NDArray[np.int64]]:
    """Returns an array that has each member as a leading block, and the shapes of the members."""
    if not isinstance(members, list | tuple) or not members:
        raise TypeError(f"with ragged=True, {name} must be a list of one or more arrays")
    library = library_of(members[0])
    if any(library_of(each).place != library.place for each in members):
        raise TypeError(f"the members of {name} are not all arrays of {library.place}")
    arrays = [library.take(name, each) for each in members]
    if len({each.ndim for each in arrays}) > 1 or arrays[0].ndim not in (1, 2):
        raise ValueError(f"the members of {name} must be all matrices, or all vectors")
    shapes = np.array([tuple(each.shape) for each in arrays], np.int64)
    common = functools.reduce(operator.or_, map(library.type_of, {each.dtype for each in arrays}))
    padded = library.empty[common]((len(arrays), *map(int, shapes.max(axis=0))))
    padded[...] = np.nan
    for index, each in enumerate(arrays):
        padded[(index, *map(slice, each.shape))] = each
    return padded, shapes


def pad_like(name: str, members: Sequence[Any], sizes: NDArray[np.int64], is_matrix: bool) -> Any:
    """Pads an input that has the rows of matrices of these `sizes`, or with `is_matrix` also their
    columns."""
    padded, shapes = pad(name, members)
    if len(shapes) != len(sizes):
        raise ValueError(f"{name} has {len(shapes)} members, and there are {len(sizes)} matrices")
    expected = np.tile(shapes[0], (len(sizes), 1))
    expected[:, 0] = sizes[:, 0]
    if is_matrix:
        expected = sizes
    if shapes.shape != expected.shape or (shapes != expected).any():
        item = int(np.argmax((shapes != expected[:, : shapes.shape[1]]).any(axis=1)))
        raise ValueError(
            f"member {item} of {name} has shape {tuple(shapes[item].tolist())}; "
            f"expected {tuple(expected[item].tolist())}"
        )
    return padded


class Ragged:
    """The padded form of one call."""

    def __init__(self, a: Any, b: Any, options: Options, b_is_matrix: bool) -> None:
        if "sizes" in options.arrays or options.value_of("packed") or options.value_of("b-items"):
            raise ValueError("ragged=True does not go with sizes, packed or b_items")
        self.a, stored = pad("a", a)
        if stored.shape[1] != 2:
            raise ValueError("with ragged=True, the members of a must be matrices")
        gram = options.value_of("gram")
        self._sizes = stored[:, {None: [0, 1], "rows": [0, 0]}.get(gram, [1, 1])]
        self.b = None if b is None else pad_like("b", b, self._sizes, b_is_matrix)
        arrays = {**options.arrays, "sizes": stored}
        for name in arrays.keys() & _LISTED_OPTIONS:
            if isinstance(arrays[name], list | tuple) and np.ndim(arrays[name][0]) > 0:
                arrays[name] = pad_like(name, arrays[name], self._sizes, name == "offset")
                if name == "project" and arrays[name].ndim == 2:
                    arrays[name] = arrays[name][..., None]
        self.options = options._replace(arrays=arrays)

    def restore(self, results: dict[str, Any], axes: dict[str, list[str]]) -> dict[str, Any]:
        """Returns a list for each result that has axes. Sums stay as they are."""
        if "count" in results:
            return {}
        if tuple(results["status"].shape) != (len(self._sizes),):
            raise ValueError("with ragged=True, no option may add batch axes")
        ends = (self.options.value_of("subset") or ":").replace(",", ":").split(":")
        subset = slice(*(int(end) if end else None for end in ends))
        lengths = [
            {"row": rows, "column": columns, "mode": len(range(min(rows, columns))[subset])}
            for rows, columns in self._sizes.tolist()
        ]
        return {
            name: [
                results[name][(index, *(slice(own.get(axis)) for axis in meanings))]
                for index, own in enumerate(lengths)
            ]
            for name, meanings in axes.items()
            if meanings
        }
