"""Inputs and partial files that are changed, moved and copied: no item is ever ok and wrong."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import program
import pytest
from long_job import ON_CPU, running
from matrices import hermitian
from program import PENDING, assert_refused, read, refusal, run, write
from stored import growing, join

JOB = ["eigh", "in.h5", "out.h5", *ON_CPU]
PARTS, EACH, SIZE = 24, 100, 32
KINDS = ["plain", "compressed", "virtual", "raw", "link"]


class Input:
    """A long job in one of the ways to store it. `files` hold its numbers."""

    def __init__(self, kind):
        distinct = hermitian(EACH, SIZE, "float32")
        self.a = np.concatenate([(1 + part / 8) * distinct for part in range(PARTS)])
        self.values = np.concatenate(
            [(1 + part / 8) * np.linalg.eigvalsh(distinct) for part in range(PARTS)]
        )
        self.kind, self.files = kind, [f"{part}.h5" for part in range(PARTS)]
        if kind in ("virtual", "raw"):
            for name, a in zip(self.files, np.split(self.a, PARTS), strict=True):
                self.store(name, a)
        else:
            self.files = ["data.h5" if kind == "link" else "in.h5"]
            self.store(self.files[0], self.a)
        if kind == "virtual":
            join("in.h5", self.files, EACH, dtype="f4", item=(SIZE, SIZE))
        if kind == "link":
            write("in.h5", A=h5py.ExternalLink("data.h5", "/A"))
        if kind == "raw":
            with h5py.File("in.h5", "w") as file:
                pieces = [(name, 0, self.a.nbytes // PARTS) for name in self.files]
                file.create_dataset("A", self.a.shape, "f4", external=pieces)

    def store(self, name, a):
        if self.kind == "raw":
            return a.tofile(name)
        with h5py.File(name, "w") as file:
            chunked = {"chunks": (10, SIZE, SIZE), "compression": 1}
            file.create_dataset("A", data=a, **chunked if self.kind == "compressed" else {})

    def edit(self, name):
        """In place, so that its size stays, and with its modification time put back."""
        before = os.stat(name)
        if self.kind == "raw":
            np.memmap(name, "f4")[:] *= 3
        else:
            with h5py.File(name, "r+", locking=False) as file:
                file["A"][:] *= 4
        os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))

    def replace(self, name):
        self.edit(shutil.copy2(name, "new"))
        os.replace("new", name)

    def assert_never_wrong(self):
        judged = 0
        for name in ["out.h5", "out.h5.partial", "copy.h5", "copy.h5.partial"]:
            if os.path.exists(name):
                found = read(name)[0]
                ok = found["status"] == 0
                assert np.all(ok | (found["status"] == PENDING))
                assert np.allclose(found["eigenvalues"][ok], self.values[ok], atol=1e-3), name
                assert np.allclose(np.linalg.norm(found["eigenvectors"][ok], axis=1), 1), name
                judged += ok.sum()
        assert judged > 0


def copy_slowly(source, target, job, order):
    """Page by page, while the job goes on."""
    with open(source, "rb", buffering=0) as old, open(target, "wb") as new:
        offsets = order(list(range(0, os.fstat(old.fileno()).st_size, 1 << 16)))
        for i, offset in enumerate(offsets):
            if i == len(offsets) * 4 // 5:
                job.send_signal(signal.SIGCONT)
                job.wait(timeout=120)
            os.pwrite(new.fileno(), os.pread(old.fileno(), 1 << 16, offset), offset)


@pytest.mark.parametrize("seed", range(15))
def test_any_change_at_any_moment(folder, seed):
    rng = random.Random(seed)
    given = Input(KINDS[seed % len(KINDS)])
    name = rng.choice(given.files)
    change = [
        given.edit,
        given.replace,
        lambda name: os.rename(name, "moved") if rng.random() < 0.5 else os.remove(name),
    ][seed % 3]
    with running(*ON_CPU, ranks=rng.choice([1, 1, 2])) as job:
        assert 0 < job.pause_midway() < len(given.a)
        shutil.copy("out.h5.partial", "copy.h5.partial")
        if is_killed := rng.random() < 0.3:
            job.kill_all()
            job.wait()
        elif rng.random() < 0.7:  # so that it reads during the change
            job.go_on()
        change(name)
        job.go_on()
        job.communicate(timeout=120)
    assert job.returncode in ([-signal.SIGKILL] if is_killed else [0, 1])
    assert os.path.exists("out.h5" if job.returncode == 0 else "out.h5.partial")
    given.assert_never_wrong()
    for output in ["out.h5", "copy.h5"]:
        assert run("eigh", "in.h5", output, *ON_CPU, "--resume").returncode == 2
    given.assert_never_wrong()


@contextlib.contextmanager
def paused():
    with running(*ON_CPU) as job:
        assert 0 < job.pause_midway() < PARTS * EACH
        yield job


@pytest.mark.parametrize("change", ["moved", "deleted", "edited", "replaced"])
@pytest.mark.parametrize("kind", ["virtual", "raw"])
def test_a_source_that_changes_ends_the_run(folder, kind, change):
    given = Input(kind)
    last = given.files[-1]
    with paused() as job:
        {
            "moved": lambda name: os.rename(name, "moved"),
            "deleted": os.remove,
            "edited": given.edit,
            "replaced": given.replace,
        }[change](last)
        job.send_signal(signal.SIGCONT)
        assert (last in job.communicate(timeout=60)[1], job.returncode) == (True, 1)
    given.assert_never_wrong()
    assert read("out.h5.partial")[0]["status"][-1] == PENDING


@pytest.mark.parametrize("order", [list, lambda pages: pages[::-1]], ids=["forwards", "backwards"])
def test_a_copy_of_a_running_job_resumes_rightly(folder, order):
    given = Input("plain")
    with paused() as job:
        copy_slowly("out.h5.partial", "copy.h5.partial", job, order)
    if order is list:
        given.assert_never_wrong()
    assert run("eigh", "in.h5", "copy.h5", *ON_CPU, "--resume").returncode == 0
    copy, whole = read("copy.h5")[0], read("out.h5")[0]
    # A residual that the copy missed cannot be told from a true 0.
    copy["residual"] = np.where(copy["residual"] == 0, whole["residual"], copy["residual"])
    assert all(np.array_equal(copy[name], data) for name, data in whole.items())


def stop_at_once(*flags):
    job = ["eigh", "in.h5", "out.h5", "--device", "cpu", "--memory", "40K", *flags]
    assert run(*job, "--time-limit", 0).returncode == 75
    return [*job, "--resume"]


def test_a_trusted_input_is_checked_against_the_results(folder):
    a = hermitian(3000, 2, "float64")
    write("in.h5", A=a)
    resume = stop_at_once()
    before = os.stat("in.h5")
    for item, code in [(1, 2), (2998, 0)]:  # neither is sampled, and only the first was solved
        with h5py.File("in.h5", "r+") as file:
            file["A"][:] = a
            file["A"][item] *= 2
            now = file["A"][()]
        os.utime("in.h5", ns=(before.st_atime_ns, before.st_mtime_ns))
        assert "--trust-input" in refusal(*resume)
        assert run(*resume, "--trust-input").returncode == code
    assert np.allclose(read("out.h5")[0]["eigenvalues"], np.linalg.eigvalsh(now))


@pytest.mark.parametrize("kind", ["link", "symbolic link", "series"])
def test_every_file_on_the_way_is_stamped(folder, kind):
    a = hermitian(3000, 2, "float64")
    write("0.h5", A=a)
    a[2998] *= 2
    write("other.h5", A=a)
    if kind == "series":
        growing("in.h5", [("%b.h5", (0, 3000, 3000), False)])
    else:
        write("in.h5", A=h5py.ExternalLink("middle.h5", "/A"))
        os.symlink("0.h5", "middle.h5") if kind == "symbolic link" else write(
            "middle.h5", A=h5py.ExternalLink("0.h5", "/A")
        )
    resume = stop_at_once()
    if kind == "series":
        shutil.copy2("other.h5", "0.h5")
    else:
        os.remove("middle.h5")
        os.symlink("other.h5", "middle.h5") if kind == "symbolic link" else write(
            "middle.h5", A=h5py.ExternalLink("other.h5", "/A")
        )
    assert "has changed" in refusal(*resume)


def test_a_resumed_job_reads_its_input_as_before(folder):
    with h5py.File("in.h5", "w") as file:
        file.update({"A/indptr": [0, 2, 3], "A/indices": [0, 1, 1], "B": np.eye(2)})
        file.create_dataset("A/data", (3000, 3), "f8", chunks=(1000, 3))[:1000] = [1, 0, 2]
    stop_at_once(
        "--uplo",
        "full",
        "--b",
        "none",
        "--order",
        "column",
        "--sparse-format",
        "csc",
        "--unwritten-as-fill",
    )
    done = run("eigh", "in.h5", "out.h5", "--resume", "--order", "column", "--json")
    assert json.loads(done.stdout)["status_counts"]["ok"] == 3000


@pytest.mark.parametrize(("item", "code"), [(None, 0), (2998, 2)])
def test_ranks_with_copies_of_their_own(folder, item, code):
    a = hermitian(3000, 2, "float64")
    write("in.h5", A=a)
    os.mkdir("elsewhere")
    shutil.copy("in.h5", "elsewhere")
    if item:
        with h5py.File("elsewhere/in.h5", "r+") as file:
            file["A"][item] *= 2
    one = [program.PROGRAM, "eigh", "in.h5", "out.h5", "--device", "cpu"]
    command = ["mpirun", "-n", "1", *one, ":", "-n", "1", "-wdir", folder / "elsewhere", *one]
    env = program.environment(2) | {"TMPDIR": str(folder)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == code, done.stderr
    if item:
        assert_refused(done, "not the file that rank 0 sees")
    assert Path("out.h5").exists() == (code == 0)
