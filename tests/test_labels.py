"""Dimension names and coordinates, from netCDF and HDF5 files and from DataArrays."""

import itertools

import batchsolve
import h5py
import numpy as np
import pytest
import xarray
from matrices import definite
from program import assert_refused, needs_library, run, write
from staged import assert_near, random

every_engine = pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])


def survey():
    """The dimension x has the name of a result, and `unknown` has no coordinates."""
    return xarray.Dataset(
        {
            "A": (("time", "x", "sensor", "unknown"), random((2, 3, 4, 3))),
            "b": (("time", "x", "sensor"), random((2, 3, 4), seed=1)),
            "mask": ("x", [True, False, True]),
        },
        {
            "time": np.array(["2001-02-03", "2001-02-05"], "datetime64[ns]"),
            "x": ("x", [0.5, 1.5, 2.5], {"units": "µm", "long_name": "depth"}),
            "sensor": ["north", "east", "south", "west"],
            "latitude": (("time", "x"), random((2, 3)), {"units": "degrees_north"}),
            "height": ("sensor", [1, 2, 3, 4]),
            "run": 7,
        },
    )


def solved(*arguments, engine="h5netcdf", code=0):
    """The output as xarray opens it, which must also be what `to_xarray` gives."""
    done = run(*arguments, "--force")
    assert done.returncode == code, done.stderr
    assert run("verify", *arguments[1:3]).returncode == 0
    opened = xarray.load_dataset(arguments[2], engine=engine)
    with batchsolve.open_results(arguments[2]) as results:
        own = results.to_xarray()
    assert set(own.variables) == set(opened.variables)
    for name, each in own.variables.items():
        xarray.testing.assert_equal(each, opened[name].variable.transpose(*each.dims))
    assert all(own[name].attrs == opened[name].attrs for name in own.coords)
    return opened


@every_engine
@pytest.mark.parametrize("writer", ["netcdf4", "h5netcdf"])
def test_the_axes_of_netcdf_reach_the_output(folder, engine, writer):
    given = survey()
    given.to_netcdf("in.nc", engine=writer, unlimited_dims=["time"])
    found = solved("lstsq", "in.nc", "out.nc", "--mask", "/mask", engine=engine)
    assert found["x"].dims == ("time", "x_coordinate", "unknown")
    assert set(found.coords) == {"time", "x_coordinate", "latitude", "run"}
    assert found["x_coordinate"].attrs == {"units": "µm", "long_name": "depth"}
    assert found["latitude"].attrs == {"units": "degrees_north"}
    item = given.sel(time="2001-02-05", x=2.5)
    expected = np.linalg.lstsq(item["A"].values, item["b"].values, rcond=None)[0]
    assert_near(found["x"].sel(time="2001-02-05", x_coordinate=2.5).values, expected)

    found = solved("svd", "in.nc", "out.nc", engine=engine)
    assert found["U"].dims == ("time", "x", "sensor", "mode")
    assert found["Vh"].dims == ("time", "x", "mode", "unknown")
    assert found["U"].sel(sensor="south")["height"] == 3


@every_engine
def test_sums_keep_the_axes_that_remain(folder, engine):
    survey().to_netcdf("in.nc")
    flags = ["--gram", "rows", "--project", "basis", "--histogram", "0:9:3", "--mean-over", 0]
    found = solved("eigh", "in.nc", "out.nc", *flags, engine=engine)
    assert found["projections_histogram"].dims == ("x", "sensor", "bin")
    assert set(found.coords) == {"x", "sensor", "height", "run", "edges"}
    flags = ["--gram", "columns", "--shift", 1]
    assert solved("inv", "in.nc", "out.nc", *flags, engine=engine)["inverse"].dims[2:] == (
        "unknown",
        "unknown_2",
    )
    found = solved(
        "inv", "in.nc", "out.nc", *flags, "--rows", "2,0", "--items", "1:4", engine=engine
    )
    assert found["inverse"].dims == ("item", "rows", "unknown")
    assert found["rows"].values.tolist() == [2, 0]


