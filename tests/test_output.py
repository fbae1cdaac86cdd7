"""The output file, from its first moment to its last."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import program
import pytest
from eigh_reference import assert_eigenpairs
from matrices import hermitian
from program import PENDING, assert_refused, read, run, write


def test_layout_and_provenance(folder):
    name = 'it\'s "in" $HOME; é.h5'
    write(name, A=hermitian((2, 3), 4, "complex64"))
    arguments = ["eigh", name, "out.h5", "--subset", "1:3", "--device", "cpu"]
    assert run(*arguments).returncode == 0
    with h5py.File("out.h5") as file:
        assert {key: (item.shape, item.dtype) for key, item in file.items()} == {
            "eigenvalues": ((2, 3, 2), "float32"),
            "eigenvectors": ((2, 3, 4, 2), "complex64"),
            "status": ((2, 3), "uint8"),
            "residual": ((2, 3), "float32"),
        }
        flags = file["status"].attrs
        assert dict(zip(flags["flag_values"], flags["flag_meanings"].split(), strict=True)) == {
            0: "ok",
            1: "nonfinite",
            2: "not_hermitian",
            3: "not_positive_definite",
            4: "singular",
            5: "ill_conditioned",
            6: "no_convergence",
            7: "inaccurate",
            8: "skipped",
            9: "undefined",
            255: "pending",
        }
        assert file.id.get_create_plist().get_version()[0] == 0  # a superblock that 1.8 reads
        made = dict(file.attrs)
    assert (made["format_version"], made["operation"], made["ranks"]) == (1, "eigh", 1)
    assert (made["method"], made["device"]) == ("simd", "cpu")
    assert f"batchsolve {made['version']}\n" == run("--version").stdout
    assert shlex.split(made["command"])[1:] == arguments
    assert made["input"] == str(folder / name)
    assert json.loads(made["options"])["subset"] == [1, 3]
    assert all(library in made["libraries"] for library in ["HDF5", "MPI", "OpenBLAS"])
    assert 0 < made["seconds_solve"] < made["seconds_total"]


def test_a_name_that_is_not_utf8_still_gives_valid_json_and_attributes(folder):
    name = os.fsdecode(b"caf\xe9.h5")
    write(name, A=np.eye(2))
    summary = json.loads(run("eigh", name, "out.h5", "--json").stdout)
    assert summary["inputs"]["A"]["file"] == "caf?.h5"
    assert read("out.h5")[1]["input"].endswith("caf?.h5")


@contextlib.contextmanager
def paused_midway():
    """A job that has checkpointed some items and not others, and its input."""
    a = np.tile(hermitian(100, 48, "float32"), (120, 1, 1))
    write("in.h5", A=a)
    flags = ["--device", "cpu", "--threads", 1, "--force", "--quiet", "--memory", "1M"]
    command = program.command("eigh", "in.h5", "out.h5", *flags)
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as job:
        try:
            while not (os.path.exists("out.h5.partial") and checkpointed()):
                assert job.poll() is None
                time.sleep(0.02)
            job.send_signal(signal.SIGSTOP)
            yield job, a
        finally:
            job.kill()


def checkpointed():
    with h5py.File("out.h5.partial") as file:
        return file["status"][0] == 0


def test_a_killed_run_leaves_a_valid_partial_file_and_the_old_output(folder):
    Path("out.h5").touch()
    with paused_midway() as (_, a):
        assert_refused(run("eigh", "in.h5", "out.h5", "--force"), "another job")
    assert os.path.getsize("out.h5") == 0
    datasets, attributes = read("out.h5.partial")
    assert set(datasets["status"]) == {0, PENDING}
    done = np.flatnonzero(datasets["status"] == 0)
    assert_eigenpairs(a, program.Output({}, datasets, attributes, ""), good=done[::-7])
    assert run("eigh", "in.h5", "out.h5", "--force", "--items", ":1").returncode == 0


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda: os.truncate("in.h5", 4096), "finished items are in out.h5.partial"),
        (lambda: os.remove("out.h5.partial"), "removed or replaced"),
    ],
    ids=["input cut short", "partial file removed"],
)
def test_a_mishap_fails_the_run(folder, mishap, message):
    with paused_midway() as (job, _):
        mishap()
        job.send_signal(signal.SIGCONT)
        assert job.wait(timeout=120) == 1
        assert message in job.stderr.read()
    assert not os.path.exists("out.h5")


def test_a_damaged_chunk_ends_every_rank_with_one_message(folder):
    with h5py.File("in.h5", "w") as file:
        dataset = file.create_dataset(
            "A", data=hermitian(3000, 4, "float64"), chunks=(10, 4, 4), compression="gzip"
        )
        dataset.id.write_direct_chunk((2000, 0, 0), b"not gzip")
    done = run(
        "eigh", "in.h5", "out.h5", "--memory", "100K", "--device", "cpu", ranks=3, timeout=30
    )
    assert done.returncode == 1
    assert done.stderr.count("batchsolve: error:") == 1
    assert "in.h5: /A: cannot read" in done.stderr
    assert "HDF5-DIAG" not in done.stderr
    status = read("out.h5.partial")[0]["status"]
    assert np.all(status[:1000] == 0)
    assert np.all(status[2000:2010] == PENDING)
