"""The operations, on arrays in memory. Options are the program's, such as `values_only=True`.

With `wait=False`, a call on arrays in GPU memory returns as soon as its work is queued.

Every operation can build its matrices with `gram`, `scale`, `shift` and `offset`, keep only the
`diagonal` of a square result, and give sums with `mean_over` or `sum_over`, `weights` and
`skip_failed`. It can leave out items by a `mask`, take leading blocks of different `sizes` or with
`ragged=True` lists, and read `packed` triangles. A DataArray gives DataArrays. An option that
names a dataset for the program takes an array here.
"""

from typing import Any

from .options import read_options
from .plans import solve_operands
from .solution import Solution


def eigh(a: Any, b: Any = None, *, wait: bool = True, **options: Any) -> Solution:
    """`eigenvalues` and `eigenvectors` of Hermitian matrices, or of A v = λ B v.

    Its own options are `values_only=True`, `subset=(lo, hi)`, `uplo="lower"` or "upper", and
    `phase="largest"`, "first" or "last". It can keep `rows` of the vectors, their `project`ions
    and `derivatives`, or a `histogram=(lo, hi, bins)` with a `broadening`. `Plan` has the others.

    For a large sparse A, `subset=(0, k)` finds only the k lowest pairs, or those `near=` a number.
    """
    return solve_operands("eigh", read_options(options), a, b, wait)


def solve(a: Any, b: Any, *, wait: bool = True, **options: Any) -> Solution:
    """`x` with A x = b, and `rcond`. b has A's batch axes first, or is one vector for all.

    Its own options are `assume="general"`, "spd", "lower" or "upper", and `uplo`. An item whose
    rcond is below `rcond=` is ill-conditioned, and NaN unless `keep_ill_conditioned=True`. In
    place of x it can keep some `rows` of it, or with `quadratic=True` the numbers bᴴx.
    `adjoint=True` or `transpose=True` solves with Aᴴ or Aᵀ.
    """
    return solve_operands("solve", read_options(options), a, b, wait)


def inv(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """`inverse` and `rcond`. It has the options of `solve` but `quadratic`."""
    return solve_operands("inv", read_options(options), a, None, wait)


def slogdet(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """det A as `sign` · exp(`logabsdet`), and `rcond`. It has `assume` and `rcond`, as `solve`."""
    return solve_operands("slogdet", read_options(options), a, None, wait)


def cholesky(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """`L` with A = L Lᴴ, `logdet` and `rcond`. It has `uplo` and `rcond`, as `solve` has."""
    return solve_operands("cholesky", read_options(options), a, None, wait)


def lstsq(a: Any, b: Any, *, wait: bool = True, **options: Any) -> Solution:
    """The `x` of least norm that minimizes ‖A x − b‖, and `rank`. `rcond=` sets the cut-off."""
    return solve_operands("lstsq", read_options(options), a, b, wait)


def svd(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """The thin `U`, `S` and `Vh`.

    Its own options are `values_only`, `subset`, `phase`, `histogram` and `broadening`.
    """
    return solve_operands("svd", read_options(options), a, None, wait)


def eig(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """The complex `eigenvalues` and `eigenvectors` of general matrices, and the vectors' `rcond`.

    Its own options are `values_only`, `sort="real"` or "magnitude", `subset`, `phase` and `rows`.
    """
    return solve_operands("eig", read_options(options), a, None, wait)


def expm(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """The `exponential`."""
    return solve_operands("expm", read_options(options), a, None, wait)


def logm(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """The principal `logarithm`. Its own options are `assume="hermitian"` and `uplo`."""
    return solve_operands("logm", read_options(options), a, None, wait)


def sqrtm(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """The principal square `root`. It has the options of `logm`."""
    return solve_operands("sqrtm", read_options(options), a, None, wait)


def powm(a: Any, power: float, *, wait: bool = True, **options: Any) -> Solution:
    """The `power` of Hermitian positive semidefinite matrices. It also has `uplo`."""
    return solve_operands("powm", read_options(options | {"power": float(power)}), a, None, wait)


def qr(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """The thin `Q` and `R`. The diagonal of R is real and not negative."""
    return solve_operands("qr", read_options(options), a, None, wait)


def pinv(a: Any, *, wait: bool = True, **options: Any) -> Solution:
    """The `pseudoinverse` and `rank`. `rcond=` sets the cut-off, as for `lstsq`."""
    return solve_operands("pinv", read_options(options), a, None, wait)
