"""The examples, against what is known of their models in closed form."""

import subprocess
import sys

import matplotlib.image
import numpy as np
from program import ENVIRONMENT, PROGRAM, ROOT, read


def run_example(name):
    script, package = ROOT / "examples" / f"{name}.py", {"PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, script, PROGRAM], env=ENVIRONMENT | package, check=True)
    assert matplotlib.image.imread(f"{name}.png").std() > 0.05


def test_graphene(folder):
    run_example("graphene")
    bands = read("bands.h5")[0]["eigenvalues"]
    assert np.allclose(bands[:, 0], [[-8.1, 8.1], [0, 0], [-2.7, 2.7]])
    assert np.isclose(np.mean(read("states.h5")[0]["eigenvalues"] ** 2), 3 * 2.7**2)


def test_building(folder):
    run_example("building")
    roof = np.abs(read("building.h5")[0]["x"][:, -1])
    assert np.isclose(roof[0] * 2e9, 40)
    first_mode = np.sqrt(2e9 / 5e5) * np.sin(np.pi / (2 * 81)) / np.pi
    assert abs(np.linspace(0, 6, 3000)[roof.argmax()] - first_mode) < 0.002
