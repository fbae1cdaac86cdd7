"""Writes the float64 batches for bench_sparse: sparse_inputs.py FOLDER [NAME=MATRIX.mtx ...]

Three are five-point grids with random, diagonally dominant values. Each Matrix Market file gives
one more, whose items are that matrix with every value changed by up to 5%.
"""

import argparse
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

GRIDS = [(9, 6, 1), (32, 31, 1), (18, 13, 5)]  # width, height, unknowns of a node
VALUES = 8_000_000  # in a file, which keeps every core busy


def grid(width: int, height: int, unknowns: int) -> scipy.sparse.csr_array:
    def path(n: int) -> scipy.sparse.dia_array:
        return scipy.sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(n, n))

    nodes = scipy.sparse.kronsum(path(width), path(height))
    return scipy.sparse.kron(nodes, np.ones((unknowns, unknowns)), format="csr")


def noise(matrix: scipy.sparse.csr_array) -> NDArray[np.float64]:
    matrix.sum_duplicates()
    return np.random.default_rng(0).uniform(-1, 1, (VALUES // matrix.nnz, matrix.nnz))


def save(path: Path, pattern: scipy.sparse.csr_array, data: NDArray[np.float64]) -> None:
    with h5py.File(path, "w") as file:
        file.update({"A/indptr": pattern.indptr, "A/indices": pattern.indices, "A/data": data})
        file["b"] = np.random.default_rng(1).uniform(-1, 1, (len(data), pattern.shape[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("matrices", nargs="*", metavar="NAME=MATRIX.mtx")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for width, height, unknowns in GRIDS:
        pattern = grid(width, height, unknowns)
        values = noise(pattern)
        values[:, pattern.tocoo().row == pattern.indices] += 6 * unknowns
        save(arguments.folder / f"grid{pattern.shape[0]}.h5", pattern, values)
    for name, _, path in (given.partition("=") for given in arguments.matrices):
        matrix = scipy.sparse.csr_array(scipy.io.mmread(path))
        factors = 1 + 0.05 * noise(matrix)
        save(arguments.folder / f"{name}.h5", matrix, matrix.data * factors)


if __name__ == "__main__":
    main()
