"""The examples, as installed, against what is known of their models."""

import json
import os
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from installed import needs_prefix, shell
from plots import has_color
from program import read, why_no_gpu

pytestmark = needs_prefix


def run_script(prefix, name, *arguments):
    script = f'"$PYTHON" "$SHARE/examples/{name}.py" {" ".join(arguments)}'
    return shell(prefix, script, PYTHON=sys.executable)


def draw(prefix, name):
    """Runs it, and returns the axes of its picture."""
    keep = (
        "import pickle, runpy, sys; del sys.argv[0]; "
        "figure = runpy.run_path(sys.argv[0], run_name='__main__')['figure']; "
        "pickle.dump(figure, file := open('figure', 'wb')); file.close()"
    )
    script = f'"$PYTHON" -c "$KEEP" "$SHARE/examples/{name}.py" batchsolve'
    shell(prefix, script, PYTHON=sys.executable, KEEP=keep)
    panels = pickle.loads(Path("figure").read_bytes()).axes
    assert {has_color(f"{name}.png", axes) for axes in panels} == {True}
    return panels


def build_and_run(prefix, name):
    script = f"""cmake -S "$SHARE/examples" -B build >&2 && cmake --build build -t {name} >&2
        build/{name}"""
    return shell(prefix, script)


def numbers_in(text):
    return np.array(re.findall(r"-?\d+\.\d+", text), float)


def test_graphene(prefix, folder):
    left, right = draw(prefix, "graphene")
    bands = read("bands.h5")[0]["eigenvalues"]
    assert np.allclose(bands[:, 0], [[-8.1, 8.1], [0, 0], [-2.7, 2.7]])
    assert np.isclose(np.mean(read("states.h5")[0]["eigenvalues"] ** 2), 3 * 2.7**2)
    assert np.array_equal([line.get_ydata() for line in left.lines], bands.reshape(-1, 2).T)
    share, energy = right.patches[0].get_xy().T
    assert np.allclose([energy.min(), energy.max()], [-8.1, 8.1])
    assert abs(abs(energy[share.argmax()]) - 2.7) < 0.15  # the Van Hove peaks


def test_building(prefix, folder):
    (axes,) = draw(prefix, "building")
    roof, middle = np.abs(read("building.h5")[0]["x"][:, [-1, 19]]).T
    assert np.array_equal([line.get_ydata() for line in axes.lines], [roof, middle])
    assert np.isclose(roof[0] * 2e9, 40)
    first_mode = np.sqrt(2e9 / 5e5) * np.sin(np.pi / (2 * 81)) / np.pi
    assert abs(np.linspace(0, 6, 3000)[roof.argmax()] - first_mode) < 0.002


def test_sparse_plan(prefix, folder):
    printed = build_and_run(prefix, "sparse_plan")
    assert f"on the {'cpu' if why_no_gpu() else 'gpu'}" in printed
    assert len(printed.splitlines()) == 1
    assert np.isclose(numbers_in(printed)[0], (1 + 500 * 4 * np.sin(np.pi / 200) ** 2) ** -10)


@pytest.mark.gpu
def test_eigh_gpu(prefix, folder):
    failures, levels = build_and_run(prefix, "eigh_gpu").splitlines()
    assert failures == "item 7 is not_hermitian"
    assert numbers_in(levels).tolist() == [-1.5, -0.5, 0.5, 1.5]


@pytest.mark.gpu
def test_graph_replay(prefix, folder):
    printed = build_and_run(prefix, "graph_replay")
    assert printed.count(" is ok,") == 2
    assert np.allclose(numbers_in(printed), 4 * np.sin(np.pi / 18) ** 2 * np.r_[1, 1.5], atol=1e-6)


@pytest.mark.parametrize(
    "package", ["numpy", *(pytest.param(x, marks=pytest.mark.gpu) for x in ("cupy", "torch"))]
)
def test_arrays(prefix, folder, package):
    pytest.importorskip(package)
    printed = run_script(prefix, "arrays", package)
    assert np.allclose(numbers_in(printed), [4 * np.sin(np.pi / 18), 2.5], atol=1e-6)


@pytest.mark.skipif("CMDSTAN" not in os.environ, reason="CMDSTAN does not name CmdStan's folder")
def test_stan(prefix, folder):
    shell(prefix, '"$SHARE/examples/stan/build.sh"')
    rows = run_script(prefix, "stan/compare", "curves", "1x1", "30x5", "3x70").splitlines()[2:]
    assert [float(row.split("|")[-2]) < 1e-10 for row in rows] == 3 * [True], rows

    sampling = "./curves sample num_samples=20 num_warmup=20 random seed=1"
    assert "100%" in shell(prefix, f'{sampling} data file="$SHARE/examples/stan/curves.json"')

    def evaluate(log_noise):
        Path("points.json").write_text(json.dumps({"params_r": [0, 0, 0, log_noise]}))
        arguments = "log_prob jacobian=0 unconstrained_params=points.json data file=data.json"
        return shell(prefix, f"./curves {arguments} 2>&1 || true")

    data = {"K": 1, "N": 2, "t": [[1, 1]], "y": [[0.5, -1]], "batched": 1}
    Path("data.json").write_text(json.dumps(data))
    evaluate(0)
    expected = scipy.stats.multivariate_normal.logpdf([0.5, -1], cov=np.eye(2) + 1) - 1.5
    assert np.isclose(float(Path("output.csv").read_text().split()[-1].split(",")[0]), expected)
    assert "Sigma[1] is not_positive_definite" in evaluate(-400)
