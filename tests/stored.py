"""Inputs whose numbers lie elsewhere, and a way to see exactly which numbers a job has read."""

import h5py
import numpy as np
from program import NONFINITE, solve_file

UNLIMITED = h5py.h5s.UNLIMITED


def numbered(count, first=1):
    """Item k is (first + k)·I, so its eigenvalues name it."""
    return np.arange(first, first + count, dtype=float)[:, None, None] * np.eye(2)


def numbers_read(source, *flags, code=0, **options):
    """For numbered items: the number of each, and NaN for one that is nonfinite."""
    output = solve_file("eigh", source, "--values-only", *flags, code=code, **options)
    values = output["eigenvalues"][..., 0]
    assert np.array_equal(output["status"], np.where(np.isnan(values), NONFINITE, 0))
    return values


def assert_reads(expected, source, *flags, **options):
    code = 3 if np.isnan(expected).any() else 0
    np.testing.assert_array_equal(numbers_read(source, *flags, code=code, **options), expected)


def join(path, sources, each, total=None, dataset="A", dtype="f8", item=(2, 2), **options):
    """A virtual /A of the same dataset of each source, with `each` items."""
    layout = h5py.VirtualLayout((total or each * len(sources), *item), dtype)
    for i, source in enumerate(sources):
        layout[i * each : (i + 1) * each] = h5py.VirtualSource(source, dataset, (each, *item))
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("A", layout, **options)
    return path


def growing(path, mappings):
    """A virtual /A that is as long as its sources make it. A mapping is a file, the start, stride
    and block of its items in /A, and whether the source grows or is one of a series."""
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    for name, (start, stride, block), grows in mappings:
        target = h5py.h5s.create_simple((0, 2, 2), (UNLIMITED, 2, 2))
        target.select_hyperslab((start, 0, 0), (UNLIMITED, 1, 1), (stride, 1, 1), (block, 2, 2))
        source = h5py.h5s.create_simple((block, 2, 2), (UNLIMITED, 2, 2))
        if grows:
            source.select_hyperslab((0, 0, 0), (1, 1, 1), None, (UNLIMITED, 2, 2))
        creation.set_virtual(target, name.encode(), b"A", source)
    with h5py.File(path, "w") as file:
        space = h5py.h5s.create_simple((0, 2, 2), (UNLIMITED, 2, 2))
        h5py.h5d.create(file.id, b"A", h5py.h5t.NATIVE_DOUBLE, space, dcpl=creation)
    return path
