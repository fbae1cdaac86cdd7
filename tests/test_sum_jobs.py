"""Jobs of sums: their bits under ranks, memory and kills, their files, and their checks."""

import json
import os
import random as randomness
import shutil
import signal
import time

import batchsolve
import h5py
import numpy as np
import pytest
from batchsolve.report import draw_report
from long_job import checkpointed, running
from marks import every_device_option
from matrices import hermitian
from program import PENDING, SANITIZED, assert_refused, peak_memory, read, run, write
from staged import assert_near, model, random, write_job

HISTOGRAM = ["--histogram", "-9:9:50", "--project", "basis", "--weights", "/weights"]
SMALL = ["--threads", 1, "--memory", "300K"]


def summary_of(*flags, code=0, output="out.h5", operation="eigh", **options):
    done = run(operation, "in.h5", output, "--json", *flags, **options)
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)


def bits_of(path):
    return {name: each.tobytes() for name, each in read(path)[0].items()}


def write_items(batch, n=6):
    """Item 5 is not finite."""
    a = np.resize(hermitian(1009, n, "float32"), (*batch, n, n))
    a.reshape(-1, n, n)[5] = np.nan
    write("in.h5", A=a, weights=random(batch))


@every_device_option
@pytest.mark.parametrize(
    "flags",
    [[*HISTOGRAM, "--broadening", 0.2], ["--mean-over", 0], ["--sum-over", "0,2", "--rows", 1]],
    ids=["histogram", "first-axis", "outer-axes"],
)
def test_the_bits_depend_on_no_ranks_threads_or_memory(folder, flags, device):
    write_items((700, 3, 2), 4)
    flags = [*flags, "--skip-failed", "--force", *device]
    summary_of(*flags, code=3, output="first.h5")
    for more, ranks in [(SMALL, 1), (["--memory", "1M"], 3), (["--write", "gather", *SMALL], 2)]:
        summary = summary_of(*flags, *more, code=3, ranks=ranks)
        assert bits_of("out.h5") == bits_of("first.h5")
        assert (summary["status_counts"]["ok"], summary["failed_sums"]) == (4199, 1)
        assert [each["item"] for each in summary["first_failures"]] == [5]


def test_a_range_of_items_is_one_sum(folder):
    a = hermitian((4, 5), 3, "float64")
    write("in.h5", A=a)
    assert summary_of("--sum-over", "all", "--items", "3:11")["sums"] == 1
    assert_near(
        read("out.h5")[0]["eigenvalues_sum"], np.linalg.eigvalsh(a).reshape(20, 3)[3:11].sum(0)
    )
    assert run("verify", "in.h5", "out.h5").returncode == 0


class StoppedJob:
    """A job of sums that its time limit has stopped after the first ranges."""

    flags = (*HISTOGRAM, "--skip-failed", "--device", "cpu")

    def __init__(self):
        write_items((5000,))
        summary_of(*self.flags, code=3, output="whole.h5")
        self.summary = summary_of(*self.flags, *SMALL, "--time-limit", 1e-3, code=75)
        assert 0 < self.summary["pending"] < 5000

    def assert_resumes(self, *more, **options):
        summary = summary_of(*self.flags, "--resume", *more, code=3, **options)
        assert bits_of("out.h5") == bits_of("whole.h5")
        assert sorted(os.listdir()) == ["in.h5", "out.h5", "whole.h5"]
        assert (summary["status_counts"]["ok"], summary["first_failures"][0]["item"]) == (4999, 5)
        return summary["solved"]


def test_finished_ranges_are_kept(folder):
    job = StoppedJob()
    with batchsolve.open_results("out.h5.partial") as partial:
        assert partial.status == PENDING
        assert partial["histogram"][()].mask.all()
    assert "pending" in run("inspect", "out.h5.partial").stdout
    assert run("verify", "in.h5", "out.h5.partial").returncode == 3
    draw_report("out.h5.partial", folder.parent / "partial.png")
    other = [flag if flag != "-9:9:50" else "-9:8:50" for flag in job.flags]
    assert_refused(run("eigh", "in.h5", "out.h5", "--resume", *other), "--histogram was")
    assert job.assert_resumes(ranks=2) == job.summary["pending"]
    assert os.path.getsize("out.h5") < 30_000
    assert job.assert_resumes() == 0
    os.rename("out.h5", "out.h5.partial")  # as if it was killed just before its last step
    assert job.assert_resumes() == 0


