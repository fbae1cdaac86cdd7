"""`doctor`, and the placement that it shows."""

import json
import os
import socket
import subprocess

import numpy as np
import pytest
from program import assert_refused, helper, run, why_no_gpu, write

HOST = socket.gethostname()


def doctor(gpus, ranks=1, code=0, **env):
    env["CUDA_VISIBLE_DEVICES"] = gpus
    done = run("doctor", "--json", ranks=ranks, env=env, program=helper("batchsolve"))
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


def gpus_of(report):
    return [rank["gpu"].removeprefix(f"GPU-{HOST[:31]}-") for rank in report["ranks"]]


def test_a_healthy_machine():
    done = run("doctor")
    assert done.returncode == 0, done.stdout
    for word in ["batchsolve 0.", "HDF5", "MPI", "OpenBLAS", f"host {HOST}", "CPU self-test ok"]:
        assert word in done.stdout
    assert ("jobs run on the CPU, as" in done.stdout) == bool(why_no_gpu())
    core = max(os.sched_getaffinity(0))
    bound = run("doctor", "--json", preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    assert json.loads(bound.stdout)["ranks"][0]["cores"] == str(core)


@pytest.mark.gpu
def test_a_real_gpu():
    done = run("doctor", "--json", ranks=2)
    assert done.returncode == 0, done.stdout
    report = json.loads(done.stdout)
    listed = subprocess.check_output(["nvidia-smi", "-L"], text=True)
    assert [bool(rank["gpu"]) and rank["gpu"] in listed for rank in report["ranks"]] == [True, True]
    assert report["gpus"][0]["tested"]
    assert "cuBLAS" in report["libraries"][-1]


def test_alone_it_tests_every_gpu():
    report = doctor("0,1,2")
    assert [gpu["tested"] for gpu in report["gpus"]] == 3 * [True]
    assert "2 of 3 GPUs are idle" in report["notes"][0]


def test_more_ranks_than_gpus_take_turns():
    assert gpus_of(doctor("4,7", ranks=3)) == ["4", "7", "4"]


def test_each_rank_gets_a_mig_instance_of_its_own():
    assert gpus_of(doctor("MIG-aa,MIG-bb", ranks=3)) == ["MIG-aa", "MIG-bb", "MIG-aa"]


def test_ranks_that_share_a_gpu_while_another_idles():
    report = doctor("0", ranks=2, code=1, SLURM_JOB_ID="1", SLURM_GPUS_ON_NODE="2")
    assert "1 of 2 GPUs is idle while ranks share one" in report["problems"][0]


@pytest.mark.parametrize(
    ("fault", "words"), [("no-code", "no code for"), ("no-library", "cuSOLVER")]
)
def test_an_unusable_gpu_is_one_problem(fault, words):
    assert words in doctor("0", code=1, STANDIN_FAULT=fault)["problems"][0]
    assert len(doctor("0", ranks=2, code=1, STANDIN_FAULT=fault)["problems"]) == 1


def test_a_job_without_gpus_is_healthy_unless_it_asked_for_some():
    assert "--gpus-per-node" in doctor("", SLURM_JOB_ID="1")["notes"][0]
    assert (
        "CUDA_VISIBLE_DEVICES"
        in doctor("", code=1, SLURM_JOB_ID="1", SLURM_GPUS_ON_NODE="1")["problems"][0]
    )


def test_a_driver_that_is_too_old():
    if "without CUDA" in run("doctor").stdout:
        pytest.skip("this build has no CUDA module")
    done = run(
        "doctor",
        env={"LD_LIBRARY_PATH": f"{helper('old_driver')}:{os.environ.get('LD_LIBRARY_PATH', '')}"},
    )
    assert done.returncode == 1
    assert "the driver is too old: it supports CUDA 10.1" in done.stdout


@pytest.mark.parametrize(
    ("env", "warning"),
    [
        ({"CUDA_VISIBLE_DEVICES": "0,1"}, "1 of 2 GPUs is idle"),
        (
            {
                "CUDA_VISIBLE_DEVICES": "",
                "SLURM_GPUS_PER_NODE": "a100:2",
                "SLURM_JOB_NUM_NODES": "1",
            },
            "has GPUs, but the job runs on the CPU",
        ),
        ({"CUDA_VISIBLE_DEVICES": "", "SLURM_NTASKS": "2"}, "2 tasks, but the job is one process"),
    ],
)
def test_waste_gets_a_warning(folder, env, warning):
    write("in.h5", A=np.eye(2))
    done = run(
        "eigh", "in.h5", "out.h5", "--quiet", "--json", env=env, program=helper("batchsolve")
    )
    assert warning in done.stderr
    assert len(json.loads(done.stdout)["warnings"]) == 1


def test_copies_of_rank_0_are_refused_with_one_message(folder):
    write("in.h5", A=np.eye(2))
    first, second = (
        run("eigh", "in.h5", "out.h5", env={"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": task})
        for task in "01"
    )
    assert_refused(first, "2 tasks", "--mpi=pmix")
    assert (second.returncode, second.stderr) == (2, "")
    assert os.listdir() == ["in.h5"]
