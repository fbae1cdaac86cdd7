"""The examples, as installed, against what is known of their models."""

import json
import os
import pickle
import re
import shlex
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.special
import scipy.stats
from installed import needs_prefix, shell
from plots import has_color
from program import read, why_no_gpu
from public import public_file

pytestmark = needs_prefix


def run_script(prefix, name, *arguments):
    script = f'"$PYTHON" "$SHARE/examples/{name}.py" {" ".join(arguments)}'
    return shell(prefix, script, PYTHON=sys.executable)


def draw(prefix, name, *arguments):
    """Runs it, and returns the axes of its picture."""
    keep = (
        "import pickle, runpy, sys; del sys.argv[0]; "
        "figure = runpy.run_path(sys.argv[0], run_name='__main__')['figure']; "
        "pickle.dump(figure, file := open('figure', 'wb')); file.close()"
    )
    script = f'"$PYTHON" -c "$KEEP" "$SHARE/examples/{name}.py" batchsolve '
    script += shlex.join(map(str, arguments))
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
    assert np.array_equal([line.get_ydata() for line in left.lines], bands.reshape(-1, 2).T)
    density, edges, _ = right.patches[0].get_data()
    energy = (edges[1:] + edges[:-1]) / 2
    assert np.isclose(density @ np.diff(edges), 2)
    assert np.isclose(np.average(energy**2, weights=density), 3 * 2.7**2, rtol=1e-3)
    assert abs(abs(energy[density.argmax()]) - 2.7) < 0.15  # the Van Hove peaks


def test_stability(prefix, folder):
    draw(prefix, "stability")
    growth = read("stability.h5")[0]["eigenvalues"][..., 0].real
    critical = np.linspace(0, 3, 300)[np.argmax(growth > 0, axis=0)]
    assert np.allclose(critical, 41 / 28 + np.linspace(0.01, 1.5, 200) ** 2 / 2, 0, 0.011)


def test_modes(prefix, folder):
    (axes,) = draw(prefix, "modes")
    frequencies = np.array([line.get_ydata() for line in axes.lines])
    assert np.allclose(frequencies[:, 0], np.sqrt([2, 5, 5, 8, 10, 10, 13, 13]) / 2, 1e-3)
    assert np.all(np.diff(frequencies) < 0)


def test_propagators(prefix, folder):
    draw(prefix, "propagators")
    found = abs(read("propagators.h5")[0]["exponential"][:, 0])
    width = 10 * np.sin(np.linspace(0, 2 * np.pi, 401))[:, None]
    assert np.allclose(found, abs(scipy.special.jv(np.arange(-24, 25), width)), 0, 1e-6)


def test_building(prefix, folder):
    (axes,) = draw(prefix, "building")
    drift = np.eye(40) - np.eye(40, k=-1)
    stiffness, mass = 2e9 * drift.T @ drift, 5e5 * np.eye(40)
    omega = 2 * np.pi * np.linspace(0, 6, 3000)[:, None, None]
    matrices = stiffness - omega**2 * mass + 1j * omega * (0.05 * mass + 0.001 * stiffness)
    expected = np.linalg.inv(matrices)[:, [39, 19], -1]
    assert np.allclose(read("building.h5")[0]["x"], expected, rtol=1e-8, atol=0)
    roof, middle = (line.get_ydata() for line in axes.lines)
    assert np.allclose([roof, middle], abs(expected.T), rtol=1e-8, atol=0)
    first_mode = np.sqrt(2e9 / 5e5) * np.sin(np.pi / (2 * 81)) / np.pi
    assert abs(np.linspace(0, 6, 3000)[roof.argmax()] - first_mode) < 0.002


def silicon_on_grid(length):
    """H(k) of the model that an example has imported."""
    with h5py.File("silicon.h5") as file:
        points = np.indices(3 * [length]).reshape(3, -1).T / length
        weights = np.exp(2j * np.pi * points @ file["A/lattice"][()].T)
        return np.tensordot(weights, file["A/basis"][()], 1)


def test_silicon_dos(prefix, folder):
    (axes,) = draw(prefix, "silicon_dos", public_file("batches/wannier/silicon_hr.dat"), 12)
    values, vectors = np.linalg.eigh(silicon_on_grid(12))
    edges = np.linspace(-7, 17, 241)
    for patch, orbitals in zip(axes.patches, [8, 4], strict=True):
        weights = (abs(vectors[:, :orbitals]) ** 2).sum(axis=1)
        expected = np.histogram(values, edges, weights=weights)[0] / 12**3 / 0.1
        assert np.allclose(patch.get_data()[0], expected, rtol=0, atol=1e-9)


