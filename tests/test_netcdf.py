"""Files of netCDF's own library, read as that library reads them."""

import numpy as np
import pytest
from program import NONFINITE, assert_refused, run, solve_file
from stored import assert_reads, join, numbered

netCDF4 = pytest.importorskip("netCDF4")
NAN = np.nan


def dataset(name="in.nc", **lengths):
    file = netCDF4.Dataset(name, "w")
    for dimension, length in ({"t": 3, "i": 2, "j": 2} | lengths).items():
        file.createDimension(dimension, length)
    return file


@pytest.mark.parametrize("fills", [None, False], ids=["filled", "not filled"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "i4", "i8", "u2", "u4", "u8"])
def test_a_masked_entry_has_the_default_fill(folder, dtype, fills):
    with dataset() as file:
        a = file.createVariable("A", dtype, ("t", "i", "j"), fill_value=fills)
        a[:] = np.ma.masked_equal(numbered(3), 2)
    assert_reads([1, NAN, 3], "in.nc")


@pytest.mark.parametrize(
    ("dtype", "attributes", "expected"),
    [
        ("f4", {"missing_value": np.float32(2)}, [1, NAN, 3]),
        ("i2", {"missing_value": np.int16([1, 3])}, [NAN, 2, NAN]),
        ("f8", {"valid_range": [0.0, 2.0]}, [1, 2, NAN]),
        ("i4", {"valid_max": np.int32(1)}, [1, NAN, NAN]),
        ("f8", {"valid_min": 0.5}, [NAN, NAN, NAN]),
        ("f8", {"missing_value": "NaN", "valid_range": "0, 2"}, [1, 2, NAN]),
        ("i2", {"scale_factor": 10.0, "valid_range": np.int16([0, 2])}, [10, 20, NAN]),
        ("i2", {"scale_factor": 10.0, "valid_range": [0.0, 25.0]}, [10, 20, NAN]),
    ],
    ids=str,
)
def test_the_attributes_that_mark_gaps(folder, dtype, attributes, expected):
    with dataset() as file:
        a = file.createVariable("A", dtype, ("t", "i", "j"))
        a[:] = numbered(3)
        a.setncatts(attributes)
    assert_reads(expected, "in.nc")
    assert_reads(expected, join("virtual.h5", ["in.nc"], 3, dtype=dtype))


def test_unsigned_bytes(folder):
    with dataset() as file:
        a = file.createVariable("A", "i1", ("t", "i", "j"), fill_value=-1)
        a[:] = (np.array([200, 255, 7])[:, None, None] * np.eye(2)).astype("u1").view("i1")
        a._Unsigned = "true"
    assert_reads([200, NAN, 7], "in.nc")


@pytest.mark.parametrize("kind", ["dimension", "coordinate", "auxiliary"])
def test_a_coordinate_is_never_the_operand_by_default(folder, kind):
    names = ("i", "j") if kind == "auxiliary" else ("a", "b")
    with dataset(a=2, b=2) if kind != "auxiliary" else dataset() as file:
        h = file.createVariable("H", "f8", ("t", *names))
        h[:] = numbered(3)
        for name, dimension in zip("ab", names, strict=True):
            if kind != "dimension":
                file.createVariable(name, "f8", (dimension,))[:] = [6, 12]
        if kind == "auxiliary":
            h.coordinates = "a b"
    assert_reads([1, 2, 3], "in.nc")
    assert_refused(run("solve", "in.nc", "out.h5"), "/b", "coordinate", "--b")
    if kind != "dimension":
        assert np.allclose(solve_file("solve", "in.nc", "--b", "b")["x"][2], [2, 4])


@pytest.mark.parametrize(
    ("dimensions", "agree"),
    [
        ("ti", True),
        ("tj", True),
        ("tik", True),
        ("i", True),
        ("it", False),
        ("t", False),
        ("ik", False),
        ("tki", False),
    ],
)
def test_dimensions_of_one_length_must_be_in_their_places(folder, dimensions, agree):
    b = np.arange(3.0 ** len(dimensions)).reshape(len(dimensions) * [3])
    with dataset(i=3, j=3, k=3) as file:
        file.createVariable("A", "f8", ("t", "i", "j"))[:] = 2 * np.eye(3)
        file.createVariable("b", "f8", tuple(dimensions))[:] = b
    if agree:
        assert np.allclose(solve_file("solve", "in.nc")["x"], b / 2)
    else:
        assert_refused(run("solve", "in.nc", "out.h5"), f"({', '.join(dimensions)})", "(t, i, j)")


@pytest.mark.parametrize("short", ["A", "b"])
def test_records_that_one_variable_lacks(folder, short):
    with dataset(t=None) as file:
        file.createVariable("A", "f8", ("t", "i", "j"))[:] = numbered(1 if short == "A" else 3)
        file.createVariable("b", "f8", ("t", "i"))[:] = np.ones((1 if short == "b" else 3, 2))
    assert list(solve_file("solve", "in.nc", code=3)["status"]) == [0, NONFINITE, NONFINITE]


@pytest.mark.parametrize("name", ["complex", "ri"])
def test_a_last_dimension_of_real_and_imaginary_parts(folder, name):
    parts = np.random.default_rng(0).normal(size=(3, 2, 2, 2))
    with dataset(**{name: 2}) as file:
        file.createVariable("A", "f8", ("t", "i", "j", name))[:] = parts
    with netCDF4.Dataset("in.nc", auto_complex=True) as file:
        a = np.asarray(file["A"][:])
    assert a.dtype == complex
    assert np.allclose(solve_file("inv", "in.nc")["inverse"], np.linalg.inv(a))
