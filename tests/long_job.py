"""A job that takes long enough to be interrupted, and ways to watch and disturb it."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import program
from matrices import hermitian
from program import PENDING, read, run, solve_file, write
from slurm import wait_until

SMALL_BLOCKS = ["--threads", 1, "--memory", "1M"]
ON_CPU = ["--device", "cpu", *SMALL_BLOCKS]


class LongJob:
    """Its items repeat, so that the uninterrupted result costs little. Item 5 is not finite."""

    def __init__(self, repeats=40, name="in.h5", device="cpu", n=40):
        distinct = hermitian(101, n, "float32")
        distinct[5, 0, 0] = np.nan
        write(name, A=np.tile(distinct, (repeats, 1, 1)))
        self.count = 101 * repeats
        self.expected = solve_file("eigh", name, "--items", ":101", "--device", device, code=3)

    def assert_right(self, path="out.h5"):
        """Bit for bit, in all items that are not pending. Returns how many those are."""
        datasets, _ = read(path)
        done = np.flatnonzero(datasets["status"] != PENDING)
        for name, expected in self.expected.datasets.items():
            assert datasets[name][done].tobytes() == expected[done % 101].tobytes(), name
        return len(done)

    def assert_resumes(self, *flags, **options):
        kept = self.assert_right("out.h5.partial")
        assert kept < self.count
        done = run("eigh", "in.h5", "out.h5", "--resume", "--json", *(flags or ON_CPU), **options)
        assert done.returncode == 3, done.stderr
        summary = json.loads(done.stdout)
        assert summary["solved"] == self.count - kept
        assert summary["status_counts"]["nonfinite"] == self.count // 101
        assert self.assert_right() == self.count
        assert not os.path.exists("out.h5.partial")
        return summary


def checkpointed(path="out.h5.partial"):
    """The items that are done, or the ranges in a job of sums."""
    try:
        with h5py.File(path) as file:
            return int(np.sum(file.get("progress/done", file["status"])[()] != PENDING))
    except FileNotFoundError:
        return 0


def last_write():
    try:
        return os.stat("out.h5.partial").st_mtime_ns
    except FileNotFoundError:
        return None


def children_of(pid):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int((entry / "stat").read_text().rsplit(")", 1)[1].split()[1]) == pid:
                found.append(int(entry.name))
    return found


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Running(subprocess.Popen):
    def rank(self, number):
        """Its process id."""
        if self.args[0] != "mpirun":
            return self.pid
        mark = f"OMPI_COMM_WORLD_RANK={number}".encode()

        def find():
            for pid in children_of(self.pid):
                if mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                    return pid
            return None

        return wait_until(find)

    def ranks(self):
        return children_of(self.pid) if self.args[0] == "mpirun" else [self.pid]

    def go_on(self):
        if self.poll() is None:
            send(self.ranks(), signal.SIGCONT)

    def wait_for_a_write(self):
        before = last_write()
        wait_until(lambda: last_write() != before or self.poll() is not None, pause=0.002)

    def pause_midway(self):
        """Stops the ranks of a new job after its first checkpoint. Returns the items done, or 0 if
        it ended. Checkpoints go by the clock, and a fast machine would finish before the first, so
        the ranks run in short turns. These grow, for a slow machine."""
        before, turn = checkpointed(), 0.001
        self.wait_for_a_write()
        ranks = self.ranks()
        while self.poll() is None:
            send(ranks, signal.SIGSTOP)
            time.sleep(0.05)
            if (done := checkpointed()) > before:
                return done
            assert turn < 10, "no checkpoint came"
            send(ranks, signal.SIGCONT)
            time.sleep(turn := 1.1 * turn)
        return 0

    def kill_all(self):
        if self.poll() is not None:
            return
        self.send_signal(signal.SIGSTOP)  # so that it starts no rank that we miss
        send(children_of(self.pid), signal.SIGKILL)
        self.kill()


@contextlib.contextmanager
def running(*flags, ranks=1, env=None, **options):
    command = program.command("eigh", "in.h5", "out.h5", *flags, ranks=ranks)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with tempfile.TemporaryDirectory() as session:
        shared = {"TMPDIR": session, "OMPI_MCA_btl_vader_backing_directory": session}
        with Running(
            command,
            env=program.environment(ranks) | shared | (env or {}),
            text=True,
            **pipes | options,
        ) as job:
            try:
                yield job
            finally:
                job.kill_all()