@pytest.mark.parametrize("order", ["row", "column"])
def test_dimension_scales_and_labels_of_hdf5(folder, order):
    write("in.h5", A=definite(6, 2, "complex128").reshape(3, 2, 2, 2), z=np.ones((4, 1, 1)))
    with h5py.File("in.h5", "a") as file:
        file["axes/frequency"] = np.float32([10, 20, 30])
        file["axes/frequency"].attrs["units"] = "Hz"
        file["axes/frequency"].make_scale()
        file["A"].dims[0].attach_scale(file["axes/frequency"])
        file["A"].dims[2].label, file["A"].dims[3].label = "slow", "fast"
        file["z"].dims[0].label = "mode"
    found = solved("eigh", "in.h5", "out.h5", "--shift", "/z", "--order", order)
    item = ("slow", "mode_2") if order == "row" else ("mode_2", "fast")
    assert found["eigenvectors"].dims == ("mode", "frequency", "axis_2", *item)
    assert found["frequency"].attrs == {"units": "Hz"}
    assert found["frequency"].dtype == "float32"


def test_the_labels_of_a_sweep_survive_a_resume_and_serve_the_next_job(folder):
    coefficients = xarray.DataArray(
        1 + abs(random((900, 2))), {"load": np.arange(900)}, ("load", "term")
    )
    basis = (("term", "i", "j"), definite(2, 3, "float64"))
    xarray.Dataset({"coefficients": coefficients, "basis": basis}).to_netcdf("in.nc", group="A")
    assert run("inv", "in.nc", "out.nc", "--time-limit", 0).returncode == 75
    assert run("inv", "in.nc", "out.nc", "--resume", ranks=2).returncode == 0
    assert run("eigh", "out.nc", "next.nc", "--a", "/inverse").returncode == 0
    found = xarray.load_dataset("next.nc")
    assert found["eigenvectors"].dims == ("load", "column", "mode")
    assert found["load"][-1] == 899


@pytest.mark.parametrize("name", ["out.h5", "out.mat"])
def test_an_output_without_names_has_numbered_axes(folder, name):
    write("in.h5", A=random((2, 4, 3)))
    assert run("svd", "in.h5", name).returncode == 0
    with batchsolve.open_results(name) as results:
        found = results.to_xarray()
        assert np.array_equal(found["U"], results["U"][()])
    assert found["U"].dims == ("axis_0", "U_axis_0", "U_axis_1")


@needs_library
def test_data_arrays_are_matched_by_name_and_come_back():
    given = survey()
    weights = 1 + abs(given["b"].isel(time=0, drop=True)).T
    found = batchsolve.lstsq(
        given["A"],
        given["b"].transpose("x", "sensor", "time"),
        mask=given["mask"],
        row_weights=weights,
    )
    plain = batchsolve.lstsq(
        *(given[name].values for name in "Ab"),
        mask=given["mask"].values,
        row_weights=weights.values.T,
    )
    (x,) = found
    assert x.dims == ("time", "x", "unknown")
    assert np.array_equal(x, plain.x, equal_nan=True)
    assert set(x.coords) == {"time", "x", "latitude", "run"}
    assert x["x"].attrs["units"] == "µm"
    assert found.status.sel(x=1.5).values.tolist() == 2 * [batchsolve.Status.SKIPPED]

    design = given["A"].isel(time=0, x=0, drop=True)
    x = batchsolve.lstsq(design, given["b"]).x
    assert x.dims == ("time", "x", "unknown")
    assert_near(x.values, given["b"].values @ np.linalg.pinv(design.values).T)


@needs_library
def test_an_option_adds_a_dimension_and_sums_go_by_name():
    a = xarray.DataArray(definite(3, 2, "float64"), dims=("k", "i", "j"))
    z = xarray.DataArray([1j, 2j], {"frequency": [1.0, 2.0]})
    expected = np.linalg.inv(a.values + z.values[:, None, None, None] * np.eye(2))
    found = batchsolve.inv(a, shift=z, mean_over="k")
    assert found.inverse_mean.dims == ("frequency", "j", "i")
    assert_near(found.inverse_mean.sel(frequency=2), expected[1].mean(axis=0))
    assert batchsolve.inv(a, shift=z.values[:, None], sum_over=[1]).count.dims == ("axis_0",)
    values, vectors = batchsolve.eigh(a, a[0])
    assert (values.dims, vectors.dims) == (("k", "mode"), ("k", "i", "mode"))
    sizes = xarray.DataArray([[1, 2]] * 3, dims=("k", "pair"))
    assert batchsolve.svd(a, sizes=sizes).S.count() == 3


