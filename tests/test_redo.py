"""redo, and what kills and full disks leave of an output that is revised."""

import itertools
import os
import shutil
from pathlib import Path

import batchsolve
import h5py
import numpy as np
import pytest
from campaigns import assert_same, files_here, one_run, results, runs, spd, summary, write_steps
from program import assert_refused, faulty, read, run, write

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    "operation", ["eigh", "svd", "cholesky", "inv", "slogdet", "solve", "lstsq"]
)
@pytest.mark.parametrize("ranks", [1, 2])
def test_mended_items_get_the_bits_of_one_run(operation, ranks):
    a, b = spd((4, 10000)), spd((4, 10000), seed=1)[..., 0]
    spoiled, failed = a.copy(), [0, 1, 32767, 32768, 39999]
    spoiled.reshape(-1, 3, 3)[failed] = np.nan
    summary(operation, write_steps(A=spoiled, b=b), "out.h5", code=3)
    write_steps(A=a[:1], b=b[:1])
    write_steps(3, A=a[3:], b=b[3:])
    found = summary("redo", "steps/*.h5", "out.h5", ranks=ranks)
    assert (found["solved"], found["redone"], found["status_counts"]["ok"]) == (5, 5, 40000)
    assert files_here() == ["out.h5"]
    assert read("out.h5")[0]["redone"].tolist() == failed
    assert_same("out.h5", one_run(operation, A=a, b=b))
    assert summary(operation, "steps/*.h5", "out.h5", "--append")["appended"] == 0


@pytest.mark.parametrize("output", ["out.h5", "out.mat"])
def test_double_precision_goes_into_the_outputs_own_types(output):
    nearly = np.array([[1, 1], [1, 1 + 1e-9]]) @ [[1, 0.5], [0, 1]]
    a = np.array([[[2, 1], [0, 1]], nearly, 1e-35 * nearly, np.zeros((2, 2))])
    summary("inv", write("in.h5", A=a), output, "--precision", "single", code=3)
    assert summary("redo", "in.h5", output, "--precision", "double", code=3)["redone"] == 3
    with batchsolve.open_results(output) as opened:
        assert opened.status.tolist() == [
            0,
            0,
            batchsolve.Status.NONFINITE,
            batchsolve.Status.SINGULAR,
        ]
        assert opened.redone.tolist() == [1, 2, 3]
        inverse = np.asarray(opened["inverse"])
    assert inverse.dtype == np.float32
    np.testing.assert_allclose(inverse[:2], np.linalg.inv(a[:2]), rtol=1e-6)
    assert np.isnan(inverse[2:]).all()
    assert summary("verify", "in.h5", output)["checked"] == 2


def test_each_item_is_verified_with_the_options_of_its_own_run():
    a = spd((3, 2))
    a[0, 1], a[2, 0] = -0.5 * np.eye(3), -1.5 * np.eye(3)
    pattern = write_steps(A=a[:2])
    summary("cholesky", pattern, "out.h5", code=3)
    write_steps(2, A=a[2:])
    summary("cholesky", pattern, "out.h5", "--append", code=3)
    summary("redo", pattern, "out.h5", "--shift", "1", code=3)
    summary("redo", pattern, "out.h5", "--shift", "2")
    write_steps(3, A=a[1:2])
    summary("cholesky", pattern, "out.h5", "--append")
    shifts = np.array([[0, 1], [0, 0], [2, 0], [0, 0]])[..., None, None] * np.eye(3)
    stored = read("out.h5")[0]
    np.testing.assert_allclose(stored["L"], np.linalg.cholesky(a[[0, 1, 2, 1]] + shifts))
    assert (stored["redone"].tolist(), stored["redone_by"].tolist()) == ([1, 4], [2, 3])
    history = runs("out.h5")
    assert [each["action"] for each in history] == ["solve", "append", "redo", "redo", "append"]
    assert history[3]["options"]["shift"] == "2"
    assert "--shift 2" in run("inspect", "out.h5").stdout
    assert summary("verify", pattern, "out.h5")["checked"] == 8
    with h5py.File("out.h5", "a") as file:
        file["L"][2, 0] *= 2
    assert summary("verify", pattern, "out.h5", code=3)["first_wrong"][0]["item"] == 4


