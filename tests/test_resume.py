"""Nothing is lost to a kill, a signal or a time limit."""

import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from long_job import ON_CPU, SMALL_BLOCKS, LongJob, Running, checkpointed, running
from marks import every_device
from matrices import hermitian
from program import PENDING, assert_refused, read, run, write
from slurm import wait_until
from systems import random_batch, sides

JOB = ["eigh", "in.h5", "out.h5"]
AT_ONCE = ["--time-limit", 0]


def stop_at_once(*flags, **options):
    done = run(*JOB, *ON_CPU, *AT_ONCE, *flags, **options)
    assert done.returncode == 75, done.stderr
    return done


@every_device
@pytest.mark.parametrize(
    ("ranks", "seed"), [(ranks, seed) for ranks in (1, 3) for seed in range(3)]
)
def test_kills_at_random_moments(folder, device, ranks, seed):
    """One as the file appears, two that must land amid the work, and two at any time."""
    job, rng = (
        LongJob(60 if device == "cpu" else 300, device=device),
        random.Random(10 * ranks + seed),
    )
    flags = ["--device", device, *SMALL_BLOCKS, "--write", ["auto", "direct", "gather"][seed]]
    kept = 0

    def kill_after(wait):
        """Whether the run left more items done than it found, and others pending."""
        nonlocal kept
        with running(*flags, "--resume", ranks=ranks) as process:
            wait(process)
        assert process.returncode in (-signal.SIGKILL, 3)
        if os.path.exists("out.h5"):
            assert job.assert_right() == job.count
            os.remove("out.h5")
            kept = 0
            return False
        before = kept
        kept = job.assert_right("out.h5.partial") if os.path.exists("out.h5.partial") else 0
        assert kept >= before
        return before < kept < job.count

    kill_after(Running.wait_for_a_write)
    for _ in range(2):
        started = time.monotonic()
        assert any(kill_after(Running.pause_midway) for _ in range(5)), "no kill landed mid-run"
    span = time.monotonic() - started
    for _ in range(2):
        kill_after(lambda _: time.sleep(rng.uniform(0, span)))
    done = run(*JOB, *flags, "--resume", "--json", ranks=4 - ranks)
    assert done.returncode == 3, done.stderr
    assert json.loads(done.stdout)["solved"] <= job.count - kept
    assert job.assert_right() == job.count


@pytest.mark.parametrize(
    ("number", "ranks", "rank"),
    [(signal.SIGINT, 1, 0), (signal.SIGTERM, 3, 0), (signal.SIGUSR1, 3, 2)],
)
def test_a_signal_at_any_rank_stops_all_cleanly(folder, number, ranks, rank):
    job = LongJob(200)
    with running(*ON_CPU, "--json", ranks=ranks) as process:
        wait_until(checkpointed)
        os.kill(process.rank(rank), number)
        summary = json.loads(process.communicate(timeout=60)[0])
        assert process.returncode == 75
    assert (
        summary["pending"] == summary["status_counts"]["pending"] == job.count - checkpointed() > 0
    )
    job.assert_resumes(ranks=2)


def test_every_run_under_a_time_limit_gets_on(folder):
    job, pending = LongJob(1), []
    while (done := run(*JOB, *ON_CPU, *AT_ONCE, "--resume")).returncode == 75:
        pending.append(job.count - job.assert_right("out.h5.partial"))
        assert f"with {pending[-1]} items pending in out.h5.partial; --resume" in done.stdout
    assert done.returncode == 3
    assert len(pending) > 1
    assert pending == sorted(set(pending), reverse=True)
    assert job.assert_right() == job.count
    assert read("out.h5")[1]["resumed_with"] == b"cpu lapack"
    assert run(*JOB, "--force", "--time-limit", "1:00:00.5").returncode == 3


def test_scattered_pending_items_and_only_those_are_solved(folder):
    job = LongJob(3)
    assert run(*JOB, *ON_CPU).returncode == 3
    os.rename("out.h5", "out.h5.partial")
    with h5py.File("out.h5.partial", "a") as file:
        for item in random.Random(0).sample(range(job.count), 100):
            file["status"][item], file["eigenvalues"][item] = PENDING, -1
    plan = json.loads(run(*JOB, "--resume", "--dry-run", "--json").stdout)
    assert plan["pending"] == 100
    assert job.assert_resumes(ranks=3)["solved"] == 100


def test_a_finished_output_only_repeats_its_summary(folder):
    LongJob(1)
    first = json.loads(run(*JOB, *ON_CPU, "--resume", "--json").stdout)
    before = Path("out.h5").read_bytes(), os.stat("out.h5").st_mtime_ns
    again = run(*JOB, "--resume", "--json", "--device", "gpu", ranks=2)
    assert again.returncode == 3
    summary = json.loads(again.stdout)
    for key in [
        "status_counts",
        "max_residual",
        "first_failures",
        "seconds",
        "method",
        "device",
        "ranks",
    ]:
        assert summary[key] == first[key]
    assert summary["solved"] == 0
    assert (Path("out.h5").read_bytes(), os.stat("out.h5").st_mtime_ns) == before


