"""Test matrices, in double precision unless a type is given."""

import numpy as np
import scipy.linalg

TYPES = ["float32", "float64", "complex64", "complex128"]

# Nearly of rank one. cuSOLVER's routines and MATLAB each give it different vectors.
PUZZLE = 1e11 * np.array(
    [
        [0.5560, -0.4864 + 0.0548j, 0.8592 + 0.2101j, -1.5374 - 0.2069j],
        [-0.4864 - 0.0548j, 0.4317, -0.7318 - 0.2698j, 1.3255 + 0.3344j],
        [0.8592 - 0.2101j, -0.7318 + 0.2698j, 1.4099, -2.4578 + 0.2609j],
        [-1.5374 + 0.2069j, 1.3255 - 0.3344j, -2.4578 - 0.2609j, 4.3333],
    ]
)


def is_complex(dtype):
    return np.dtype(dtype).kind == "c"


def is_double(dtype):
    return np.finfo(dtype).bits == 64


def eps(dtype):
    return float(np.finfo(dtype).eps)


def adjoint(a):
    return np.conj(np.swapaxes(a, -1, -2))


def normal(rng, shape, dtype):
    a = rng.standard_normal(shape)
    return a + 1j * rng.standard_normal(shape) if is_complex(dtype) else a


def hermitian(batch, n, dtype, seed=0):
    a = normal(np.random.default_rng(seed), (*np.atleast_1d(batch).astype(int), n, n), dtype)
    return (a + adjoint(a)).astype(dtype)


def with_spectrum(rng, values, dtype):
    q, _ = np.linalg.qr(normal(rng, (len(values), len(values)), dtype))
    a = (q * values) @ adjoint(q)
    return (a + adjoint(a)) / 2


def hard_hermitian(n, dtype):
    """The kinds of input that broke other eigensolvers, by name."""
    rng = np.random.default_rng(n)
    wide = "complex128" if is_complex(dtype) else "float64"
    base, index = hermitian((), n, wide, seed=n), np.arange(n)
    decades = 300 if is_double(dtype) else 30
    grading = np.logspace(0, -decades * 5 / 12, n)  # entries down to 1e-25 in single
    graded = base * np.outer(grading, grading)
    beside = np.eye(n, k=1) + np.eye(n, k=-1)
    vector = normal(rng, n, dtype)
    half = hermitian((), n // 2, wide)
    kinds = {
        "huge": base * 10.0**decades,
        "tiny": base * 10.0**-decades,
        "near overflow": base
        / np.abs(np.linalg.eigvalsh(base)).max()
        * 0.9
        * float(np.finfo(dtype).max),
        "graded downwards": graded,
        "graded upwards": graded[::-1, ::-1],
        "graded from the diagonal": base * (grading**2)[np.abs(index[:, None] - index)],
        "zero": np.zeros((n, n)),
        "identity": np.eye(n),
        "negative identity": -np.eye(n),
        "diagonal": np.diag(rng.standard_normal(n)),
        "nearly diagonal": np.diag(index + 1.0) + 1e-22 * base,
        "ones": np.ones((n, n)),
        "rank one": np.outer(vector, vector.conj()),
        "repeated values": with_spectrum(rng, index // 3 - 1.0, dtype),
        "clustered values": with_spectrum(rng, 1 + 4 * eps(dtype) * index, dtype),
        "geometric values": with_spectrum(rng, np.geomspace(1, eps(dtype), n), dtype),
        "block diagonal": scipy.linalg.block_diag(half, hermitian((), n - n // 2, wide, seed=1)),
        "equal blocks": scipy.linalg.block_diag(half, half, np.eye(n % 2)),
        "Wilkinson": np.diag(np.abs(index - (n - 1) / 2)) + beside,
        "zero diagonal": beside,
        "exchange": np.eye(n)[::-1],
        "last entry only": np.diag(index == n - 1).astype(float),
        "Hermitian but for rounding": base * (1 + eps(dtype) * np.triu(np.ones((n, n)), 1))
        + (1e-17j * np.eye(n) if is_complex(dtype) else 0),
    }
    return {name: a.astype(dtype) for name, a in kinds.items()}


def definite(count, n, dtype, seed=0):
    a = normal(np.random.default_rng(seed), (count, n, n + 3), dtype)
    a = a @ adjoint(a) / n + np.eye(n)
    return ((a + adjoint(a)) / 2).astype(dtype)


def count_graded(a):
    """How many items have a row or column far enough below the rest for a retry."""
    sizes = abs(a / 2)
    lines = np.concatenate([sizes.max(1), sizes.max(2)], axis=1)
    share = 2**-8 if is_double(a.dtype) else 2**-2
    return np.sum(((lines > 0) & (lines < share * lines.max(1, keepdims=True))).any(1))
