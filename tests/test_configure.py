"""What configuring says when something is missing or too old."""

import os
import shutil
import subprocess

import pytest
from installed import SUITESPARSE_HEADERS, hiding_suitesparse
from program import ROOT, SANITIZED, write_script

pytestmark = pytest.mark.skipif(
    SANITIZED or not shutil.which("cmake"), reason="it needs CMake, and no build"
)


def configure(*flags):
    """The exit code, and all that was printed, on one line."""
    command = ["cmake", "-S", ROOT, "-B", "build", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(
    ("release", "complaint", "reason"),
    [
        ("10.1", "", "CUDA 10.1 ({nvcc}) is too old"),
        ("12.4", "fatal error: cusolverDn.h: No such file", "is installed without cusolver"),
        (
            "12.0",
            "error: #error -- unsupported GNU version!",
            "cannot use this C++ compiler (error: #error",
        ),
    ],
)
def test_an_unusable_toolkit_is_named_with_the_remedy(
    folder, monkeypatch, release, complaint, reason
):
    nvcc = folder / "nvcc"
    write_script(
        nvcc, f"[ $1 = --version ] && exec echo release {release}\necho '{complaint}' >&2\nexit 1"
    )
    monkeypatch.setenv("CUDACXX", str(nvcc))
    for wish, code in [("AUTO", 0), ("ON", 1)]:
        outcome, printed = configure(f"-DBSV_CUDA={wish}")
        assert outcome == code
        assert reason.format(nvcc=nvcc) in printed
        assert "environment.yml" in printed


def test_missing_libraries_are_listed_and_then_found_through_module_variables(folder, monkeypatch):
    hidden = ["-DBSV_CUDA=OFF", hiding_suitesparse()]
    code, printed = configure(*hidden)
    assert code == 1
    assert "SuiteSparse (klu.h" in printed
    assert "-c conda-forge suitesparse=7" in printed
    shutil.copytree(SUITESPARSE_HEADERS[0], "module")
    monkeypatch.setenv("CPATH", str(folder / "module"))
    assert configure(*hidden)[0] == 0


@pytest.mark.skipif(not shutil.which("nvcc"), reason="it needs a CUDA toolkit")
@pytest.mark.parametrize(
    ("capabilities", "words"),
    [
        ("3.5", ["architecture 35", "needs CUDA 12", "building for the CPU only"]),
        ("3.5 9.0", ["architecture 35", "left out", "for the architectures 90 "]),
        ("99.0", ["architecture 990", "a later CUDA", "building with CUDA"]),
    ],
)
def test_a_gpu_that_the_toolkit_does_not_know(folder, monkeypatch, capabilities, words):
    write_script(folder / "nvidia-smi", f"printf '%s\\n' {capabilities}")
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDAARCHS", raising=False)
    code, printed = configure()
    assert code == 0, printed
    assert all(word in printed for word in words), printed
