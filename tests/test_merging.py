"""merge and --append."""

import os
import shutil
from pathlib import Path

import batchsolve
import h5py
import numpy as np
import pytest
import xarray
from campaigns import assert_same, files_here, listed, one_run, runs, spd, summary, write_steps
from program import ROOT, assert_refused, read, run, write

pytestmark = pytest.mark.usefixtures("folder")
RANDOM = np.random.default_rng(5).random


def solve_each(operation, count, *flags):
    os.mkdir("parts")
    for k in range(count):
        assert run(operation, f"steps/{k}.h5", f"parts/{k}.h5", *flags).returncode in (0, 3)
    return sorted(Path("parts").iterdir())  # as a shell does, with 10 before 2


def solve_ranges(operation, ends, *flags):
    parts = [f"part{k}.h5" for k in range(len(ends) - 1)]
    for part, start, stop in zip(parts, ends, ends[1:], strict=False):
        assert run(
            operation, "whole.h5", part, "--items", f"{start}:{stop}", *flags
        ).returncode in (0, 3)
    return parts


@pytest.mark.parametrize(
    ("operation", "flags"),
    [
        ("eigh", []),
        ("lstsq", []),
        ("inv", ["--rows", "2,0"]),
        ("svd", ["--order", "column", "--no-check"]),
    ],
)
def test_the_outputs_of_files_become_that_of_one_run(operation, flags):
    a, b = spd((11, 2), dtype="c8"), RANDOM((11, 2, 3))
    a[10, 1] = np.nan
    write_steps(A=a, b=b)
    parts = solve_each(operation, 11, *flags)
    shutil.move("steps", "moved")
    found = summary("merge", "out.h5", *parts, code=3)
    assert (found["items"], found["first_failures"]) == (22, [{"item": 21, "status": "nonfinite"}])
    shutil.rmtree("parts")
    assert_same("out.h5", one_run(operation, *flags, A=a, b=b))
    assert listed("out.h5", "time") == [k / 2 for k in range(11)]
    assert [each["action"] for each in runs("out.h5")] == ["solve"] * 11 + ["merge"]
    assert summary("verify", "moved/*.h5", "out.h5")["checked"] == 21


def test_joined_parts_their_order_and_matlabs_files():
    a = [spd((length,), seed=length) for length in (2, 1, 3)]
    write_steps(A=a)
    parts = solve_each("svd", 3)
    assert_refused(run("merge", "out.h5", *parts), "shape")
    summary("merge", "out.mat", "parts/*.h5", "--join")
    summary("merge", "out.h5", "out.mat", ranks=2)
    assert_same("out.h5", one_run("svd", A=np.concatenate(a)))
    summary("merge", "out.h5", *parts[::-1], "--join", "--force", "--file-order", "given")
    assert listed("out.h5", "file_length") == [3, 1, 2]
    assert summary("verify", "steps/*.h5", "out.h5")["checked"] == 6


def test_ranges_get_their_axes_back():
    a = xarray.DataArray(spd((4, 5)), {"i": [7, 8, 9]}, ("x", "y", "i", "j"))
    a.to_dataset(name="A").to_netcdf("whole.h5")
    parts = solve_ranges("eigh", [0, 3, 3, 12, 20])
    summary("merge", "out.h5", *parts[::-1])
    with xarray.open_dataset("out.h5") as opened:
        assert opened.eigenvectors.dims == ("axis_0", "axis_1", "i", "mode")
        assert opened.i.values.tolist() == [7, 8, 9]
        np.testing.assert_allclose(opened.eigenvalues, np.linalg.eigvalsh(a))
    assert summary("verify", "whole.h5", "out.h5")["checked"] == 20


