"""From a call with a sweep, a sparse B, or options that are arrays, to the inputs of a plan."""

import functools
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from .arrays import IS_COMPLEX, IS_DOUBLE, NUMPY, TYPES, Library, library_of
from .operands import Arranged, Pattern, pattern_of
from .options import Options, option_text
from .sparse import as_csr
from .sweep import Sweep

_FLOAT64 = TYPES.index("float64")
_ON_HOST, _OF_POINTS = ("basis", "lattice"), ("lattice", "points")
_BUILD_A = ("scale", "shift", "offset")
_OF_GROUPS = ("mask", "sizes")  # which may be NumPy's, wherever the operands are


@dataclass
class _Operand:
    """The arrays of one operand by their names. A stored operand has one, whose name is ""."""

    arrays: dict[str, Any]
    pattern: Pattern | None

    def types(self) -> list[int]:
        """Returns the types of the arrays that decide the precision."""
        typed = [array for name, array in self.arrays.items() if name not in _OF_POINTS]
        return [library_of(array).type_of(array.dtype) for array in typed]


def _take(name: str, value: Any, may_be_sparse: bool) -> _Operand:
    parts = {"basis": value.basis, **value.weights()} if isinstance(value, Sweep) else {"": value}
    first = next(iter(parts))
    is_made_dense = not may_be_sparse and scipy.sparse.issparse(value)  # by `take`
    if sparse := None if is_made_dense else as_csr(parts[first]):
        if not may_be_sparse:
            raise TypeError("b must be dense, or one sparse matrix")
        if name == "b" and len(set(sparse.matrix_shape)) > 1:
            raise ValueError(f"b has shape {sparse.matrix_shape}; expected square matrices")
        parts[first] = sparse.data
    arrays = {part: library_of(each).take(part or name, each) for part, each in parts.items()}
    if any(
        library_of(arrays[part]).type_of(arrays[part].dtype) & IS_COMPLEX
        for part in arrays
        if part in _OF_POINTS
    ):
        raise ValueError("lattice and points must be real")
    pattern = pattern_of(sparse, tuple(arrays[first].shape[-1:])) if sparse else None
    return _Operand(arrays, pattern)


def _take_option(name: str, value: Any) -> Any:
    """A mask of booleans stays one, which takes an eighth of the memory."""
    is_boolean = name == "mask" and type(value) is np.ndarray and value.dtype == bool
    return value if is_boolean else library_of(value).take(name, value)


def _library_of_items(operands: list[_Operand]) -> Library:
    """That of the arrays with batch axes. A grid has none, and then the basis decides."""
    arrays = [
        each
        for operand in operands
        for name, each in operand.arrays.items()
        if name not in _ON_HOST
    ]
    first, *others = map(library_of, arrays or [operands[0].arrays["basis"]])
    for other in others:
        if other.place != first.place:
            raise TypeError(
                f"the operands belong to {first.place} and to {other.place}; move one of them"
            )
    return first


def _input(operand: _Operand, prefix: str, library: Library, common: int) -> Any:
    """Returns an array, or the dictionary of a sweep's parts that the extension takes."""

    def convert(name: str, array: Any) -> Any:
        index = _FLOAT64 if name in _OF_POINTS else common
        if name not in _ON_HOST:
            return library.convert(array, index)
        own = library_of(array)
        return NUMPY.export(NUMPY.convert(own.to_numpy(own.convert(array, index)), index))

    if "" in operand.arrays:
        return convert("", operand.arrays[""])
    return {prefix + name: convert(name, array) for name, array in operand.arrays.items()}


def arrange_named(a: Any, b: Any, options: Options, b_is_matrix: bool) -> Arranged:
    """Does what `arrange` does. The arrays of the options follow the operands, and keep their own
    types. Those from which A is built count towards the common type."""
    operands = [_take("a", a, True)]
    if b is not None:  # beside a dense A, one sparse matrix may as well be dense
        is_plain = operands[0].pattern is None and scipy.sparse.issparse(b)
        operands.append(_take("b", b, b_is_matrix and not is_plain))
    named = {name: _take_option(name, each) for name, each in options.arrays.items()}
    may_move = {
        name: named.pop(name) for name in _OF_GROUPS if isinstance(named.get(name), np.ndarray)
    }
    library = _library_of_items([*operands, _Operand(named, None)])
    named |= {name: library.from_numpy(array) for name, array in may_move.items()}
    types = {name: library.type_of(array.dtype) for name, array in named.items()}
    if "mask" in named and "bool" in str(named["mask"].dtype):
        types["mask"] = TYPES.index("uint8")
    common = functools.reduce(
        operator.or_,
        [each for operand in operands for each in operand.types()],
    )
    for name in _BUILD_A:
        common |= types.get(name, 0)
    if options.makes_complex or any("lattice" in operand.arrays for operand in operands):
        common |= IS_COMPLEX
    inputs = [
        _input(each, prefix, library, common)
        for each, prefix in zip(operands, ["", "B/"], strict=False)
    ]
    if named:
        inputs.append({name: library.convert(array, types[name]) for name, array in named.items()})
    widened = (any((common ^ own) & IS_DOUBLE for own in each.types()) for each in operands)
    patterns = tuple(each.pattern for each in operands)
    return library, tuple(inputs), patterns if any(patterns) else (), tuple(widened)


def with_grid(options: str, *operands: Any) -> str:
    """Adds the grid of the sweeps to the options. It gives the points of every lattice."""
    sweeps = [each for each in operands if isinstance(each, Sweep)]
    grids = {option_text({"grid": each.grid}) for each in sweeps if each.grid is not None}
    if not grids:
        return options
    grids |= {word for word in options.split() if word.startswith("grid=")}
    if len(grids) > 1 or any("points" in each.weights() for each in sweeps):
        raise ValueError("if a sweep has a grid, every lattice of the call must have the same grid")
    return f"{options} {grids.pop()}"
