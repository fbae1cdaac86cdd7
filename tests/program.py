"""Runs batchsolve as its users do."""

import functools
import json
import os
import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest
from measure import peak_bytes

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("BATCHSOLVE", ROOT / "build" / "batchsolve")).resolve()
DATA = Path(os.environ.get("BATCHSOLVE_TEST_DATA", ROOT.parent / "shared" / "data"))
SANITIZED = "BATCHSOLVE_SANITIZED" in os.environ
LIBRARY = PROGRAM.with_name("libbatchsolve.so")
needs_library = pytest.mark.skipif(SANITIZED, reason="a sanitized library suits no plain program")

# Tests may run as root in a container, and on fewer cores than ranks.
ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,openib,ofi,uct",
}

NONFINITE, NOT_HERMITIAN, NOT_POSITIVE_DEFINITE, SINGULAR, ILL_CONDITIONED = range(1, 6)
INACCURATE, SKIPPED, PENDING = 7, 8, 255
ALL = slice(None)


def helper(name):
    """One of the stand-ins that a build with BSV_TESTS makes. Its batchsolve has stand-in GPUs."""
    path = PROGRAM.parent / "standins" / name
    if not path.parent.exists():
        pytest.skip("the stand-ins are absent; build with -DBSV_TESTS=ON")
    assert path.exists()
    return path


def faulty(fault, **more):
    """ASan wants to be loaded first."""
    options = "verify_asan_link_order=0:detect_leaks=0"
    return {
        "LD_PRELOAD": str(helper("libfaults.so")),
        "FAULT": fault,
        "ASAN_OPTIONS": options,
        **more,
    }


def command(*arguments, ranks=1, program=PROGRAM):
    launcher = ["mpirun", "-n", str(ranks), "--bind-to", "none"] if ranks > 1 else []
    return [*launcher, str(program), *map(str, arguments)]


def environment(ranks=1):
    """MPI's own allocations would drown the leak check."""
    return ENVIRONMENT | ({"ASAN_OPTIONS": "detect_leaks=0"} if ranks > 1 else {})


def run(*arguments, ranks=1, timeout=300, env=None, program=PROGRAM, **options):
    # Two mpiruns that start together race to create a shared session folder.
    with tempfile.TemporaryDirectory() as session:
        return subprocess.run(
            command(*arguments, ranks=ranks, program=program),
            env=environment(ranks) | {"TMPDIR": session} | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
            **options,
        )


@functools.cache
def why_no_gpu():
    """None if the program finds a GPU."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder) / "in.h5", A=np.eye(2))
        done = run("eigh", "in.h5", "out.h5", "--dry-run", "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    plan = json.loads(done.stdout)
    return None if plan["device"] == "gpu" else plan["device_reason"]


@functools.cache
def has_cudss():
    cudss = json.loads(run("doctor", "--json").stdout)["cudss"]
    return bool(cudss and cudss["found"])


def write(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, data in datasets.items():
            file[name] = data
    return path


@dataclass
class Output:
    summary: dict
    datasets: dict
    attributes: dict
    log: str

    def __getitem__(self, name):
        return self.datasets[name]


def read(path):
    with h5py.File(path, "r") as file:
        names = []
        file.visit(names.append)
        datasets = {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}
        return datasets, dict(file.attrs)


def solve_file(operation, source, *flags, ranks=1, code=0, **options):
    """Runs a job to its end, and checks that the summary and exit code match the file."""
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "out.h5"
        done = run(operation, source, target, "--json", *flags, ranks=ranks, **options)
        assert done.returncode == code, done.stderr + done.stdout
        assert os.listdir(folder) == ["out.h5"]
        output = Output(json.loads(done.stdout), *read(target), done.stderr)
    status = np.ravel(output["status"])
    assert output.summary["items"] == status.size
    assert list(output.summary["status_counts"].values()) == list(np.bincount(status, minlength=10))
    assert output.summary["ranks"] == ranks
    return output


def eigh(a, *flags, **options):
    with tempfile.TemporaryDirectory() as folder:
        return solve_file("eigh", write(Path(folder) / "in.h5", A=a), *flags, **options)


def assert_same_bits(left, right, items=ALL):
    assert left.datasets.keys() == right.datasets.keys()
    assert items is ALL or left["status"][items].size > 0
    for name in left.datasets:
        assert left[name][items].tobytes() == right[name][items].tobytes(), name


def assert_refused(done, *words):
    """Exit code 2, and one message that holds all the words."""
    assert done.returncode == 2, done.stderr
    messages = [line for line in done.stderr.splitlines() if line.startswith("batchsolve: error:")]
    assert len(messages) == 1, done.stderr
    for word in words:
        assert str(word) in messages[0]
    assert "HDF5-DIAG" not in done.stderr
    assert done.stdout == ""


def refusal(*arguments, **options):
    """The message of a command that is refused."""
    done = run(*arguments, **options)
    assert_refused(done)
    return done.stderr


def limited(kind, limit):
    """Options of `run` for a process under one of the limits of `ulimit`."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (limit, limit))}


def peak_memory(*arguments):
    return peak_bytes(command(*arguments))


def write_script(name, body):
    """Writes an executable shell script, such as a stand-in for another program."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