def test_what_does_not_make_a_whole_is_refused():
    write("whole.h5", A=spd((20,)))
    first, middle, last = solve_ranges("eigh", [0, 5, 12, 20])
    summary("eigh", "whole.h5", "all.h5")
    summary("eigh", "whole.h5", "values.h5", "--items", "5:12", "--values-only")
    summary("svd", "whole.h5", "svd.h5", "--items", "5:12")
    summary("eigh", "whole.h5", "wide.h5", "--items", "4:12")
    summary("eigh", write("other.h5", A=spd((20,), seed=1)), "foreign.h5", "--items", "5:12")
    summary(
        "eigh",
        write("long.h5", A=spd((9000,))),
        "stopped.h5",
        "--time-limit=0",
        "--memory=1M",
        code=75,
    )
    before = files_here()
    for parts, words in [
        ([first, last], ["gap", "5:12"]),
        ([middle, last], ["gap", "0:5"]),
        ([first, middle], ["gap", "12:20"]),
        ([first, "wide.h5", last], ["overlap", "wide.h5"]),
        ([first, middle, middle, last], ["overlap"]),
        (["all.h5", "all.h5"], ["overlap", "whole.h5"]),
        ([first, "values.h5", last], ["--values-only", "values.h5"]),
        ([first, "svd.h5", last], ["operation"]),
        ([first, "foreign.h5", last], ["different inputs"]),
        ([first, "all.h5"], ["--items"]),
        (["stopped.h5.partial"], ["pending"]),
        (["whole.h5"], ["not an output"]),
    ]:
        assert_refused(run("merge", "out.h5", *parts), *words)
    assert_refused(run("merge", first, first, middle, last, "--force"), "is the input")
    assert_refused(run("merge", "all.h5", first, middle, last), "--force")
    assert_refused(run("merge", "whole.h5", first, middle, last, "--force"), "not even --force")
    assert files_here() == before


def test_outputs_of_the_first_release_can_be_merged():
    fixture = ROOT / "tests/fixtures/v1/dense_finished.h5"
    expected = read(fixture)[0]
    run("merge", "out.h5", fixture)
    assert_same("out.h5", {name: values[None] for name, values in expected.items()})


SUMS = {
    "histogram": ("eigh", "--histogram=0:9:7 --project=basis"),
    "weighted": ("inv", "--mean-over=all --weights=/w"),
    "masked": ("slogdet", "--mean-over=all --mask=/w"),
    "padded": ("eigh", "--values-only --sum-over=all --sizes=/n --mask=/w"),
    "failed": ("cholesky", "--sum-over=all --scale=/s"),
    "left out": ("cholesky", "--mean-over=all --scale=/s --skip-failed --weights=/w"),
    "no weight at all": ("inv", "--mean-over=all --weights=/zeros"),
    "all masked": ("inv", "--mean-over=all --mask=/zeros"),
}


@pytest.mark.parametrize("case", SUMS)
@pytest.mark.parametrize("way", ["files", "ranges", "append"])
def test_merged_sums_agree_with_one_run(case, way):
    operation, flags = SUMS[case][0], SUMS[case][1].split()
    arrays = {
        "A": spd((4, 30)),
        "w": RANDOM((4, 30)),
        "s": np.ones((4, 30)),
        "n": np.full((4, 30), 2),
        "zeros": np.zeros((4, 30)),
    }
    arrays["w"][1], arrays["s"][2], arrays["n"][3, 4] = 0, -1, 3
    expected = one_run(operation, *flags, **arrays)
    code = 3 if expected["status"] not in (0, 8) else 0
    pattern = write_steps(**arrays)
    if way == "append":
        run(operation, "steps/[01].h5", "out.h5", *flags)
        found = summary(operation, pattern, "out.h5", "--append", *flags, code=code)
    else:
        parts = (
            solve_each(operation, 4, *flags)
            if way == "files"
            else solve_ranges(operation, [0, 30, 60, 95, 120], *flags)
        )
        found = summary("merge", "out.h5", *parts, code=code)
    assert_same("out.h5", expected, rtol=1e-13)
    terms = summary("inspect", "expected.h5")["terms"]
    assert found["status_counts"] == terms["status_counts"]
    assert summary("inspect", "out.h5")["terms"] == terms


