"""What `scripts/setup.sh` installs, seen through stand-ins for the package manager."""

import os
import subprocess
from pathlib import Path

import pytest
from program import ROOT, write_script

STAND_INS = {
    "dpkg-query": '[ "$3" = libjansson-dev ] || printf installed',
    "apt-get": 'echo "$@" >>"$APT_LOG"',
    "sudo": '[ "$1" = -n ] || exec "$@"',
}


def installed_packages(**variables):
    """Runs the script on a machine that has MPI and lacks only Jansson."""
    for name, body in STAND_INS.items():
        write_script(f"bin/{name}", body)
    log = Path("apt.log").absolute()
    log.touch()
    path = f"{Path('bin').absolute()}:{os.environ['PATH']}"
    environment = {"PATH": path, "APT_LOG": str(log), **variables}
    subprocess.run([ROOT / "scripts" / "setup.sh"], env=environment, check=True)
    return [word for word in log.read_text().split() if word.startswith("lib")]


@pytest.mark.parametrize("variables", [{}, {"CONDA_PREFIX": ""}, {"CONDA_PREFIX": "/absent"}])
def test_the_systems_mpi_is_not_taken_for_a_conda_environment(folder, variables):
    assert installed_packages(**variables) == ["libjansson-dev"]


def test_a_conda_environment_with_mpi_needs_no_packages(folder):
    write_script("conda/bin/mpicc", "")
    assert installed_packages(CONDA_PREFIX=str(Path("conda").absolute())) == []
