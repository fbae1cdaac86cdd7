"""The CuPy script that jobs of sums are timed against: cupy_sums.py JOB MODEL LENGTH OUTPUT.npy

It forms H(k) on LENGTH³ points one axis at a time, a slab of the grid at once, and checks nothing.
"""

import sys
from collections.abc import Iterator
from typing import Any

import cupy
import h5py
import numpy as np

LOW, HIGH, BINS = -7, 17, 1200


class Model:
    def __init__(self, path: str, length: int) -> None:
        with h5py.File(path) as file:
            basis, lattice = file["A/basis"][()], file["A/lattice"][()].astype(int)
            self.frequencies = file["z"][()].ravel()
        reach = abs(lattice).max()
        cube = np.zeros((*3 * [2 * reach + 1], basis[0].size), complex)
        np.add.at(cube, tuple((lattice + reach).T), basis.reshape(len(basis), -1))
        self.cube, self.n, self.length = cupy.asarray(cube), len(basis[0]), length
        self.rates = 2j * np.pi * cupy.arange(-reach, reach + 1)
        self.phases = cupy.exp(cupy.arange(length)[:, None] / length * self.rates)

    def slabs(self) -> Iterator[slice]:
        thickness = max(2**18 // self.length**2, 1)
        return (slice(at, at + thickness) for at in range(0, self.length, thickness))

    def build(self, slab: slice, derivative: int | None = None) -> Any:
        x, y, z = (self.phases * (self.rates if axis == derivative else 1) for axis in range(3))
        parts = cupy.einsum("jb,ibce->ijce", y, cupy.tensordot(x[slab], self.cube, 1))
        return (z @ parts).reshape(-1, self.n, self.n)


def binned(values: Any, amounts: Any) -> Any:
    """`amounts` has a row for each quantity. The first and the last bin hold what is outside."""
    bins = cupy.clip(cupy.floor((values - LOW) * (BINS / (HIGH - LOW))) + 1, 0, BINS + 1)
    rows = amounts.shape[1]
    places = bins.astype(cupy.int32)[:, None, :] + (BINS + 2) * cupy.arange(rows)[:, None]
    return cupy.bincount(places.ravel(), amounts.ravel(), rows * (BINS + 2)).reshape(rows, -1)


def states(model: Model, slab: slice) -> Any:
    values, vectors = cupy.linalg.eigh(model.build(slab))
    return binned(values, vectors.real**2 + vectors.imag**2)[:, 1:-1]


def curvature(model: Model, slab: slice) -> Any:
    values, vectors = cupy.linalg.eigh(model.build(slab))
    gaps = values[:, :, None] - values[:, None, :]
    inverse_gaps = 1 / cupy.where(abs(gaps) < 1e-12, cupy.inf, gaps)
    adjoint = vectors.conj().swapaxes(1, 2)
    turns = [adjoint @ model.build(slab, axis) @ vectors * inverse_gaps for axis in range(3)]
    pairs = [(turns[a] * turns[b].conj()).imag.sum(axis=2) for a, b in [(0, 1), (0, 2), (1, 2)]]
    return binned(values, -2 * cupy.stack(pairs, axis=1))[:, 1:-1]


def green(model: Model, slab: slice) -> Any:
    h, identity = model.build(slab), cupy.eye(model.n)
    return cupy.stack([cupy.linalg.inv(z * identity - h).sum(axis=0) for z in model.frequencies])


if __name__ == "__main__":
    job = {"states": states, "curvature": curvature, "green": green}[sys.argv[1]]
    given = Model(sys.argv[2], int(sys.argv[3]))
    cupy.save(sys.argv[4], sum(job(given, slab) for slab in given.slabs()) / given.length**3)
