"""Appends, merges and redos after one another, and after the files have moved or changed."""

import os
import shutil

import h5py
import numpy as np
import pytest
from campaigns import assert_same, listed, one_run, spd, summary, write_steps
from program import read, refusal, write

pytestmark = pytest.mark.usefixtures("folder")


def lopsided(a):
    """The first item of each file fails, unless only the lower triangle is read."""
    a = a.copy()
    a[:, 0, 0, -1] += 1
    return a


def test_a_redo_never_takes_later_files_for_deleted_ones():
    a = lopsided(spd((4, 2)))
    summary("eigh", write_steps(A=a[:2]), "out.h5", code=3)
    shutil.rmtree("steps")
    said = refusal("redo", write_steps(2, A=a[2:]), "out.h5", "--uplo", "lower")
    assert "steps/0.h5" in said


def test_moved_files_of_one_name_are_known_by_their_folders():
    a = lopsided(spd((2, 2)))
    for run in (1, 0):
        os.makedirs(f"first/run{run}")
        summary("eigh", write(f"first/run{run}/H.h5", A=a[run]), "out.h5", "--append", code=3)
    os.rename("first", "moved")
    job = ["eigh", "moved/*/H.h5", "out.h5", "--append"]
    assert "--trust-input" in refusal(*job)
    assert summary(*job, "--trust-input", code=3)["appended"] == 0
    summary("redo", "moved/*/H.h5", "out.h5", "--uplo", "lower")
    assert np.allclose(read("out.h5")[0]["eigenvalues"], np.linalg.eigvalsh(a[::-1]))
    assert listed("out.h5") == ["moved/run1/H.h5", "moved/run0/H.h5"]


def test_a_touched_file_is_not_merged_twice():
    summary("inv", write("in.h5", A=spd((2,))), "one.h5")
    os.utime("in.h5", (5, 5))
    summary("inv", "in.h5", "two.h5")
    assert "overlap" in refusal("merge", "out.h5", "one.h5", "two.h5")
    assert summary("merge", "out.h5", "one.h5", "two.h5", "--trust-input")["items"] == 4


def test_an_empty_mean_beside_a_failed_one_gets_its_terms_later():
    a, weights = spd((3, 2)), np.array([[1.0, 0], [1, 0], [1, 2]])
    a[0, 0] = np.nan
    flags = ["--weights", "w", "--mean-over", "0"]
    for k in range(3):
        pattern = write_steps(k, A=a[k : k + 1], w=weights[k : k + 1])
        summary("inv", pattern, "out.h5", "--append", *flags, code=3)
    assert read("out.h5")[0]["status"].tolist() == [1, 0]
    assert np.allclose(read("out.h5")[0]["inverse_mean"][1], np.linalg.inv(a[2, 1]))


def test_an_array_of_another_file_must_stay_the_same():
    a = spd((4, 2))
    a[0, 0] = np.nan
    np.save("b.npy", np.ones(3))
    write("z.h5", z=np.ones((2, 1)))
    jobs = [
        ["solve", "steps/*.h5", "out.h5", "--b", "b.npy", "--append"],
        ["inv", "steps/*.h5", "shifted.h5", "--shift", "z.h5:/z", "--append"],
    ]
    write_steps(A=a[:2])
    for job in jobs:
        summary(*job, code=3)
    write_steps(2, A=a[2:])
    os.mkdir("other")
    np.save("other/b.npy", np.zeros(3))
    assert "give --b" in refusal("redo", "../steps/*.h5", "../out.h5", cwd="other")
    shutil.copy("other/b.npy", "b.npy")
    assert "b.npy, which --b names" in refusal(*jobs[0])
    assert "from one file of the input to the next" in refusal(*jobs[1])
    summary("solve", "steps/[23].h5", "later.h5", "--b", "b.npy")
    assert "b.npy, which --b names" in refusal("merge", "all.h5", "out.h5", "later.h5")
    assert summary(*jobs[0], "--trust-input", code=3)["appended"] == 2


