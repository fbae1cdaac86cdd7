"""An installed batchsolve, outside the checkout, and running things as its user."""

import os
import subprocess
from pathlib import Path

import pytest
from program import PROGRAM, environment

builds_a_clone = pytest.mark.xdist_group("clone")
needs_prefix = pytest.mark.xdist_group("prefix")


def unpack_tarball(folder):
    """Returns the prefix, which is not where it was made for. BATCHSOLVE_PREFIX names another."""
    if "BATCHSOLVE_PREFIX" in os.environ:
        return Path(os.environ["BATCHSOLVE_PREFIX"])
    config = PROGRAM.with_name("CPackConfig.cmake")
    if not config.exists():
        pytest.skip("the program is not in its build folder, and BATCHSOLVE_PREFIX is not set")
    subprocess.run(["cpack", "--config", config, "-B", folder], check=True)
    (tarball,) = folder.glob("batchsolve-*.tar.gz")
    subprocess.run(["tar", "xf", tarball, "-C", folder], check=True)
    return Path(str(tarball).removesuffix(".tar.gz")).rename(folder / "moved")


def shell(prefix, script, **variables):
    """Runs it with only what the prefix's modulefile would set, and returns its output."""
    inherited = {k: v for k, v in environment(2).items() if not k.startswith("BATCHSOLVE")}
    paths = {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "CMAKE_PREFIX_PATH": f"{prefix}",
        "PYTHONPATH": f"{prefix}/share/batchsolve/python",
        "SHARE": f"{prefix}/share/batchsolve",
        "TMPDIR": os.getcwd(),
    }
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env=inherited | paths | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


SUITESPARSE_HEADERS = [
    folder
    for prefix in filter(None, [os.environ.get("CONDA_PREFIX"), "/usr"])
    if (folder := Path(prefix, "include/suitesparse")).exists()
]


def hiding_suitesparse():
    """The flag that keeps CMake from finding it."""
    if not SUITESPARSE_HEADERS:
        pytest.skip("it hides the SuiteSparse of Debian or conda-forge")
    return "-DCMAKE_IGNORE_PATH=" + ";".join(map(str, SUITESPARSE_HEADERS))
