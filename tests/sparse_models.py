"""Sparse matrices of engineering, and dense references for them."""

import functools

import numpy as np
import scipy.linalg
import scipy.sparse
from matrices import eps


def line(n, stencil=(-1.0, 2.0, -1.0), free=False):
    matrix = scipy.sparse.diags_array(stencil, offsets=[-1, 0, 1], shape=(n, n)).tolil()
    if free:
        matrix[0, 0] = matrix[-1, -1] = stencil[1] / 2
    return scipy.sparse.csr_array(matrix)


def grid(*lengths, **options):
    lines = [line(n, **options) for n in lengths]
    return scipy.sparse.csr_array(functools.reduce(scipy.sparse.kronsum, lines))


def grid_values(*lengths, free=False):
    """All eigenvalues of `grid` with its default stencil, ascending."""
    halves = [np.arange(n) / n if free else np.arange(1, n + 1) / (n + 1) for n in lengths]
    own = [4 * np.sin(np.pi * each / 2) ** 2 for each in halves]
    return np.sort(functools.reduce(np.add.outer, own), axis=None)


def consistent_mass(*lengths):
    lines = [line(n, (1 / 6, 4 / 6, 1 / 6)) for n in lengths]
    return scipy.sparse.csr_array(functools.reduce(scipy.sparse.kron, lines[::-1]))


def diagonal(values):
    return scipy.sparse.csr_array(scipy.sparse.diags_array(np.asarray(values)))


def beam(elements):
    """The stiffness and lumped mass of a cantilever of length 1. Its rotations have no mass."""
    h = 1 / elements
    own = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]) / h**3
    own *= np.outer([1, h, 1, h], [1, h, 1, h])
    places = 2 * np.arange(elements)[:, None] + np.arange(4)
    rows, columns = np.repeat(places, 4, 1).ravel(), np.tile(places, 4).ravel()
    stiffness = scipy.sparse.csr_array((np.tile(own.ravel(), elements), (rows, columns)))[2:, 2:]
    masses = np.tile([h, 0], elements)
    masses[-2] /= 2
    return stiffness, diagonal(masses)


def with_phases(matrix, seed=0):
    """A complex matrix that is unitarily similar. One seed gives one similarity."""
    turns = diagonal(np.exp(2j * np.pi * np.random.default_rng(seed).random(matrix.shape[0])))
    turned = turns @ matrix @ turns.conj()
    return scipy.sparse.csr_array((turned + turned.conj().T) / 2)


def finite_values(a, b=None):
    """The finite eigenvalues by LAPACK, after the rows without mass have been condensed."""
    a = a.toarray()
    if b is None:
        return np.linalg.eigvalsh(a)
    has = b.diagonal() != 0
    coupling = a[np.ix_(~has, has)]
    condensed = a[np.ix_(has, has)] - coupling.conj().T @ np.linalg.solve(
        a[np.ix_(~has, ~has)], coupling
    )
    return scipy.linalg.eigvalsh(condensed, b.toarray()[np.ix_(has, has)])


def saddle_point():
    constraints = scipy.sparse.eye_array(300, 2500) - scipy.sparse.eye_array(300, 2500, k=7)
    return scipy.sparse.block_array([[grid(50, 50), constraints.T], [constraints, None]]).tocsr()


SYSTEMS = {
    "plane": lambda: grid(60, 50),
    "cube": lambda: grid(13, 13, 13),
    "convection": lambda: grid(60, 50, stencil=(-1001.0, 2, 999)),
    "waves": lambda: grid(60, 50) - diagonal(np.full(3000, 1.2345)),
    "saddle": saddle_point,
}


def assert_pairs(a, b, values, vectors):
    unit, vectors = 500 * eps(values.dtype), vectors.astype(complex)
    weighted = vectors if b is None else b @ vectors
    size = abs(a).max() * np.linalg.norm(vectors) + np.linalg.norm(weighted * values)
    assert np.linalg.norm(a @ vectors - weighted * values) <= unit * size
    assert np.allclose(vectors.conj().T @ weighted, np.eye(len(values)), 0, unit)


def assert_modes(a, b, found, count, near=None):
    """`found` must hold the `count` lowest pairs, or those nearest to `near`."""
    assert_pairs(a, b, found.eigenvalues, found.eigenvectors)
    assert np.all(np.diff(found.eigenvalues) >= 0)
    every = finite_values(a.astype(complex), None if b is None else b.astype(complex))
    own, expected = (
        np.sort(each if near is None else abs(each - near))
        for each in (found.eigenvalues.astype(float), every)
    )
    assert np.allclose(
        own, expected[:count], 0, 300 * eps(a.dtype) * (abs(every).max() + abs(near or 0))
    )


PLANE, ONES = grid(18, 18), diagonal(np.ones(324))
LUMPS = diagonal(np.random.default_rng(0).random(324) * (np.arange(324) % 3 == 0))
PENCILS = {
    "square": (PLANE, None),
    "cube": (grid(7, 7, 7), None),
    "free body": (grid(7, 7, 7, free=True), consistent_mass(7, 7, 7)),
    "forty free bodies": (scipy.sparse.block_diag(40 * [line(8, free=True)], "csr"), None),
    "seven copies": (scipy.sparse.block_diag(7 * [line(45)], "csr"), None),
    "massless rows": (PLANE, LUMPS),
    "negative": (-PLANE, consistent_mass(18, 18)),
    "hopping": (PLANE - 4 * ONES, None),
    "far from zero": (PLANE + 1000 * ONES, None),
    "bound state": (line(324) + diagonal(50 - 5.0 * (np.arange(324) == 7)), None),
    "identity": (ONES, None),
    "zero": (0 * ONES, None),
}