def test_sums_within_files_are_stacked_and_unknown_divisors_refused():
    a = spd((3, 2, 9))
    write_steps(A=a, n=np.full((3, 2, 9), 2))
    summary("merge", "out.h5", *solve_each("inv", 3, "--mean-over", "1"))
    assert_same("out.h5", one_run("inv", "--mean-over", "2", A=a))
    assert summary("verify", "steps/*.h5", "out.h5")["checked"] == 6
    shutil.rmtree("parts")
    assert_refused(
        run("merge", "new.h5", *solve_each("inv", 3, "--mean-over=all", "--sizes=/n")), "divisor"
    )


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("flags", [[], ["--join"], ["--sum-over", "1"]])
def test_append_solves_only_the_new_files(ranks, flags):
    a = spd((13, 4))
    job = ["eigh", "steps/*.h5", "out.h5", "--append", *flags]
    for start, stop in [(0, 9), (9, 9), (9, 12)]:
        write_steps(start, A=a[start:stop])
        found = summary(*job, ranks=ranks)
        assert (found["solved"], found["items"], found["appended"]) == (
            4 * (stop - start),
            4 * stop,
            stop - start,
        )
    assert summary("verify", "steps/*.h5", "out.h5")["wrong"] == 0
    shutil.rmtree("steps")
    write_steps(12, A=a[12:])
    summary(*job)
    assert files_here() == ["out.h5"]
    assert listed("out.h5", "time") == [k / 2 for k in range(13)]
    assert [(each["action"], each["items"]) for each in runs("out.h5")] == [
        ("solve", 36),
        ("append", 12),
        ("append", 4),
    ]
    assert_same(
        "out.h5",
        one_run("eigh", A=a.reshape(52, 3, 3))
        if "--join" in flags
        else one_run("eigh", *flags, A=a),
    )


@pytest.mark.parametrize("output", ["out.h5", "out.mat"])
def test_append_keeps_what_the_user_has_added_and_puts_a_late_file_last(output):
    a = spd((3, 2))
    pattern = write_steps(A=a)
    summary("inv", "steps/[02].h5", output)
    with h5py.File(output, "a") as file:
        file["notes/mine"], file.attrs["list"], file["inverse"].attrs["units"] = 5, [1, 2], "m"
    os.chmod(output, 0o600)
    summary("inv", pattern, output, "--append")
    assert os.stat(output).st_mode & 0o777 == 0o600
    with h5py.File(output) as file:
        assert (
            file["notes/mine"][()],
            list(file.attrs["list"]),
            file["inverse"].attrs["units"],
        ) == (5, [1, 2], "m")
    with batchsolve.open_results(output) as opened:
        np.testing.assert_allclose(opened["inverse"][:], np.linalg.inv(a[[0, 2, 1]]))
    assert summary("verify", pattern, output)["checked"] == 6


def test_append_refuses_what_does_not_belong():
    job = ["eigh", write_steps(A=spd((2, 2))), "out.h5", "--append"]
    summary(*job)
    before = Path("out.h5").read_bytes()
    write_steps(2, A=spd((1, 2), 4))
    assert_refused(run(*job), "steps/2.h5", "(2, 4, 4)")
    assert_refused(run("eigh", "steps/2.h5", "out.h5", "--append"), "(4,)", "(3,)")
    write_steps(2, A=spd((1, 2)))
    for flags in (["--values-only"], ["--join"], ["--force"], ["--items", "0:1"]):
        assert_refused(run(*job, *flags), flags[0])
    assert_refused(run("svd", *job[1:]), "operation")
    write_steps(1, A=spd((1, 2), seed=9))
    assert_refused(run(*job), "steps/1.h5", "changed", "redo")
    assert summary(*job, "--trust-input", "--dry-run")["items"] == 2
    assert (Path("out.h5").read_bytes(), files_here()) == (before, ["out.h5"])


def test_a_moved_campaign_is_not_appended_again():
    summary("eigh", write_steps(A=spd((2, 2))), "out.h5")
    os.mkdir("elsewhere")
    for name in ("steps", "out.h5"):
        shutil.move(name, "elsewhere")
    assert summary("eigh", "steps/*.h5", "out.h5", "--append", cwd="elsewhere")["appended"] == 0


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_stopped_append_goes_on_and_then_takes_newer_files(ranks):
    a = spd((6, 3000))
    job = ["eigh", "steps/*.h5", "out.h5", "--append", "--memory", "1M"]
    for first in (0, 3):
        write_steps(first, A=a[first : first + 2])
        pending = summary(*job, "--time-limit", "0", code=75)["pending"]
        write_steps(first + 2, A=a[first + 2 : first + 3])
        assert summary(*job, ranks=ranks)["solved"] == pending + 3000
        assert files_here() == ["out.h5"]
    assert_same("out.h5", one_run("eigh", A=a))
