"""Jobs from YAML files, and the examples in configs/ and jobs/."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import program
import pytest
from dense_cases import OPERATIONS
from matrices import hermitian
from program import ROOT, assert_refused, read, run, write

JOB = "operation: eigh\ninput: in.h5\noutput: my out.h5\n"
CONFIGS = sorted((ROOT / "configs").glob("*.yaml"))


def test_each_operation_has_an_example_config():
    assert {config.stem for config in CONFIGS} >= {"eigh", *OPERATIONS}


@pytest.mark.parametrize("config", CONFIGS, ids=lambda p: p.name)
def test_each_example_config_runs_as_its_comment_says(folder, config):
    (folder / "configs").symlink_to(config.parent)
    commands = re.findall(r"^#   batchsolve (.*)", config.read_text(), re.MULTILINE)
    assert commands[-1] == f"run configs/{config.name}"
    for command in commands:
        done = run(*shlex.split(command))
        assert done.returncode == 0, done.stderr


def test_flags_override_keys(folder):
    a = hermitian(6, 4, "float64")
    write("in.h5", A=a)
    Path("job.yaml").write_text(
        JOB + "values_only: yes\nno-check: false\nsubset: 0:1\nitems: 1:3\n"
    )
    assert run("run", "--subset", "2:4", "job.yaml", ranks=2).returncode == 0
    datasets, _ = read("my out.h5")
    assert set(datasets) == {"eigenvalues", "status", "residual"}
    assert np.allclose(datasets["eigenvalues"], np.linalg.eigvalsh(a)[1:3, 2:4])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (JOB + "presicion: single", ["line 4", "'presicion'", "did you mean precision"]),
        (JOB.replace("output", "ouput"), ["line 3", "did you mean output"]),
        (JOB + "precision: half", ["line 4", "single|double"]),
        (JOB + "force: maybe", ["line 4", "true or false"]),
        (JOB + "input: other.h5", ["line 4", "line 2"]),
        (JOB + "options:\n  force: true", ["line 4", "nested"]),
        (JOB + "gpus: [0, 1", ["not valid YAML"]),
        (JOB + "---\n" + JOB, ["line 5", "one job"]),
        (JOB.replace("eigh", "generate"), ["line 1", "not an operation"]),
        ("- eigh", ["line 1", "key: value"]),
        ("", ["'operation'"]),
    ],
)
def test_a_bad_config(folder, text, words):
    Path("job.yaml").write_text(text)
    assert_refused(run("run", "job.yaml"), "job.yaml", *words)


def test_the_demo(folder):
    environment = program.environment(2) | {
        "BATCHSOLVE": str(program.PROGRAM),
        "TMPDIR": str(folder),
    }
    shown = subprocess.check_output(
        [ROOT / "jobs" / "demo.sh", "a folder"], env=environment, text=True
    )
    assert "200000 ok" in shown
    printed = np.array(re.findall(r"-?\d\.\d{4}", shown.split("==")[-1]), float).reshape(3, 8)
    assert np.allclose(printed, np.linalg.eigvalsh(read("a folder/in.h5")[0]["A"][:3]), atol=1e-4)
