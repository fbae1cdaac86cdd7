"""Sparse batches for tests, and SciPy's judgement of their solutions."""

import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.sparse
from matrices import eps, normal
from program import solve_file


@dataclass
class Batch:
    """As stored in a group."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    attributes: dict = field(default_factory=dict)

    @classmethod
    def of(cls, matrices, dtype=None):
        """On the union of the matrices' patterns."""
        matrices = [scipy.sparse.csr_array(matrix) for matrix in matrices]
        union = sum(abs(matrix.astype(bool)) for matrix in matrices).tocsr()
        union.eliminate_zeros()
        union.sort_indices()
        rows, columns = union.nonzero()
        data = np.array([matrix[rows, columns] for matrix in matrices], dtype)
        return cls(union.indptr, union.indices, data, {"shape": union.shape})

    @property
    def shape(self):
        return tuple(self.attributes.get("shape", 2 * [len(self.indptr) - 1]))

    def with_data(self, data):
        return replace(self, data=np.asarray(data))

    def matrix(self, values):
        """For a batch that is 0-based CSR."""
        wide = values.astype(np.result_type(values.dtype, np.float64))
        return scipy.sparse.csr_array((wide, self.indices, self.indptr), self.shape)

    def expanded(self):
        return np.array([self.matrix(values).toarray() for values in self.data])

    def save(self, path, b=None):
        with h5py.File(path, "w") as file:
            group = file.create_group("A")
            group.update({"indptr": self.indptr, "indices": self.indices, "data": self.data})
            group.attrs.update(self.attributes)
            if b is not None:
                file["b"] = b
        return path


def method_cases(*methods):
    """Each "DEVICE METHOD" as the flags that select it."""
    return [
        pytest.param(
            ["--device", name.split()[0], "--method", name.split()[1]],
            id=name.replace(" ", "-"),
            marks=[getattr(pytest.mark, word) for word in name.split() if word in ("gpu", "cudss")],
        )
        for name in methods
    ]


def run_on(operation, batch, b, *flags, **options):
    with tempfile.TemporaryDirectory() as folder:
        return solve_file(operation, batch.save(Path(folder) / "in.h5", b), *flags, **options)


def solve(batch, b, *flags, **options):
    return run_on("solve", batch, b, *flags, **options)


def grid_laplacian(width, height):
    """With no boundary condition, so it is singular."""

    def path(n):
        steps = scipy.sparse.eye_array(n - 1, n) - scipy.sparse.eye_array(n - 1, n, k=1)
        return steps.T @ steps

    return scipy.sparse.kronsum(path(width), path(height)).tocsr()


def random_batch(count, rows, dtype, columns=None, seed=0, per_row=3):
    """Well conditioned, with no symmetry, and a zero diagonal but by chance."""
    rng, columns = np.random.default_rng(seed), columns or rows
    marks = np.zeros((rows, columns))
    marks[np.arange(rows).repeat(per_row), rng.integers(columns, size=rows * per_row)] = 1
    least = min(rows, columns)
    marks[rng.permutation(rows)[:least], rng.permutation(columns)[:least]] = 4 * per_row + 4
    batch = Batch.of([marks])
    noise = normal(rng, (*np.atleast_1d(count).astype(int), batch.data.size), dtype)
    return batch.with_data((noise + batch.data[0] - 1).astype(dtype))


def sides(shape, dtype, seed=1):
    return normal(np.random.default_rng(seed), shape, dtype).astype(dtype)


def backward_error(a, b, x):
    """‖b − A x‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞), the worst over columns."""
    scale = 1 / abs(a).max()
    a, b, x = a * scale, b.astype(np.clongdouble) * scale, x.astype(np.clongdouble)
    bound = abs(a).sum(axis=1).max() * np.abs(x).max(axis=0) + np.abs(b).max(axis=0)
    return float(np.max(np.abs(b - a @ x).max(axis=0) / np.where(bound > 0, bound, 1)))


def scaled_rcond(a):
    """In the 1-norm, after scaling rows and then columns to a largest entry of 1."""
    dense = a.toarray()
    dense = dense / np.abs(dense).max(axis=1, keepdims=True)
    return 1 / np.linalg.cond(dense / np.abs(dense).max(axis=0), 1).real


def assert_solved(batch, b, output, items=None):
    """`b` has the output's batch axes already."""
    shape, unit = np.shape(output["status"]), eps(output["x"].dtype)
    data = np.broadcast_to(batch.data, (*shape, batch.data.shape[-1]))
    for item in np.ndindex(shape) if items is None else items:
        assert np.asarray(output["status"])[item] == 0, item
        error = backward_error(batch.matrix(data[item]), b[item], output["x"][item])
        assert error <= 300 * unit, item
        if "residual" in output.datasets:
            assert error - 2 * unit <= np.asarray(output["residual"])[item] <= 300 * unit, item