@pytest.mark.parametrize("redoes_first", [False, True])
def test_merged_means_of_single_files_are_redone_and_verified(redoes_first):
    a, weights = lopsided(spd((2, 3))), np.arange(1.0, 7).reshape(2, 3)
    pattern, flags = write_steps(A=a, w=weights), ["--values-only", "--weights", "w"]
    for k in range(2):
        summary("eigh", f"steps/{k}.h5", f"part{k}.h5", *flags, "--mean-over", "0", code=3)
        if redoes_first:
            summary("redo", f"steps/{k}.h5", f"part{k}.h5", "--uplo", "lower")
    summary("merge", "out.h5", "part?.h5", code=0 if redoes_first else 3)
    summary("redo", pattern, "out.h5", "--uplo", "lower")
    assert summary("verify", pattern, "out.h5")["checked"] == 2
    expected = one_run("eigh", *flags, "--mean-over", "1", "--uplo", "lower", A=a, w=weights)
    assert_same("out.h5", expected, 1e-6)


def test_a_redone_range_is_merged_and_verified():
    write("in.h5", A=lopsided(spd((2, 3))))
    for name, items in [("one.h5", ":2"), ("two.h5", "2:")]:
        summary("eigh", "in.h5", name, "--items", items, code=3)
        summary("redo", "in.h5", name, "--uplo", "lower")
    summary("merge", "out.h5", "one.h5", "two.h5")
    assert summary("verify", "in.h5", "out.h5")["checked"] == 6


def test_a_sum_of_runs_with_different_options_is_not_called_wrong():
    a = spd((3, 2))
    a[:2] = lopsided(a[:2])
    job = ["eigh", "steps/*.h5", "out.h5", "--values-only", "--sum-over", "0", "--append"]
    write_steps(A=a[:2])
    summary(*job, code=3)
    summary("redo", "steps/*.h5", "out.h5", "--uplo", "lower")
    write_steps(2, A=a[2:])
    summary(*job)
    assert np.allclose(read("out.h5")[0]["eigenvalues_sum"], np.linalg.eigvalsh(a).sum(0))
    found = summary("verify", "steps/*.h5", "out.h5")
    assert (found["checked"], "1 sum whose terms" in found["not_checked"]) == (1, True)


def test_a_sum_that_skips_its_failures_after_a_redo_goes_on_so():
    a = spd((3, 2))
    a[0, 0] = np.nan
    job = ["inv", "steps/*.h5", "out.h5", "--sum-over", "all", "--append"]
    write_steps(A=a[:2])
    summary(*job, code=3)
    summary("redo", "steps/*.h5", "out.h5", "--skip-failed", code=3)
    write_steps(2, A=a[2:])
    assert "--skip-failed" in refusal(*job)
    summary(*job, "--skip-failed", code=3)
    expected = np.linalg.inv(a.reshape(6, 3, 3)[1:]).sum(0)
    assert np.allclose(read("out.h5")[0]["inverse_sum"], expected)


def test_additions_to_the_sources_are_kept():
    a = lopsided(spd((3, 2)))
    summary("eigh", write_steps(A=a[:2]), "out.h5", code=3)
    with h5py.File("out.h5", "r+") as file:
        file["sources/calibration"], file["sources/places"] = np.arange(7), np.eye(2)
        file["sources"].attrs["by"] = file["sources/time"].attrs["unit"] = "s"
    assert "operation" in refusal("svd", "steps/*.h5", "out.h5", "--append")
    summary("eigh", write_steps(2, A=a[2:]), "out.h5", "--append", code=3)
    summary("redo", "steps/*.h5", "out.h5", "--uplo", "lower")
    with h5py.File("out.h5") as file:
        sources = file["sources"]
        assert (sources["calibration"][6], sources["places"].shape) == (6, (2, 2))
        assert (sources.attrs["by"], sources["time"].attrs["unit"]) == ("s", "s")
