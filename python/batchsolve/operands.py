"""From a caller's arrays to what a plan takes, by the shape rules of the program's input files."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Arrays, arrays_of, common_type
from .sparse import Csr, as_csr

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Operands:
    arrays: Arrays
    dtype: np.dtype[Any]
    batch: Shape
    matrix: Shape
    side: Shape  # of an item of b, or () without one
    pattern: tuple[bytes, ...]
    packed: list[Any]
    options: list[str]  # of the library, that follow from the arrays

    @property
    def sides(self) -> int:
        return math.prod(self.side[1:]) if self.side else 0


def _pattern(a: Csr, entries: Shape) -> tuple[bytes, ...]:
    """The library trusts the lengths of the two lists, so they are checked here."""
    indptr, indices = np.asarray(a.indptr), np.asarray(a.indices)
    for name, given in [("indptr", indptr), ("indices", indices)]:
        if given.ndim != 1 or not np.array_equal(given, given.astype(np.int32)):
            raise ValueError(f"{name} must be a list of integers below 2^31")
    rows = a.matrix_shape[0]
    if rows < 1 or len(indptr) != rows + 1:
        raise ValueError(f"indptr has {len(indptr)} entries; expected one more than the rows")
    counted = int(indptr[-1]) - int(indptr[0])
    if (counted,) != indices.shape or (counted,) != entries:
        raise ValueError(
            f"indptr counts {counted} entries, indices {len(indices)}, and data ends in {entries}"
        )
    return indptr.astype(np.int32).tobytes(), indices.astype(np.int32).tobytes()


def _side_of(operation: str, batch: Shape, matrix: Shape, b: Shape) -> Shape:
    """b is read with A's batch axes first."""
    is_vector = operation != "eigh" and len(b) in (1, len(batch) + 1)
    side = b[-1:] if is_vector else b[-2:]
    own = b[: len(b) - len(side)]
    fits = side == matrix if operation == "eigh" else side[:1] == matrix[:1] and 0 not in side
    if operation != "eigh" and not is_vector:
        fits &= len(own) == len(batch) or (len(own), batch) == (1, ())
    if own and batch:
        fits &= len(own) == len(batch)
        fits &= all(x == y or 1 in (x, y) for x, y in zip(own, batch, strict=False))
    if fits:
        return side
    rows = (*batch, matrix[0])
    forms = [matrix, batch + matrix] if operation == "eigh" else [matrix[:1], rows, (*rows, "k")]
    accepted = " or ".join(dict.fromkeys(str(form).replace("'", "") for form in forms))
    raise ValueError(
        f"a has shape {batch + matrix} and b has shape {b}; b may be {accepted}, "
        "and a batch axis of length 1 is shared"
    )


def arrange(operation: str, a: Any, b: Any) -> Operands:
    sparse = as_csr(a)
    a = sparse.data if sparse else a
    if isinstance(b, Csr) or (isinstance(b, list | tuple) and as_csr(b)):
        raise TypeError("b must be dense, or one sparse matrix")
    arrays = arrays_of(a, b)
    given = [arrays.take("a", a)] + ([] if b is None else [arrays.take("b", b)])
    shapes = [tuple(each.shape) for each in given]
    items = [shapes[0][-1 if sparse else -2 :]]
    pattern = _pattern(sparse, items[0]) if sparse else ()
    matrix = tuple(sparse.matrix_shape) if sparse else items[0]
    if len(matrix) != 2:
        raise ValueError(f"a has shape {shapes[0]}; expected (..., m, n)")
    batches = [shapes[0][: -len(items[0])]]
    if b is not None:
        items.append(_side_of(operation, batches[0], matrix, shapes[1]))
        batches.append(shapes[1][: -len(items[1])])

    batch, dtype = np.broadcast_shapes(*batches), common_type(list(map(arrays.dtype, given)))
    packed, options = [], ["with-rcond"] * (operation == "cholesky")
    inverted = arrays.dtype(given[-1 if operation == "eigh" else 0])
    if common_type([inverted]) in (np.float32, np.complex64):  # however it is promoted
        options.append("made-in-single")
    for name, array, own, item in zip("ab", given, batches, items, strict=False):
        is_shared = math.prod(own) == 1 < math.prod(batch)
        packed.append(arrays.packed(array, (own if is_shared else batch) + item, dtype))
        options += [f"shared-{name}"] * is_shared
    side = () if b is None else items[1]
    return Operands(arrays, dtype, batch, matrix, side, pattern, packed, options)
