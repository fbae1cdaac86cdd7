"""Batches that are built from a formula."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Sweep:
    """The matrices Σ c[..., t] · basis[t], which batchsolve builds as it goes.

    Give either the `coefficients`, or a `lattice` (terms, d) and `points` (..., d) for
    c[t] = exp(2πi point · lattice[t]). In place of the points, a `grid` of d lengths (A, B, …)
    stands for all (i/A, j/B, …). Sparse terms may have different patterns.
    """

    basis: Any
    coefficients: ArrayLike | None = None
    lattice: ArrayLike | None = None
    points: ArrayLike | None = None
    grid: Sequence[int] | None = None

    def weights(self) -> dict[str, Any]:
        """Returns the arrays beside the basis, by their names."""
        parts = {"coefficients": self.coefficients, "lattice": self.lattice, "points": self.points}
        given = {name: value for name, value in parts.items() if value is not None}
        names = {*given, *["grid"] * (self.grid is not None)}
        if names not in [{"coefficients"}, {"lattice"}, {"lattice", "points"}, {"lattice", "grid"}]:
            raise ValueError("a sweep has either coefficients, or lattice and points or a grid")
        return given


def grid_lengths(grid: Any) -> tuple[int, ...]:
    """Takes a sequence of lengths, a single length, or their text as the program has it."""
    grid = [grid] if isinstance(grid, int) else grid
    try:
        each = (
            map(int, grid.lower().split("x"))
            if isinstance(grid, str)
            else map(operator.index, grid)
        )
        lengths = tuple(each)
    except (TypeError, ValueError):
        lengths = ()
    if not lengths or min(lengths) < 1:
        raise ValueError(
            f"grid is {grid!r}; expected a length for each coordinate, such as (40, 40, 1)"
        )
    return lengths