def test_silicon_green(prefix, folder):
    (axes,) = draw(prefix, "silicon_green", public_file("batches/wannier/silicon_hr.dat"), 5)
    z = np.linspace(-8, 18, 200).reshape(-1, 1, 1, 1) + 0.3j
    expected = np.linalg.inv(z * np.eye(8) - silicon_on_grid(5)).mean(axis=1)
    assert np.allclose(read("silicon_green.h5")[0]["inverse_mean"], expected, rtol=0, atol=1e-12)
    assert np.allclose(axes.lines[0].get_ydata(), -np.einsum("zii->z", expected).imag / np.pi)


def test_chern(prefix, folder):
    """The lower band of d·σ has the curvature d·(∂ₓd × ∂ᵧd) / 2|d|³, and the upper its negative."""
    left, right = draw(prefix, "chern")
    kx, ky = 2 * np.pi * np.indices((400, 400)) / 400
    d = np.stack([np.sin(kx), np.sin(ky), 1.2 + np.cos(kx) + np.cos(ky)], -1)
    along_x = 2 * np.pi * np.stack([np.cos(kx), 0 * kx, -np.sin(kx)], -1)
    along_y = 2 * np.pi * np.stack([0 * ky, np.cos(ky), -np.sin(ky)], -1)
    size = np.linalg.norm(d, axis=-1)
    lower = (d * np.cross(along_x, along_y)).sum(-1) / (2 * size**3) / 400**2
    found, edges, _ = left.patches[0].get_data()
    expected = np.histogram([-size, size], edges, weights=[lower, -lower])[0]
    # A few points have energies on an edge, and rounding decides their bin.
    assert np.allclose(found * np.diff(edges), expected, rtol=0, atol=4 * abs(lower).max())
    assert abs(abs(right.lines[0].get_ydata()[80]) - 1) < 1e-6


def test_likelihood(prefix, folder):
    draw(prefix, "likelihood")
    with h5py.File("kernels.h5") as file:
        kernels, y, variances = file["A"][()], file["b"][()], file["variances"][()]
    found = read("likelihood.h5")[0]
    likelihood = -(found["quadratic"] + found["logdet"] + 150 * np.log(2 * np.pi)) / 2
    for i, j in [(0, 0), (31, 0), (17, 9), (31, 19)]:
        covariance = kernels[i, 0] + variances[j] * np.eye(150)
        expected = scipy.stats.multivariate_normal.logpdf(y, cov=covariance)
        assert np.isclose(likelihood[i, j], expected, rtol=1e-10)
    assert abs(np.sqrt(variances[likelihood.argmax() % 20]) - 0.2) < 0.03


def test_music(prefix, folder):
    (axes,) = draw(prefix, "music")
    with h5py.File("snapshots.h5") as file:
        x, steering = file["A"][()], file["steering"][()]
    noise_space = np.linalg.svd(x, full_matrices=False)[0][..., 2:]
    expected = -10 * np.log10((abs(steering.conj().T @ noise_space) ** 2).sum(axis=-1))
    spectrum = axes.collections[0].get_array().reshape(expected.shape)
    assert np.allclose(spectrum, expected, rtol=0, atol=1e-8)
    peaks = np.stack([spectrum[:, :180].argmax(1) / 2 - 90, spectrum[:, 180:].argmax(1) / 2], -1)
    assert abs(peaks - np.linspace([-40, 10], [-10, 50], 100)).max() < 1


def test_diffusion(prefix, folder):
    axes, _ = draw(prefix, "diffusion")
    scan = read("scan.h5")[0]
    inside = scan["brain"][:, :, 6] > 0
    roots = np.sqrt(scan["weights"][:, :, 6][inside])[..., None]
    fits = np.linalg.pinv(roots * scan["A"]) @ (roots * scan["b"][:, :, 6][inside][..., None])
    values = np.linalg.eigvalsh(fits[:, [[0, 1, 2], [1, 3, 4], [2, 4, 5]], 0])
    spread = np.linalg.norm(values - values.mean(axis=1, keepdims=True), axis=1)
    shown = axes.images[0].get_array().T
    assert np.array_equal(shown.mask, ~inside)
    assert np.allclose(shown[inside], np.sqrt(1.5) * spread / np.linalg.norm(values, axis=1))
    assert abs(shown.max() - 0.8) < 0.03  # of the eigenvalues 1.7, 0.3 and 0.3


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
