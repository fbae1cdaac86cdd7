"""From a caller's values to the inputs of a plan. The library judges their shapes."""

from typing import Any

import numpy as np

from .arrays import IS_DOUBLE, NUMPY, Library, library_of
from .sparse import Csr, as_csr

Shape = tuple[int, ...]
Pattern = tuple[int, int, bytes, bytes]  # the rows, the columns, indptr and the indices
Patterns = tuple[Pattern | None, ...]  # of A and of B, or empty if both are dense
Arranged = tuple[Library, tuple[Any, ...], Patterns, tuple[bool, ...]]


def pattern_of(a: Csr, entries: Shape) -> Pattern:
    indptr, indices = np.asarray(a.indptr), np.asarray(a.indices)
    for name, given in [("indptr", indptr), ("indices", indices)]:
        if given.ndim != 1 or not np.array_equal(given, given.astype(np.int32)):
            raise ValueError(f"{name} must be a list of integers below 2^31")
    rows, columns = a.matrix_shape
    if rows < 1 or len(indptr) != rows + 1:
        raise ValueError(f"indptr has {len(indptr)} entries; expected one more than the rows")
    counted = int(indptr[-1]) - int(indptr[0])
    if (counted,) != indices.shape or (counted,) != entries:
        raise ValueError(
            f"indptr counts {counted} entries, indices {len(indices)}, and data ends in {entries}"
        )
    return rows, columns, indptr.astype(np.int32).tobytes(), indices.astype(np.int32).tobytes()


def arrange(a: Any, b: Any) -> Arranged:
    """Returns the operands' library, the operands in one type, and the pattern of a sparse a.

    The last part says for each operand whether it was widened from single precision.
    """
    library, sparse = library_of(a), None
    if library is NUMPY and type(a) is not np.ndarray and (sparse := as_csr(a)):
        a = sparse.data
        library = library_of(a)
    a = library.take("a", a)
    patterns = (pattern_of(sparse, tuple(a.shape[-1:])),) if sparse else ()
    a_type = library.type_of(a.dtype)
    if b is None:
        return library, (library.convert(a, a_type),), patterns, (False,)
    if isinstance(b, Csr) or (isinstance(b, list | tuple) and as_csr(b)):
        raise TypeError("b must be dense, or one sparse matrix")
    if (other := library_of(b)).place != library.place:
        raise TypeError(f"a belongs to {library.place} and b to {other.place}; move one of them")
    b = library.take("b", b)
    b_type = library.type_of(b.dtype)
    common = a_type | b_type
    widened = bool((common ^ a_type) & IS_DOUBLE), bool((common ^ b_type) & IS_DOUBLE)
    return library, (library.convert(a, common), library.convert(b, common)), patterns, widened
