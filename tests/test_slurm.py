"""Every script of jobs/ through sbatch, and placement under both launchers."""

import json
import os
import time
from pathlib import Path

import numpy as np
import pytest
from campaigns import assert_same, listed, one_run, spd, write_steps
from long_job import SMALL_BLOCKS, LongJob, checkpointed
from manual import blocks_of
from program import ROOT, SANITIZED, helper, read, write_script
from slurm import UnavailableError, private_cluster, wait_until

pytestmark = pytest.mark.xdist_group("slurm")
JOBS = ROOT / "jobs"
TWO_BY_TWO = ["--nodes=2", "--ntasks-per-node=2", "--cpus-per-task=2"]


@pytest.fixture(scope="module")
def started_cluster():
    if SANITIZED:
        pytest.skip("the plain build goes through Slurm")
    try:
        with private_cluster() as started:
            started.environment["BATCHSOLVE"] = str(helper("batchsolve"))
            yield started
    except UnavailableError as reason:
        pytest.skip(f"the private Slurm cannot start: {reason}")


@pytest.fixture
def cluster(started_cluster, folder):
    yield started_cluster
    started_cluster.cancel_all()


def json_in(log):
    return next(json.loads(line) for line in log.splitlines() if line.startswith("{"))


def test_the_commands_of_the_manual(cluster, folder):
    os.symlink(JOBS, "jobs")
    path = {"PATH": f"{helper('batchsolve').parent}:{cluster.environment['PATH']}"}
    check, submit = (text for _, text in blocks_of("clusters.md") if "batchsolve " in text)
    assert "stand-in" in cluster.command("bash", "-ec", check, env=path).stdout
    job = cluster.command("bash", "-ec", submit, env=path).stdout.split()[-1]
    codes, log = cluster.finish(job)
    assert codes == [0]
    assert "100000 ok" in log


def test_every_script_has_a_test():
    source = Path(__file__).read_text()
    assert {f'"{script.name}"' in source for script in JOBS.glob("*.sbatch")} == {True}


@pytest.mark.parametrize(
    ("script", "ranks", "devices"),
    [
        ("one_node.sbatch", 1, "1 GPU (stand-in) on 1 node"),
        ("many_nodes.sbatch", 8, "8 GPUs (stand-in) on 2 nodes"),
    ],
)
def test_a_script_as_it_is(cluster, script, ranks, devices):
    job = LongJob(30, "my input.h5")
    codes, log = cluster.finish(
        cluster.submit(JOBS / script, "eigh", "my input.h5", "it's out.h5", "--json")
    )
    assert codes == [3], log
    summary = json_in(log)
    assert (summary["ranks"], summary["devices"], summary["warnings"]) == (ranks, devices, [])
    assert job.assert_right("it's out.h5") == job.count


def test_the_array_covers_every_file_once(cluster):
    os.mkdir("my inputs")
    # Stand-in GPUs use LAPACK, as the CPU's reference run does only above n = 16.
    jobs = {f"file {i}.h5": LongJob(1, f"my inputs/file {i}.h5", n=17 + i) for i in range(6)}
    codes, log = cluster.finish(
        cluster.submit(JOBS / "array.sbatch", "eigh", "my inputs", "my results")
    )
    assert set(codes) <= {0, 3}, log  # a task may have no file
    assert log.count("running on the gpu") == len(jobs)
    for name, job in jobs.items():
        assert job.assert_right(f"my results/{name}") == job.count


def test_a_campaign_goes_on_after_a_failed_task_and_is_merged(cluster):
    a = spd((10, 3), n=17)
    a[4, 1] = np.nan
    pattern = write_steps(A=a)
    good = Path("steps/7.h5").read_bytes()
    Path("steps/7.h5").write_bytes(good[:2000])
    script = [JOBS / "campaign.sh", "eigh", pattern, "it's out.h5", "--values-only"]
    array, merge = cluster.command(*script).stdout.split()
    codes, log = cluster.finish(array)
    assert (sorted(codes), "steps/7.h5 is truncated" in log) == ([0, 0, 0, 2], True), log
    cluster.finish(merge)
    assert not Path("it's out.h5").exists()

    Path("steps/7.h5").write_bytes(good)
    array, merge = cluster.command(*script).stdout.split()
    codes, log = cluster.finish(merge)
    assert codes == [3], log + cluster.finish(array)[1]
    assert cluster.finish(array)[1].count("running on the gpu") == 1
    assert_same("it's out.h5", one_run("eigh", "--values-only", "--device", "cpu", A=a))
    assert listed("it's out.h5") == [f"steps/{k}.h5" for k in range(10)]
    assert not Path("it's out.h5.parts").exists()


