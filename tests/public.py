"""Public test data. Tests name each file that they read, as the folder may hold more or fewer."""

import os

import numpy as np
import pytest
import scipy.io
from program import DATA

SQUARE_MATRICES = """1138_bus LFAT5 bcsstk08 bcsstk09 dwt_992 fs_183_1 mhd1280b_from_rb olm1000
    plbuckle plskz362_from_rb qc324_from_rb west0067 tiny/complex tiny/full tiny/full_symmetric
    tiny/skew_fp64"""
# The files of A and b, for each item.
BATCHES = {
    f"pele/{name}": [(f"{item}/A.mtx", f"{item}/b.mtx") for item in items]
    for name, items in [
        ("drm19", range(67)),
        ("gri30", range(0, 90, 5)),
        ("isooctane", range(0, 72, 6)),
    ]
}
GRID = "ACTIVSg200_AC_renumbered_add9"
BATCHES["powergrid"] = [(f"matrix_{GRID}_0{i}.mtx", f"rhs_{GRID}_ones_0{i}.mtx") for i in (1, 2)]


def public_file(name):
    """Its path. If it is absent the test skips, or fails under BATCHSOLVE_REQUIRE_DATA."""
    path = DATA / name
    if not path.is_file():
        absent = f"file {path} is" if DATA.is_dir() else "data are"
        reason = f"the public test {absent} absent; BATCHSOLVE_TEST_DATA names the folder"
        if "BATCHSOLVE_REQUIRE_DATA" in os.environ:
            pytest.fail(reason)
        pytest.skip(reason)
    return path


def public_batch(name):
    """A list of sparse matrices, and their right sides as rows."""
    matrices, sides = (
        [scipy.io.mmread(public_file(f"batches/{name}/{file}")) for file in files]
        for files in zip(*BATCHES[name], strict=True)
    )
    return matrices, np.array(sides)[..., 0]
