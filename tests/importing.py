"""Runs `import`."""

from pathlib import Path

import h5py
import numpy as np
import scipy.sparse
from program import read, run


def save(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def imported(*flags, **options):
    """Its datasets, with a sparse A expanded."""
    done = run("import", "in.h5", *flags, "--force", **options)
    assert done.returncode == 0, done.stderr
    datasets = read("in.h5")[0]
    if "A/data" in datasets:
        with h5py.File("in.h5") as file:
            shape, base = tuple(file["A"].attrs["shape"]), datasets["A/indptr"][0]
        pattern = datasets["A/indices"] - base, datasets["A/indptr"] - base
        datasets["A"] = np.array(
            [scipy.sparse.csr_array((row, *pattern), shape).toarray() for row in datasets["A/data"]]
        )
    return datasets
