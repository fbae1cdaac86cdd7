"""What the program prints, and `generate`."""

import json
import os
import pty
import re
import subprocess

import h5py
import numpy as np
import program
import pytest
from marks import every_type
from matrices import adjoint, hermitian
from program import eigh, read, run, write


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--help"], ["eigh", "generate", "mpirun", "Exit codes"]),
        (["eigh", "--help"], ["--subset LO:HI", "--uplo lower|upper", "fused", "Examples"]),
        (["help", "generate"], ["--seed", "hermitian", "Examples"]),
    ],
)
def test_help(arguments, words):
    done = run(*arguments, ranks=2)
    assert (done.returncode, done.stdout.count("Usage:")) == (0, 1)
    assert all(word in done.stdout for word in words)


def test_json_summary():
    a = hermitian(20, 3, "float64")
    a[4:12, 0, 0] = np.nan
    output = eigh(a, "--items", "2:", "--device", "cpu", ranks=3, code=3)
    summary = output.summary
    assert (summary["device"], summary["method"]) == ("cpu", "simd")
    assert np.float32(summary["max_residual"]) == np.nanmax(output["residual"])
    assert set(summary["seconds"]) == {"total", "read", "solve", "write"}
    assert summary["first_failures"] == [{"item": i, "status": "nonfinite"} for i in range(4, 9)]
    assert eigh(a[:1], "--no-check").summary["max_residual"] is None


def test_text_summary_and_quiet(folder):
    write("in.h5", A=[np.eye(2), [[1, 0], [3, 4]]])
    done = run("eigh", "in.h5", "out.h5", "--quiet")
    assert (done.returncode, done.stderr) == (3, "")
    assert "1 ok, 1 not_hermitian" in done.stdout
    assert re.search("item 1 is not_hermitian.*--uplo", done.stdout)


def test_auto_says_why_it_took_the_cpu(folder):
    write("in.h5", A=np.eye(2))
    done = run("eigh", "in.h5", "out.h5", env={"CUDA_VISIBLE_DEVICES": ""})
    assert re.search("on the cpu, as .*(no NVIDIA driver|no GPU|without CUDA)", done.stderr)


def test_a_dry_run_needs_no_gpu_and_writes_nothing(folder):
    write("in.h5", A=hermitian((10, 100), 8, "complex64"))
    arguments = ["eigh", "in.h5", "out.h5", "--dry-run", "--device", "gpu", "--subset", "0:2"]
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    plan = json.loads(run(*arguments, "--json", "--memory", "300K", env=hidden).stdout)
    assert (plan["method"], plan["items"], plan["refusal"]) == ("fused", 1000, None)
    assert plan["datasets"]["eigenvectors"] == [10, 100, 8, 2]
    assert plan["output_bytes"] == 1000 * (2 * 4 + 16 * 8 + 1 + 4)
    assert 0 < plan["host_bytes"] <= 300 * 1024
    assert "/eigenvectors, complex64 (10, 100, 8, 2)" in run(*arguments, env=hidden).stdout
    assert os.listdir() == ["in.h5"]


def test_ranks_share_the_cores():
    cores = len(os.sched_getaffinity(0))
    a = hermitian(1000, 2, "float32")
    assert eigh(a, "--device", "cpu").summary["threads"] == cores
    assert eigh(a, "--device", "cpu", ranks=2).summary["threads"] == max(1, cores // 2)
    assert eigh(a, "--device", "cpu", "--threads", 5).summary["threads"] == 5


@pytest.mark.gpu
def test_ranks_on_one_gpu_are_seen_to_share_it():
    summary = eigh(hermitian(1000, 4, "float32"), "--gpus", "0", ranks=4).summary
    assert summary["devices"].startswith("1 GPU (")


def plans_for_one_rank_and_two(*flags, **env):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("A", (1 << 20, 16, 16), "complex64")
    job = ["eigh", "in.h5", "out.h5", "--dry-run", "--json", "--threads", 16, *flags]
    return [json.loads(run(*job, ranks=ranks, env=env).stdout) for ranks in (1, 2)]


def test_a_dry_run_with_no_gpu_plans_for_one_each(folder):
    alone, two = plans_for_one_rank_and_two("--device", "gpu", CUDA_VISIBLE_DEVICES="")
    assert two["host_bytes"] == alone["host_bytes"] > 0


@pytest.mark.gpu
def test_ranks_on_one_gpu_divide_its_buffers(folder):
    alone, shared = plans_for_one_rank_and_two("--gpus", 0)
    assert shared["block_items"] == alone["block_items"]
    assert shared["host_bytes"] == pytest.approx(alone["host_bytes"] / 2, rel=0.1)


def slow_job(count, ranks=1):
    run("generate", "hermitian", "in.h5", "--count", count, "--size", 48, "--type", "float32")
    flags = ["--device", "cpu", "--threads", 1]
    return program.command("eigh", "in.h5", "out.h5", *flags, ranks=ranks)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_terminal_gets_a_progress_bar(folder, ranks):
    screen, terminal = pty.openpty()
    environment = program.environment(ranks) | {"TERM": "xterm", "TMPDIR": str(folder)}
    with subprocess.Popen(
        slow_job(6000, ranks),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=environment,
    ) as job:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # how a terminal ends
            while True:
                shown += os.read(screen, 4096)
    os.close(screen)
    assert job.returncode == 0
    assert re.search(rb"\r\[#+ *\] +\d+%, [\d.]+k? items/s, 0:00:\d\d left", shown)


def test_a_log_gets_plain_lines(folder):
    with subprocess.Popen(slow_job(50_000), stderr=subprocess.PIPE) as job:
        line = next(line for line in job.stderr if b"%" in line)
        job.kill()
    assert re.fullmatch(rb"batchsolve: \d+%, \d+ of 50000 items, .* items/s, .* left\n", line)


def generate(kind, *flags, ranks=1):
    done = run("generate", kind, "made.h5", "--force", "--size", 5, *flags, ranks=ranks)
    assert done.returncode == 0, done.stderr
    return read("made.h5")[0]["A"]


@every_type
def test_generate_kinds(folder, dtype):
    flags = ["--count", 200, "--type", dtype]
    a, spd, general = (generate(kind, *flags) for kind in ["hermitian", "spd", "general"])
    assert (a.shape, a.dtype) == ((200, 5, 5), dtype)
    assert np.array_equal(a, adjoint(a))
    assert np.linalg.eigvalsh(a).min() < 0 < np.linalg.eigvalsh(spd).min()
    assert np.array_equal(spd, adjoint(spd))
    assert len(np.unique(general)) > 0.99 * general.size
    assert abs(general.real.std() - 3**-0.5) < 0.02


def test_generated_items_depend_only_on_the_seed_and_the_index(folder):
    long = generate("hermitian", "--count", 100_000, "--seed", 7, ranks=2)
    assert long.dtype == "complex64"
    assert np.array_equal(long, adjoint(long))
    assert np.array_equal(generate("hermitian", "--count", 3, "--seed", 7), long[:3])
    assert not np.any(generate("hermitian", "--count", 3, "--seed", 8) == long[:3])
    assert generate("hermitian", "--count", 0).shape == (0, 5, 5)
