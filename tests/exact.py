"""mpmath's answers for matrices of NumPy, with digits enough for any scaling that the tests use."""

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 150


def lifted(a):
    a = np.asarray(a)
    return mp.matrix(a.astype(np.result_type(a, np.float64)).tolist())


def lowered(x, like):
    return np.array(x.tolist(), complex if np.iscomplexobj(like) else float)


def eigenvalues(a, b=None):
    c = lifted(a)
    if b is not None:
        inverse = mp.inverse(mp.cholesky(lifted(b)))
        c = inverse * c * inverse.H
    return np.sort([float(mp.re(value)) for value in mp.eigh((c + c.H) / 2, eigvals_only=True)])


def singular_values(a):
    return -np.sort([-float(value) for value in mp.svd(lifted(a), compute_uv=False)])


def inverse(a):
    return lowered(mp.inverse(lifted(a)), a)


def solution(a, b):
    """The least x with the least misfit, for a matrix of full rank."""
    m, v = lifted(a), lifted(b)
    x = mp.lu_solve(m.H * m, m.H * v) if len(b) > a.shape[1] else m.H * mp.lu_solve(m * m.H, v)
    return lowered(x, a)[:, 0]


def cholesky(a):
    factor = mp.cholesky(lifted(a))
    return lowered(factor, a), float(sum(2 * mp.log(mp.re(factor[i, i])) for i in range(len(a))))
