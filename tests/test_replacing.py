"""What --force and write_input may replace, and what the new file keeps of the old."""

import os
import signal
import stat
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from batchsolve import write_input
from long_job import ON_CPU, LongJob, checkpointed, running
from program import assert_refused, faulty, read, refusal, run, write
from slurm import wait_until

JOB = ["eigh", "in.h5", "out.h5"]
GENERATE = ["generate", "hermitian", "--count", 2, "--size", 2]
USERS_FILES = {
    "text": lambda name: Path(name).write_text("a week of work"),
    "other data": lambda name: write(name, A=np.eye(2), temperature=[1.0]),
}
INPUTS = {
    "by hand": lambda name: write(name, A=np.eye(2)),
    "generated": lambda name: run(*GENERATE, name),
}


def mode_of(name):
    return stat.S_IMODE(os.stat(name).st_mode)


@pytest.mark.parametrize("name", ["out.h5", "out.h5.partial"])
@pytest.mark.parametrize("kind", USERS_FILES | INPUTS)
def test_an_operation_replaces_no_file_of_the_user(folder, kind, name):
    write("in.h5", A=np.eye(2))
    (USERS_FILES | INPUTS)[kind](name)
    before = Path(name).read_bytes()
    for flags in [[], ["--force"]]:
        assert_refused(run(*JOB, *flags), name, "not an output", "remove")
    assert Path(name).read_bytes() == before


def test_a_job_does_not_replace_its_yaml(folder):
    write("in.h5", A=np.eye(2))
    Path("job.yaml").write_text("operation: eigh\ninput: in.h5\noutput: job.yaml\n")
    assert "not an output" in refusal("run", "job.yaml", "--force")


@pytest.mark.parametrize("kind", USERS_FILES | INPUTS)
def test_the_writers_of_inputs_replace_only_inputs(folder, kind):
    np.save("a.npy", np.eye(3))
    for command in [GENERATE, ["import", "--a", "a.npy", "--force"]]:
        Path("in.h5").unlink(missing_ok=True)
        (USERS_FILES | INPUTS)[kind]("in.h5")
        assert run(*command, "--force", "in.h5").returncode == (0 if kind in INPUTS else 2)
    if kind in USERS_FILES:
        before = Path("in.h5").read_bytes()
        with pytest.raises(FileExistsError, match="force=True"):
            write_input("in.h5", np.eye(4))
        assert Path("in.h5").read_bytes() == before
    os.chmod("in.h5", 0o640)
    write_input("in.h5", np.eye(4), force=kind in USERS_FILES)
    assert (read("in.h5")[0]["A"].shape, mode_of("in.h5")) == ((4, 4), 0o640)
    assert sorted(os.listdir()) == ["a.npy", "in.h5"]


@pytest.mark.parametrize("name", ["out.h5", "out.h5.partial"])
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444], ids=oct)
def test_only_force_replaces_an_output_which_keeps_its_mode(folder, name, mode):
    write("in.h5", A=np.eye(2))
    assert run("svd", "in.h5", "old.h5").returncode == 0
    os.rename("old.h5", name)
    os.chmod(name, mode)
    assert_refused(run(*JOB), name, "--force")
    assert run(*JOB, "--force").returncode == 0
    assert sorted(os.listdir()) == ["in.h5", "out.h5"]
    assert list(read("out.h5")[0]["eigenvalues"]) == [1, 1]
    assert mode_of("out.h5") == (mode if name == "out.h5" else mode | 0o600)


def test_a_stale_first_file_lends_nothing(folder):
    write("in.h5", A=np.eye(2))
    Path("linked").write_text("theirs")
    os.link("linked", "out.h5.partial.new")
    os.chmod("linked", 0o666)
    assert run(*JOB, umask=0o027).returncode == 0
    assert (mode_of("out.h5"), Path("linked").read_text()) == (0o640, "theirs")


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_old_partial_file_stays_until_there_are_new_results(folder, ranks):
    job = LongJob(10)
    assert run(*JOB, *ON_CPU, "--time-limit", 0).returncode == 75
    before = Path("out.h5.partial").read_bytes()
    failed = run(*JOB, *ON_CPU, "--force", ranks=ranks, env=faulty("sync"))
    assert (failed.returncode, "is kept" in failed.stderr) == (1, True)
    assert Path("out.h5.partial").read_bytes() == before
    assert sorted(os.listdir()) == ["in.h5", "out.h5.partial"]
    assert (
        run(*JOB, *ON_CPU, "--force", "--values-only", "--time-limit", 0, ranks=ranks).returncode
        == 75
    )
    assert "eigenvectors" not in read("out.h5.partial")[0]
    assert run(*JOB, *ON_CPU, "--force", ranks=ranks).returncode == 3
    assert job.assert_right() == job.count


def test_a_file_that_appears_under_a_forced_run_is_left_alone(folder):
    LongJob(100)
    with running(*ON_CPU, "--force") as job:
        wait_until(checkpointed)
        job.send_signal(signal.SIGSTOP)
        Path("out.h5").write_text("theirs")
        job.send_signal(signal.SIGCONT)
        assert job.wait(timeout=60) == 1
    assert Path("out.h5").read_text() == "theirs"


def test_closed_streams_leave_the_output_sound(folder):
    job = LongJob(60)
    with running(*ON_CPU, preexec_fn=lambda: os.closerange(0, 3)) as process:
        assert 0 < process.pause_midway() < job.count
        time.sleep(2)  # until a line of progress is due
        process.go_on()
        assert process.wait(timeout=120) == 3
    with h5py.File("out.h5"):
        assert job.assert_right() == job.count


@pytest.mark.parametrize("member", ["A/raw/spectra", "A/notes", "B/data/more", None])
def test_an_operand_s_name_does_not_make_other_data_an_operand(folder, member):
    with h5py.File("mine.h5", "w") as file:
        if member:
            file[member] = np.ones(5)
        else:
            file.attrs["temperature"] = 300
    with pytest.raises(FileExistsError):
        write_input("mine.h5", np.eye(2))
    flags = ["--count", 1, "--size", 2, "--force"]
    assert_refused(run("generate", "hermitian", "mine.h5", *flags), "other things")
