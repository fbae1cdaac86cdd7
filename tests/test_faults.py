"""File systems, GPUs and ranks that misbehave."""

import json
import os
import signal
import subprocess

import program
import pytest
from long_job import ON_CPU, SMALL_BLOCKS, LongJob, checkpointed, running
from program import assert_refused, faulty, helper, run
from slurm import wait_until

JOB = ["eigh", "in.h5", "out.h5"]


def assert_failed_once(done, *words):
    assert done.returncode == 1, done.stderr
    assert done.stderr.count("batchsolve: error:") == 1
    for word in [*words, "--resume"]:
        assert word in done.stderr


@pytest.mark.parametrize(
    ("fault", "rank", "write", "message"),
    [
        ("full", "0", "gather", "No space left on device"),
        ("full", "1", "direct", "rank 1: cannot write out.h5.partial: No space left"),
        ("io", "0", "direct", "Input/output error"),
        ("sync", "0", "direct", "Input/output error"),
    ],
)
def test_a_failed_write_ends_all_ranks_and_can_be_resumed(folder, fault, rank, write, message):
    job = LongJob(60)
    done = run(*JOB, *ON_CPU, "--write", write, ranks=3, env=faulty(fault, FAULT_RANK=rank))
    assert_failed_once(done, message)
    assert (checkpointed() > 0) == (fault != "sync")
    assert checkpointed() < job.count
    job.assert_resumes()


def test_a_dead_rank_ends_the_others(folder):
    job = LongJob(200)
    with running(*ON_CPU, ranks=3) as process:
        wait_until(checkpointed)
        os.kill(process.rank(1), signal.SIGKILL)
        assert process.wait(timeout=30) not in (0, 3)
    job.assert_resumes()


def on_standin(fault, *flags, ranks=1):
    env = {"CUDA_VISIBLE_DEVICES": "0,1", "STANDIN_FAULT": fault}
    return run(*JOB, "--device", "gpu", *flags, ranks=ranks, env=env, program=helper("batchsolve"))


def test_a_gpu_error_ends_all_ranks_and_the_cpu_can_resume(folder):
    job = LongJob(10)
    assert_failed_once(on_standin("error", *SMALL_BLOCKS, ranks=2), "fell off the bus")
    assert checkpointed() > 0
    job.assert_resumes()
    made = program.read("out.h5")[1]
    assert (made["device"], made["resumed_with"]) == ("gpu", b"cpu lapack")


def test_a_gpu_out_of_memory_shrinks_the_block(folder):
    job = LongJob(10)
    done = on_standin("memory", "--json")
    assert json.loads(done.stdout)["block_items"] > 100
    assert job.assert_right() == job.count


def test_nfs_is_gathered(folder):
    job = LongJob(5, n=100)
    done = run(*JOB, "--device", "cpu", ranks=3, env=faulty("nfs"))
    assert "gathered on rank 0, as out.h5 is on NFS" in done.stdout
    assert job.assert_right() == job.count


def test_a_file_system_without_locks(folder):
    job = LongJob(1)
    assert run(*JOB, *ON_CPU, "--time-limit", 0, env=faulty("no-locks")).returncode == 75
    job.assert_resumes(env=faulty("no-locks"), ranks=2)


@pytest.mark.parametrize("stale_copy", [False, True])
def test_an_output_that_only_rank_0_sees(folder, stale_copy):
    job = LongJob(5)
    flags = ["eigh", folder / "in.h5", "out.h5", *ON_CPU, "--resume"]
    os.mkdir("elsewhere")
    if stale_copy:
        assert run(*flags, "--time-limit", 0, cwd="elsewhere").returncode == 75

    def apart(*more):
        one = list(map(str, ["--bind-to", "none", program.PROGRAM, *flags, *more]))
        command = [
            "mpirun",
            "-n",
            "1",
            *one,
            ":",
            "-n",
            "2",
            "-wdir",
            folder / "elsewhere",
            *one[2:],
        ]
        env = program.environment(3) | {"TMPDIR": str(folder)}
        return subprocess.run(
            command, env=env, capture_output=True, text=True, timeout=60, check=False
        )

    assert_refused(apart("--write", "direct"), "rank 1", "does not see", "--write gather")
    assert not os.path.exists("out.h5.partial")
    assert json.loads(apart("--json").stdout)["write"] == "gather"
    assert job.assert_right() == job.count


def test_ranks_that_see_different_inputs_are_refused(folder):
    os.mkdir("elsewhere")
    for place, factor in [(".", 1), ("elsewhere", 2)]:
        program.write(f"{place}/in.h5", A=[[[factor]]])
    one = [program.PROGRAM, *JOB]
    command = ["mpirun", "-n", "1", *one, ":", "-n", "1", "-wdir", folder / "elsewhere", *one]
    env = program.environment(2) | {"TMPDIR": str(folder)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)
    assert_refused(done, "rank 1", "not the file that rank 0 sees")