def test_the_workstation_script_inside_an_allocation(cluster):
    job = LongJob(3)
    command = f"RANKS=4 '{JOBS}/workstation.sh' eigh in.h5 out.h5 --write gather"
    codes, log = cluster.finish(cluster.submit(*TWO_BY_TWO, "--gpus-per-node=2", "--wrap", command))
    assert codes == [3], log
    assert "4 GPUs (stand-in) on 2 nodes" in log
    assert job.assert_right() == job.count


def test_a_signal_a_requeue_and_the_resume(cluster):
    job = LongJob(250)
    arguments = [JOBS / "requeue.sbatch", "eigh", "in.h5", "out.h5", *SMALL_BLOCKS]
    number = cluster.submit(*TWO_BY_TWO, "--gpus-per-node=2", *arguments)
    wait_until(checkpointed)
    cluster.command("scancel", "--signal=USR1", number)
    wait_until(lambda: cluster.facts(number, "JobState") == ["PENDING"])
    assert 0 < job.assert_right("out.h5.partial") < job.count
    # Slurm would wait 2 minutes, to be clear of the last run's credentials, which count in seconds.
    time.sleep(1.5)
    cluster.command("scontrol", "update", f"JobId={number}", "StartTime=now")
    codes, log = cluster.finish(number)
    assert codes == [3], log
    assert "stopped" in log
    assert "resuming out.h5.partial" in log
    assert job.assert_right() == job.count
    assert read("out.h5")[1]["ranks"] == 4


def test_a_dead_rank_on_the_other_node_ends_the_job(cluster):
    job = LongJob(250)
    write_script("rank.sh", f'echo $$ > "pid$SLURM_PROCID"\nexec \'{helper("batchsolve")}\' "$@"')
    arguments = [JOBS / "many_nodes.sbatch", "eigh", "in.h5", "out.h5", *SMALL_BLOCKS]
    number = cluster.submit(
        *TWO_BY_TWO, "--gpus-per-node=2", *arguments, env={"BATCHSOLVE": "./rank.sh"}
    )
    wait_until(checkpointed)
    os.kill(int(Path("pid3").read_text()), 9)
    assert cluster.finish(number)[0] != [3]
    job.assert_resumes()


@pytest.mark.parametrize(
    ("launcher", "gpus", "distinct"),
    [
        ("srun --mpi=pmix", "--gpus-per-task=1", 4),
        ("srun --mpi=pmix", "--gres=gpu:2", 4),
        ("srun --mpi=pmix", "--gpus-per-node=1", 2),
        ("mpirun --bind-to none", "--gpus-per-node=2", 4),
        ("mpirun --bind-to none", "--gpus-per-task=1", 3),
    ],
)
def test_placement(cluster, launcher, gpus, distinct):
    command = f'{launcher} "$BATCHSOLVE" doctor --json'
    codes, log = cluster.finish(cluster.submit(*TWO_BY_TWO, "--ntasks=4", gpus, "--wrap", command))
    report = json_in(log)
    assert [rank["host"] for rank in report["ranks"]] == ["n1", "n1", "n2", "n2"]
    assert len({rank["gpu"] for rank in report["ranks"]}) == distinct
    assert codes == [1 if distinct == 3 else 0]
    assert ("not --gpus-per-task" in log) == (distinct == 3)


def test_srun_without_pmix_is_refused(cluster):
    LongJob(1)
    command = 'srun --mpi=none "$BATCHSOLVE" eigh in.h5 out.h5'
    codes, log = cluster.finish(cluster.submit(*TWO_BY_TWO, "--wrap", command))
    assert codes == [2]
    assert log.count("--mpi=pmix") == 1
    assert not list(Path().glob("out.h5*"))