@needs_library
def test_what_cannot_be_matched_is_refused():
    given = survey()
    with pytest.raises(ValueError, match="coordinates of b, a differ"):
        batchsolve.lstsq(given["A"], given["b"].isel(x=[2, 1, 0]))
    with pytest.raises(ValueError, match="'sensor' is not among"):
        batchsolve.svd(given["A"], mean_over=["time", "sensor"])
    with pytest.raises(ValueError, match="only the axes of a DataArray"):
        batchsolve.svd(given["A"].values, mean_over="time")
    with pytest.raises(ValueError, match="b_items"):
        batchsolve.lstsq(given["A"].values[0, 0], given["b"])


def square_system():
    a = xarray.DataArray(random((3, 3, 3)) + 5 * np.eye(3), {"i": [1, 2, 3]}, ("s", "i", "j"))
    return a, xarray.DataArray(random((3, 3, 3), seed=1), dims=("s", "i", "k"))


def test_b_items_alone_names_the_rows_of_x_after_the_columns_of_a(folder):
    a, b = square_system()
    xarray.Dataset({"A": a, "b": b}).to_netcdf("in.nc")
    assert solved("solve", "in.nc", "out.nc", "--b-items", "matrices")["x"].dims == ("s", "j", "k")


@needs_library
def test_the_dimensions_of_a_matrix_are_matched_by_name_too():
    a, b = square_system()
    assert batchsolve.solve(a, b).x.dims == ("s", "j", "k")
    for order in itertools.permutations("sij"):
        found = batchsolve.inv(a, offset=b.rename(k="j").transpose(*order)).inverse
        assert_near(found.values, np.linalg.inv(a.values + b.values))
    h, overlap = (xarray.DataArray(x, dims=("i", "j")) for x in definite(2, 3, "complex128"))
    expected = batchsolve.eigh(h.values, overlap.values, project=b.values[0])
    found = batchsolve.eigh(h, overlap.T, project=b[0].T)
    assert found.projections.dims == ("k", "mode")
    assert np.array_equal(found.projections, expected.projections)
    assert batchsolve.eigh(h.rename(i="mode")).eigenvectors.dims == ("mode", "mode_2")


@needs_library
def test_a_dimension_of_b_that_another_input_has_is_the_batchs():
    design = xarray.DataArray(random((5, 2)), dims=("t", "p"))
    y = xarray.DataArray(random((5, 4)), dims=("t", "voxel"))
    assert batchsolve.lstsq(design, y).x.dims == ("p", "voxel")
    expected = batchsolve.lstsq(design, y.T, row_weights=y.T**2).x
    xarray.testing.assert_equal(batchsolve.lstsq(design, y, row_weights=y**2).x, expected)
    assert batchsolve.lstsq(design, y, mask=y[0] > 0).x.dims == ("voxel", "p")
    assert batchsolve.lstsq(design, y, mean_over="voxel").x_mean.dims == ("p",)


def test_the_program_refuses_axes_that_it_would_mismatch(folder):
    a, b = square_system()
    a = a.assign_coords(s=[-10, 0, 10])
    xarray.Dataset({"A": a, "turned": b.rename(k="j").transpose("s", "j", "i")}).to_netcdf("in.nc")
    xarray.Dataset({"mask": ("s", [1, 0, 0])}, {"s": [10, 0, -10]}).to_netcdf("mask.nc")
    job = ["inv", "in.nc", "out.nc"]
    assert_refused(run(*job, "--offset", "/turned"), "/turned", "dimension j", "columns")
    assert_refused(run(*job, "--mask", "mask.nc:/mask"), "coordinates of s in another order")


def test_a_coordinate_that_cannot_be_read_is_left_out_with_a_warning(folder):
    with h5py.File("in.h5", "w") as file:
        file["A"] = np.tile(np.eye(2), (500, 1, 1))
        unknown = {"compression": 300, "allow_unknown_filter": True}
        scale = file.create_dataset("t", (500,), "f8", chunks=500, **unknown)
        scale.id.write_direct_chunk((0,), bytes(100))
        scale.make_scale()
        file["A"].dims[0].attach_scale(file["t"])
    done = run("inv", "in.h5", "out.h5")
    assert (done.returncode, "lacks the coordinates t" in done.stderr) == (0, True)
    assert xarray.load_dataset("out.h5")["status"].dims == ("t",)