@pytest.mark.parametrize("dataset", ["records", "ledger"])
def test_a_range_that_a_copy_lacks_is_solved_again(folder, dataset):
    job = StoppedJob()
    shutil.copy("out.h5.partial", "copy")
    with h5py.File("copy", "a") as file:
        file["progress"][dataset][0, ..., 8:] = 0
    os.rename("copy", "out.h5.partial")
    assert job.assert_resumes() > job.summary["pending"]


@pytest.mark.parametrize("name", ["A", "weights"])
def test_a_trusted_input_must_have_the_same_numbers(folder, name):
    job = StoppedJob()
    with h5py.File("in.h5", "a") as file:
        old = file[name][77]
        file[name][77] = 2 * old
    resume = ["eigh", "in.h5", "out.h5", "--resume", *job.flags]
    assert_refused(run(*resume), "--trust-input")
    assert_refused(run(*resume, "--trust-input"), "has changed", "not those that were solved")
    with h5py.File("in.h5", "a") as file:
        file[name][77] = old
    assert job.assert_resumes("--trust-input") == job.summary["pending"]


@pytest.mark.skipif(SANITIZED, reason="it is timed for the plain build")
def test_a_job_of_sums_survives_100_kills(folder):
    """Most runs are too short for a checkpoint. Every tenth is paused until it has made one."""
    write_items((150_000,))
    flags = [*HISTOGRAM, "--skip-failed", "--device", "cpu", "--quiet"]
    summary_of(*flags, code=3, output="whole.h5")
    chance, finished, kills, done = randomness.Random(0), 0, 0, 0
    while kills < 100:
        ranks = chance.choice([2, 3]) if kills % 10 == 9 else 1
        memory = chance.choice(["200K", "300K", "1M"])
        with running(*flags, "--resume", "--threads", 1, "--memory", memory, ranks=ranks) as job:
            if kills % 10 in (4, 9):
                job.pause_midway()
                job.go_on()
            time.sleep(chance.uniform(0, 0.06))
            job.kill_all()
            kills += job.wait() == -signal.SIGKILL
        if os.path.exists("out.h5"):
            assert bits_of("out.h5") == bits_of("whole.h5")
            os.remove("out.h5")
            finished, done = finished + 1, 0
        elif os.path.exists("out.h5.partial"):
            with h5py.File("out.h5.partial") as file:
                is_folded = "progress" not in file
            assert is_folded or checkpointed() >= done
            done = checkpointed()
    summary = summary_of(*flags, "--resume", code=3)
    assert finished > 0 or summary["solved"] < 150_000
    assert bits_of("out.h5") == bits_of("whole.h5")


def test_a_signal_does_not_wait_for_a_long_range(folder):
    write_job("in.h5", "eigh", model(), None, {})
    with running("--grid", "1000000x1000000", *HISTOGRAM[:4], "--device", "cpu") as job:
        job.wait_for_a_write()
        job.send_signal(signal.SIGTERM)
        assert job.wait(20) == 75


@pytest.mark.skipif(SANITIZED, reason="ASan's memory is its own")
def test_memory_and_disk_do_not_grow_with_the_grid(folder):
    write_job("in.h5", "eigh", model(), None, {})
    flags = ["eigh", "in.h5", "out.h5", *HISTOGRAM[:4], "--device", "cpu", "--threads", 2]
    flags += ["--force", "--grid"]  # The smaller grid is enough to fill every worker's buffers.
    assert peak_memory(*flags, "2000x2000") < peak_memory(*flags, "700x700") + 4e6
    small, huge = (summary_of(*flags[3:], grid, "--dry-run") for grid in ["700x700", "92682x92682"])
    assert huge["items"] > 2048**3
    assert huge["host_bytes"] < 1.01 * small["host_bytes"]
    assert huge["output_bytes"] == small["output_bytes"]


def spoil(name, index, factor):
    with h5py.File("out.h5", "a") as file:
        file[name][index] *= factor