def test_a_sparse_range_resumes_to_the_same_bits(folder):
    random_batch(400, 30, "float64").save("in.h5", sides((400, 30), "float64"))
    job = ["solve", "in.h5", "--items", "50:390", "--device", "cpu", "--threads", 1]
    assert run(*job, "whole.h5").returncode == 0
    assert run(*job, "out.h5", *AT_ONCE).returncode == 75
    assert run(*job, "out.h5", "--resume", ranks=2).returncode == 0
    for name, data in read("whole.h5")[0].items():
        assert read("out.h5")[0][name].tobytes() == data.tobytes()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (JOB, ["out.h5.partial exists", "--resume", "--force"]),
        ([*JOB, "--resume", "--force"], ["only one"]),
        ([*JOB, "--trust-input"], ["only for --resume"]),
        ([*JOB, "--resume", "--phase", "last"], ['--phase was "largest", and now is "last"']),
        ([*JOB, "--resume", "--precision", "double"], ["--precision was"]),
        ([*JOB, "--resume", "--items", "0:50"], ["--items was not given"]),
        ([*JOB, "--resume", "--tolerance", 1], ["--tolerance was"]),
        (["svd", *JOB[1:], "--resume"], ["results of eigh"]),
        ([*JOB, "--time-limit", "1:2:3:4"], ["[[H:]M:]S"]),
        ([*JOB, "--time-limit", "10m"], ["1:30:00"]),
    ],
    ids=str,
)
def test_another_job_is_not_a_resumption(folder, arguments, words):
    LongJob(1)
    stop_at_once()
    before = Path("out.h5.partial").read_bytes()
    assert_refused(run(*arguments), *words)
    assert Path("out.h5.partial").read_bytes() == before


def test_a_copied_input_needs_trust_and_another_is_refused(folder):
    job = LongJob(1)
    stop_at_once()
    stamp = os.stat("in.h5").st_mtime_ns
    shutil.copy("in.h5", "copy.h5")
    write("in.h5", A=hermitian(101, 40, "float32", seed=9))
    os.utime("in.h5", ns=(stamp, stamp))
    for flags in [[], ["--trust-input"]]:
        assert_refused(run(*JOB, "--resume", *flags), "in.h5 has changed", "numbers")
    os.replace("copy.h5", "in.h5")
    assert_refused(run(*JOB, "--resume"), "in.h5 has changed", "--trust-input")
    job.assert_resumes(*ON_CPU, "--trust-input")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda file: file.attrs.modify("format_version", 3), ["format 3"]),
        (lambda file: file.__delitem__("eigenvectors"), ["/eigenvectors"]),
        (
            lambda file: file["status"].write_direct(np.full(101, 99, "uint8")),
            ["/status is damaged"],
        ),
        (lambda file: file.attrs.clear(), ["not an output"]),
    ],
    ids=["later format", "dataset missing", "bad status", "no attributes"],
)
def test_a_damaged_partial_file_is_refused(folder, damage, words):
    LongJob(1)
    stop_at_once()
    with h5py.File("out.h5.partial", "a") as file:
        damage(file)
    assert_refused(run(*JOB, "--resume"), "cannot resume out.h5.partial", *words)


def test_only_a_forced_run_resumes_over_an_old_output(folder):
    job = LongJob(1)
    stop_at_once()
    Path("out.h5").touch()
    assert_refused(run(*JOB, "--resume"), "out.h5 has appeared")
    stop_at_once("--force")
    assert os.path.getsize("out.h5") == 0
    job.assert_resumes()


def test_a_live_job_cannot_be_resumed_and_a_dead_one_can(folder):
    job = LongJob(100)
    with running(*ON_CPU) as process:
        assert 0 < process.pause_midway() < job.count
        assert_refused(run(*JOB, "--resume"), "another job")
    job.assert_resumes()


@pytest.mark.parametrize("paused", [0, 2])
def test_the_others_do_the_share_of_a_paused_rank(folder, paused):
    job = LongJob(150)
    with running(*ON_CPU, ranks=4) as process:
        wait_until(checkpointed)
        os.kill(process.rank(paused), signal.SIGSTOP)
        at_pause = checkpointed()
        # It keeps its blocks, and the statuses of its last half second.
        wait_until(lambda: job.count - checkpointed() < (job.count - at_pause) / 5, 120)
        os.kill(process.rank(paused), signal.SIGCONT)
        assert process.wait(timeout=60) == 3
    assert job.assert_right() == job.count


def test_an_input_that_is_written_to_ends_the_run(folder):
    job = LongJob(100)
    with running(*ON_CPU) as process:
        assert 0 < process.pause_midway() < job.count
        with h5py.File("in.h5", "a") as file:
            file["A"][:] *= 2
        process.send_signal(signal.SIGCONT)
        assert "in.h5 was written to while it was read" in process.communicate(timeout=60)[1]
        assert process.returncode == 1
    assert 0 < job.assert_right("out.h5.partial") < job.count