@pytest.mark.parametrize("axes", ["0", "1", "all"])
def test_a_failed_sum_is_computed_again_whole(axes):
    a, w = spd((5, 3000)), np.random.default_rng(0).random((5, 3000))
    flags = ["--mean-over", axes, "--weights", "/w", "--memory", "1M"]
    spoiled = a.copy()
    spoiled[3, 7] = np.nan
    pattern = write_steps(A=spoiled[:4], w=w[:4])
    summary("inv", pattern, "out.h5", *flags, code=3)
    w[3, 7] = 5
    write_steps(3, A=a[3:4], w=w[3:4])
    found = summary("redo", pattern, "out.h5", "--memory", "1M", ranks=2)
    assert (found["redone"], found["failed_sums"], found["status_counts"]["ok"]) == (1, 0, 12000)
    assert found["solved"] == 12000 if axes != "1" else found["solved"] < 12000
    assert_same("out.h5", one_run("inv", *flags, A=a[:4], w=w[:4]))
    write_steps(4, A=a[4:], w=w[4:])
    summary("inv", pattern, "out.h5", "--append", *flags)
    assert_same("out.h5", one_run("inv", *flags, A=a, w=w), rtol=1e-13)


def test_only_what_has_failed_changes_and_a_new_mask_frees_skipped_items():
    a = spd((6,))
    a[4] = np.nan
    write("in.h5", A=a, m=[1, 1, 0, 0, 1, 1], wider=[1, 1, 1, 0, 1, 1])
    summary("inv", "in.h5", "out.h5", "--mask", "/m", "--items", "1:6", code=3)
    write("mended.h5", A=[np.eye(3)] * 6, m=[1, 1, 0, 0, 1, 1], wider=[1, 1, 1, 0, 1, 1])
    done = run("redo", "mended.h5", "out.h5")
    assert (done.returncode, "verify" in done.stderr) == (0, True)
    before = Path("out.h5").read_bytes()
    assert summary("redo", "mended.h5", "out.h5")["redone"] == 0
    assert Path("out.h5").read_bytes() == before
    assert summary("redo", "mended.h5", "out.h5", "--mask", "/wider")["redone"] == 1
    expected = [
        np.linalg.inv(a[1]),
        np.eye(3),
        np.full((3, 3), np.nan),
        np.eye(3),
        np.linalg.inv(a[5]),
    ]
    np.testing.assert_allclose(results("out.h5")["inverse"], expected)


def test_what_would_not_fit_the_output_is_refused():
    a = spd((4,))
    a[1] = np.nan
    summary("eigh", write("in.h5", A=a), "out.h5", "--subset", "0:2", code=3)
    write("longer.h5", A=spd((5,)))
    write("larger.h5", A=spd((4,), 4))
    write("complex.h5", A=spd((4,), dtype="c16"))
    before = Path("out.h5").read_bytes(), files_here()
    for arguments, words in [
        (["in.h5", "--values-only"], ["fewer results"]),
        (["in.h5", "--subset", "1:3"], ["--subset"]),
        (["in.h5", "--mean-over", "0"], ["--mean-over"]),
        (["in.h5", "--assume", "spd"], ["eigh has no option --assume"]),
        (["in.h5", "--resume"], ["--resume"]),
        (["longer.h5"], ["(5,)", "(4,)"]),
        (["larger.h5"], ["(4, 2)", "(3, 2)"]),
        (["complex.h5"], ["complex128", "float64"]),
    ]:
        assert_refused(run("redo", arguments[0], "out.h5", *arguments[1:]), *words)
    assert summary("redo", "in.h5", "out.h5", "--dry-run")["pending"] == 1
    assert (Path("out.h5").read_bytes(), files_here()) == before


@pytest.mark.parametrize("fault", ["kill", "no-room"])
@pytest.mark.parametrize("command", ["append", "redo", "merge"])
def test_the_old_output_is_whole_until_the_new_one_is(command, fault):
    """The fault strikes at each write, sync and rename in turn."""
    a = spd((3, 2))
    spoiled = np.where(np.arange(6).reshape(3, 2, 1, 1) == 2, np.nan, a)
    expected = one_run("eigh", "--values-only", A=a)
    pattern = write_steps(A=spoiled if command == "redo" else a[:2])
    run("eigh", pattern, "old.h5", "--values-only")
    write_steps(1 if command == "redo" else 2, A=a[1:] if command == "redo" else a[2:])
    summary("eigh", "steps/2.h5", "last.h5", "--values-only")
    before, others = Path("old.h5").read_bytes(), files_here()
    job = {
        "append": ["eigh", pattern, "out.h5", "--append", "--values-only"],
        "redo": ["redo", pattern, "out.h5"],
        "merge": ["merge", "out.h5", "old.h5", "last.h5", "--force"],
    }[command]
    for moment in itertools.count(1):
        shutil.copy("old.h5", "out.h5")
        done = run(*job, env=faulty(fault, FAULT_AT=str(moment)))
        if done.returncode == 0:
            break
        if fault == "no-room":
            assert (done.returncode in (1, 2), done.stderr.count("error:")) == (True, 1), (
                done.stderr
            )
        if Path("out.h5").read_bytes() != before:
            assert_same("out.h5", expected)
        summary(*job)
        assert_same("out.h5", expected)
        assert files_here() == sorted([*others, "out.h5"])
        os.remove("out.h5")
    assert moment > 8