@pytest.mark.parametrize("is_from_elsewhere", [False, True])
@pytest.mark.parametrize(
    ("flags", "name"),
    [
        (["--project", "basis", "--values-only"], "projections"),
        (["--mean-over", 1], "eigenvalues_mean"),
        (
            ["--histogram", "-9:9:5", "--mean-over", 1, "--project", "basis"],
            "projections_histogram",
        ),
        (["--shift", 3], "eigenvalues"),
    ],
)
def test_verify_finds_a_wrong_result(folder, flags, name, is_from_elsewhere):
    write("in.h5", A=hermitian((4, 9), 3, "complex128"))
    summary_of(*flags)
    if is_from_elsewhere:
        with h5py.File("out.h5", "a") as file:
            file.attrs["device"] = "gpu"
    right = run("verify", "in.h5", "out.h5", "--json", ranks=1 + is_from_elsewhere)
    assert (right.returncode, json.loads(right.stdout)["wrong"]) == (0, 0)
    assert ("not_checked" in json.loads(right.stdout)) == ("--shift" not in flags)
    spoil(name, 2, 1 + (1e-5 if is_from_elsewhere else 1e-10))
    wrong = run("verify", "in.h5", "out.h5", "--json")
    assert wrong.returncode == 3
    assert json.loads(wrong.stdout)["first_wrong"][0]["item"] == (
        2 if "--mean-over" in flags else 18
    )


def test_verify_says_which_sums_it_cannot_afford(folder):
    """The file is made to claim a grid that would take days. Its mean is the same."""
    write_job("in.h5", "eigh", model(), None, {})
    summary_of("--grid", "8x8", "--histogram", "-9:9:5")
    with h5py.File("out.h5", "a") as file:
        file.attrs["options"] = file.attrs["options"].replace("8x8", "1000000x1000000")
        file["count"][()] = 10**12
    done = run("verify", "in.h5", "out.h5")
    assert done.returncode == 0
    assert "checked   0 of 1 sums" in done.stdout
    assert "1 sum too long to compute again" in done.stdout
    spoil("histogram", 2, 1.001)
    assert run("verify", "in.h5", "out.h5").returncode == 3


def test_the_summary_inspect_and_the_report_show_a_failed_item(folder):
    write_items((2, 30))
    done = run("eigh", "in.h5", "out.h5", *HISTOGRAM, "--mean-over", 1)
    assert done.returncode == 3
    assert "item 5 is nonfinite" in done.stdout
    assert "2 means of 30 items; 1 not ok: NaN, unless --skip-failed" in done.stdout
    shown = run("inspect", "out.h5").stdout
    assert "terms     59 ok, 1 nonfinite" in shown
    assert "item 5 of the input is nonfinite" in shown
    assert "/projections_histogram, float64 (2, 6, 50)" in shown
    assert "/edges\n          -9  -8.64" in run("inspect", "out.h5", "--item", 1).stdout
    with batchsolve.open_results("out.h5") as results:
        assert results["histogram"][:, 0].mask.tolist() == [True, False]
        assert results["count"][:].tolist() == [30, 30]
        assert results["edges"][-1] == 9
    draw_report("out.h5", "report.png")
    assert os.path.getsize("report.png") > 10_000


def test_the_trace_of_a_result_keeps_its_imaginary_part_and_its_mask(folder):
    a = random((3, 2, 4, 4), "complex128")
    a[1, 0] = np.nan
    write("in.h5", A=a)
    summary_of("--mean-over", 1, operation="inv", code=3)
    with batchsolve.open_results("out.h5") as results:
        trace = np.trace(results["inverse_mean"][()], axis1=1, axis2=2)
    assert trace.mask.tolist() == [False, True, False]
    assert_near(trace.data[::2], np.einsum("skii->s", np.linalg.inv(a[::2])) / 2)


def pretend_another_method(path):
    with h5py.File(path, "a") as file:
        file.attrs.modify("device", b"gpu")


def test_verify_lets_another_device_put_a_value_on_either_side_of_an_edge(folder):
    write("in.h5", A=np.diag([-1, 0.5, 1.5]))
    summary_of("--histogram", "-2:2:4")
    pretend_another_method("out.h5")
    for histogram, code in [([1, 0, 1, 1], 0), ([0, 1, 1, 1], 0), ([0, 0, 0, 3], 3)]:
        with h5py.File("out.h5", "a") as file:
            file["histogram"][:] = histogram
        assert run("verify", "in.h5", "out.h5").returncode == code


def test_verify_allows_what_the_condition_does_and_checks_the_rows(folder):
    q = np.linalg.qr(random((6, 6)))[0]
    write("in.h5", A=q * np.geomspace(1, 1e-12, 6) @ q.T, b=np.ones(6))
    summary_of("--rows", "1,2", operation="solve")
    pretend_another_method("out.h5")
    for name, factor, code in [("x", 1 + 1e-4, 0), ("x", 2, 3), ("rows", 2, 2)]:
        with h5py.File("out.h5", "a") as file:
            file[name][:] *= factor
        assert run("verify", "in.h5", "out.h5").returncode == code
