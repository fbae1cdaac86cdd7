"""The operations, on arrays in memory. Options are the program's, such as `values_only=True`.

With `wait=False`, a call on arrays in GPU memory returns as soon as its work is queued.
"""

from typing import Any

from .options import option_text
from .plans import solve_operands
from .solution import Solution


def eigh(a: Any, b: Any = None, *, wait: bool = True, **options: Any) -> Solution:
    """`eigenvalues` and `eigenvectors` of Hermitian matrices, or of A v = λ B v.

    Its own options are `values_only=True`, `subset=(lo, hi)`, `uplo="lower"` or "upper", and
    `phase="largest"`, "first" or "last". For the others see `Plan`.
    """
    return solve_operands("eigh", option_text(options), a, b, wait)


def solve(a: Any, b: Any, *, wait: bool = True, **options: Any) -> Solution:
    """`x` with A x = b, and `rcond`. b has A's batch axes first, or is one vector for all.

    Its own options are `assume="general"`, "spd", "lower" or "upper", and `uplo`. An item whose
    rcond is below `rcond=` is ill-conditioned, and NaN unless `keep_ill_conditioned=True`.
    """
    return solve_operands("solve", option_text(options), a, b, wait)


def inv(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """`inverse` and `rcond`. Its own options are those of `solve`."""
    return solve_operands("inv", option_text(options), a, None, wait)


def slogdet(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """det A as `sign` · exp(`logabsdet`), and `rcond`. Its own options are those of `solve`."""
    return solve_operands("slogdet", option_text(options), a, None, wait)


def cholesky(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """`L` with A = L Lᴴ, `logdet` and `rcond`. It has the options of `solve` but `assume`."""
    return solve_operands("cholesky", option_text(options), a, None, wait)


def lstsq(a: Any, b: Any, *, wait: bool = True, **options: Any) -> Solution:
    """The `x` of least norm that minimizes ‖A x − b‖, and `rank`. `rcond=` sets the cut-off."""
    return solve_operands("lstsq", option_text(options), a, b, wait)


def svd(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """The thin `U`, `S` and `Vh`. Its own options are `values_only` and `phase`."""
    return solve_operands("svd", option_text(options), a, None, wait)
