"""Files that would count twice, be passed over, or be matched along the wrong axis."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import xarray
from campaigns import assert_same, listed, one_run, results, spd, summary
from program import refusal, run, write

pytestmark = pytest.mark.usefixtures("folder")

A = spd((3, 2))


def write_in_folders(folders, a):
    """They get one time, as on a file system that counts whole seconds."""
    for folder, items in zip(folders, a, strict=True):
        os.makedirs(folder)
        os.utime(write(f"{folder}/a.h5", A=items), (5, 5))


def rename_folders():
    for k in (0, 1):
        os.rename(f"old/{k}", f"old/0{k}")
    return "old/*/*.h5"


def rename_files():
    for k in (0, 1):
        os.rename(f"old/{k}/a.h5", f"old/{k}/b.h5")
    return "old/*/*.h5"


def copy():
    shutil.copytree("old", "new", copy_function=shutil.copyfile)
    return "new/*/*.h5"


def copy_and_remove():
    pattern = copy()
    shutil.rmtree("old")
    return pattern


@pytest.mark.parametrize("move", [rename_folders, rename_files, copy, copy_and_remove])
def test_a_file_under_another_name_is_not_appended_again(move):
    write_in_folders(["old/0", "old/1"], A[:2])
    summary("inv", "old/*/*.h5", "out.h5")
    pattern = move()
    assert summary("verify", pattern, "out.h5")["wrong"] == 0
    write_in_folders([f"{pattern[:3]}/2"], A[2:])
    assert "looks like" in refusal("inv", pattern, "out.h5", "--append")
    assert summary("inv", pattern, "out.h5", "--append", "--trust-input")["appended"] == 1
    assert_same("out.h5", one_run("inv", A=A))


@pytest.mark.parametrize("move", [rename_folders, rename_files, copy_and_remove])
def test_a_file_under_another_name_is_not_merged_twice(move):
    write_in_folders(["old/0", "old/1"], A[:2])
    summary("inv", "old/*/*.h5", "one.h5")
    summary("inv", move(), "two.h5")
    assert "moved or renamed" in refusal("merge", "out.h5", "one.h5", "two.h5")
    assert summary("merge", "out.h5", "one.h5", "two.h5", "--trust-input")["items"] == 8


def test_files_of_one_name_size_and_time_are_new_if_their_numbers_are():
    for k in range(3):
        write_in_folders([f"step{k}"], A[k : k + 1])
        summary("inv", "step*/a.h5", "out.h5", "--append")
        summary("inv", "step*/a.h5", f"part{k}.h5")
        shutil.rmtree(f"step{k}")
    summary("merge", "merged.h5", "part?.h5")
    for output in ("out.h5", "merged.h5"):
        assert_same(output, one_run("inv", A=A))


def test_equal_files_that_are_both_there_count_as_two():
    for k in range(2):
        write_in_folders([f"step{k}"], A[:1])
        summary("inv", "step*/a.h5", "out.h5", "--append")
        summary("inv", f"step{k}/a.h5", f"part{k}.h5")
    summary("merge", "merged.h5", "part?.h5")
    for output in ("out.h5", "merged.h5"):
        assert_same(output, one_run("inv", A=A[[0, 0]]))


def write_amid_a_mesh(name, a):
    """The stretches of the sample miss A."""
    Path(name).parent.mkdir()
    write(name, x=np.arange(20_000.0), A=a, y=np.arange(20_000.0))


def write_behind_a_link(name, a):
    Path(name).parent.mkdir()
    write(Path(name).with_name("data.h5"), A=a)
    with h5py.File(name, "w") as file:
        file["A"] = h5py.ExternalLink("data.h5", "/A")


@pytest.mark.parametrize("write_step", [write_amid_a_mesh, write_behind_a_link])
def test_numbers_that_the_sample_misses_make_a_new_file(write_step):
    for k in range(3):
        write_step(f"step{k}/a.h5", A[k])
        os.utime(f"step{k}/a.h5", (k, k))
        summary("inv", f"step[{k}]/a.h5", "out.h5", "--append", "--trust-input")
    assert len(set(listed("out.h5", "file_sample"))) == 1
    assert_same("out.h5", one_run("inv", A=A))


@pytest.mark.parametrize(("times", "code"), [((1, 2), 0), ((1, 1), 2)])
def test_renamed_files_of_one_sample_are_told_apart_or_refused(times, code):
    for k in range(2):
        write_amid_a_mesh(f"step{k}/a.h5", A[k])
        os.utime(f"step{k}/a.h5", (times[k], times[k]))
    summary("inv", "*/a.h5", "out.h5")
    os.rename("step0", "z")
    os.rename("step1", "y")
    assert run("verify", "*/a.h5", "out.h5").returncode == code


def test_a_moved_file_is_known_without_a_sample():
    write_in_folders(["old"], A[:1])
    summary("inv", "old/*.h5", "out.h5")
    with h5py.File("out.h5", "a") as file:
        del file["sources/file_sample"]
    os.rename("old", "new")
    assert "looks like" in refusal("inv", "new/*.h5", "out.h5", "--append")


def test_equal_files_of_one_part_are_no_overlap():
    write_in_folders(["r0", "r1", "r2"], A[[0, 0, 1]])
    summary("inv", "r[01]/a.h5", "part0.h5")
    summary("inv", "r2/a.h5", "part1.h5")
    shutil.rmtree("r0")
    assert summary("merge", "out.h5", "part?.h5")["items"] == 6


def test_a_dimension_named_file_does_not_stop_a_merge():
    for k in range(3):
        xarray.DataArray(A[k], None, ("file", "i", "j"), "A").to_netcdf(f"s{k}.nc")
    summary("inv", "s[01].nc", "part0.h5")
    summary("inv", "s2.nc", "part1.h5")
    assert summary("merge", "out.h5", "part?.h5")["items"] == 6


@pytest.mark.parametrize("flags", [[], ["--trust-input"]])
def test_another_file_of_the_same_given_name_is_not_passed_over(flags, monkeypatch):
    write_in_folders(["run0", "run1"], A[:2])
    job = ["../out.h5", "--append", *flags]
    summary("inv", "*.h5", *job, cwd="run0")
    monkeypatch.chdir("run1")
    assert "run0/a.h5" in refusal("inv", "*.h5", *job)
    assert summary("inv", Path("*.h5").absolute(), *job)["appended"] == 1
    assert_same("../out.h5", one_run("inv", A=A[:2]))


@pytest.mark.parametrize(
    "sites", [([10, 20], [20.0, 10.0]), (["C", "Fe"], ["Fe", "C"]), (2**60 + np.eye(2, dtype=int))]
)
@pytest.mark.parametrize("sums", [[], ["--mean-over", "0"]])
def test_the_same_coordinates_in_another_order_are_refused(sites, sums):
    flags = ["--values-only", *sums]
    for k in range(2):
        xarray.DataArray(A[k], {"site": sites[k]}, ("site", "i", "j"), "A").to_netcdf(f"s{k}.nc")
        summary("eigh", f"s[{k}].nc", f"part{k}.h5", *flags)
    before = Path("part0.h5").read_bytes()
    for job in [
        ["eigh", "s?.nc", "out.h5", *flags],
        ["eigh", "s?.nc", "part0.h5", "--append", *flags],
        ["eigh", "s[1].nc", "part0.h5", "--append", *flags],
        ["merge", "out.h5", "part?.h5"],
        ["eigh", "s0.nc", "out.h5", "--b", "s1.nc:/A"],
    ]:
        assert "the coordinates of site in" in refusal(*job)
    assert Path("part0.h5").read_bytes() == before
    assert summary("eigh", "s?.nc", "joined.h5", "--join", *flags)["items"] == 4


def test_units_hide_no_other_order_and_drop_the_coordinates():
    for k, sites in enumerate([[10, 20], [20, 10], [10, 20]]):
        site = ("site", sites, {"units": "m"} if k else {})
        xarray.DataArray(A[k], {"site": site}, ("site", "i", "j"), "A").to_netcdf(f"s{k}.nc")
        summary("eigh", f"s{k}.nc", f"part{k}.h5")
    assert "another order" in refusal("eigh", "s0.nc", "out.h5", "--b", "s1.nc:/A")
    assert "another order" in refusal("eigh", "s[01].nc", "out.h5")
    assert "different orders" in refusal("merge", "out.h5", "part[01].h5")
    summary("eigh", "s[02].nc", "out.h5")
    summary("merge", "merged.h5", "part[02].h5")
    for output in ("out.h5", "merged.h5"):
        with xarray.open_dataset(output) as opened:
            assert "site" not in opened.coords


def test_parts_with_swapped_dimensions_are_not_merged():
    for k, batch in enumerate([("lat", "lon"), ("lon", "lat")]):
        xarray.DataArray(spd((2, 2), seed=k), None, (*batch, "i", "j"), "A").to_netcdf(f"s{k}.nc")
        summary("inv", f"s{k}.nc", f"part{k}.h5")
    assert "the dimension lon where the other has lat" in refusal("merge", "out.h5", "part?.h5")


def test_a_shared_b_does_not_change_its_meaning_with_the_number_of_files():
    a, b = spd((4,)), spd((), seed=1)
    np.save("b.npy", b)
    for k in range(4):
        np.save(f"s{k}.npy", a[k])
    flags = ["out.h5", "--b", "b.npy", "--force"]
    assert "--b-items" in refusal("solve", "s[012].npy", *flags)
    for pattern, more, expected in [
        ("s[0].npy", [], np.linalg.solve(a[:1], b)),
        ("s?.npy", [], np.linalg.solve(a, b)),
        ("s[012].npy", ["--b-items", "matrices"], np.linalg.solve(a[:3], b)),
        ("s[012].npy", ["--b-items", "vectors"], np.linalg.solve(a[:3], b[..., None])[..., 0]),
    ]:
        summary("solve", pattern, *flags, *more)
        np.testing.assert_allclose(results("out.h5")["x"], expected)


@pytest.mark.parametrize("lengths", [(2, 1, 3), (1, 3, 1), (1, 1)])
def test_a_matlab_file_of_one_item_is_joined(lengths):
    a = np.random.default_rng(0).standard_normal((sum(lengths), 3, 3))
    for k, items in enumerate(np.split(a, np.cumsum(lengths)[:-1])):
        scipy.io.savemat(f"s{k}.mat", {"A": items.transpose(1, 2, 0).squeeze()})
    summary("inv", "s?.mat", "out.h5", "--join")
    np.testing.assert_allclose(results("out.h5")["inverse"].swapaxes(1, 2), np.linalg.inv(a))
    assert listed("out.h5", "file_length") == list(lengths)


@pytest.mark.parametrize("cut", [1, 2])
def test_the_b_of_a_matlab_file_of_one_item_is_said_to_be_a_vector(cut):
    a, b = spd((3,)), spd((), seed=1)
    for k, part in enumerate([slice(cut), slice(cut, 3)]):
        scipy.io.savemat(f"s{k}.mat", {"A": a[part].transpose(1, 2, 0).squeeze(), "b": b[part].T})
    job = ["solve", "s?.mat", "out.h5", "--join"]
    assert "--b-items vectors" in refusal(*job)
    summary(*job, "--b-items", "vectors")
    np.testing.assert_allclose(results("out.h5")["x"], np.linalg.solve(a, b[..., None])[..., 0])


def test_numbers_with_exponents_are_in_the_order_of_their_values():
    names = [f"e_{value}.npy" for value in (1e-6, 2.5e-6, 1e-5, 1e-3, 5.0, 1e20)]
    for name in names:
        np.save(name, A[0])
    summary("inv", "e_*.npy", "out.h5")
    assert listed("out.h5") == names
