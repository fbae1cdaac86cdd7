"""What pip builds and installs, used from a clean environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from installed import builds_a_clone, hiding_suitesparse
from program import ROOT, SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED or not (ROOT / ".git").exists(), reason="it needs git")

# Without CUDA a build takes seconds. It must not look for MPI or HDF5.
QUICK = "-DBSV_CUDA=OFF -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON -DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON"
CLEAN = {k: v for k, v in os.environ.items() if not k.startswith(("BATCHSOLVE", "PYTHONPATH"))}
SOLVE = """
import json, batchsolve, h5py, numpy as np
found = batchsolve.eigh(np.diag([2.0, 1, 3] * 7))
print(json.dumps([batchsolve.__file__, found.device, found.eigenvalues[::7].tolist()]))"""


def pip(*arguments, cmake="", **settings):
    """It builds with the tests' own scikit-build-core, and so needs no network."""
    command = [sys.executable, "-m", "pip", *map(str, arguments), "--no-deps", "--no-cache-dir"]
    settings["CMAKE_ARGS"] = f"{QUICK} {cmake}"
    return subprocess.run(
        [*command, "--no-build-isolation"],
        env=CLEAN | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def assert_installs_and_solves(source, folder, **settings):
    """The new environment borrows NumPy and the other dependencies from that of the tests."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "clean"], check=True)
    (site,) = folder.glob("clean/lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    done = pip("install", "--target", site, source, **settings)
    assert done.returncode == 0, done.stdout
    shown = subprocess.check_output(["clean/bin/python", "-I", "-c", SOLVE], env=CLEAN)
    path, device, values = json.loads(shown)
    assert (Path(path).parent, device, values) == (site / "batchsolve", "cpu", [1, 2, 3])
    assert (site / "batchsolve/py.typed").exists()
    report = ["clean/bin/python", "-I", site / "bin/batchsolve-report", "--help"]
    assert b"report.png" in subprocess.check_output(report, env=CLEAN)


@builds_a_clone
def test_a_git_url_gives_a_package_that_solves(folder, shared_objects):
    url = f"git+{ROOT.as_uri()}"
    assert_installs_and_solves(url, folder, SKBUILD_BUILD_DIR="build", **shared_objects)


@builds_a_clone
def test_a_wheel_gives_a_package_that_solves(folder, shared_objects):
    subprocess.run(["git", "clone", "--quiet", ROOT, "clone"], check=True)
    done = pip("wheel", "./clone", SKBUILD_BUILD_DIR="build", **shared_objects)
    shutil.rmtree("clone")
    assert done.returncode == 0, done.stdout
    (wheel,) = folder.glob("batchsolve-*-cp310-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert all(name.startswith("batchsolve") for name in archive.namelist())
    assert_installs_and_solves(wheel, folder)


def test_a_missing_system_package_is_named_with_both_remedies(folder):
    done = pip("wheel", ROOT, cmake=hiding_suitesparse())
    assert done.returncode != 0
    assert "-c conda-forge suitesparse=7\n" in done.stdout
    assert "apt-get install libsuitesparse-dev\n" in done.stdout
