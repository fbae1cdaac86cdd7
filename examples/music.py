"""The directions of two sources, from the snapshots of an array of antennas: music.py [BATCHSOLVE]

MUSIC's spectrum is 1 / (1 − Σ |aᴴv|²), where a is the unit steering vector of a direction, and v
runs over the two leading eigenvectors of X Xᴴ. The script writes music.png and its data to the
current folder.
"""

import subprocess
import sys
from typing import Any

import h5py
import numpy as np
from batchsolve import open_results
from matplotlib.figure import Figure
from numpy.typing import NDArray

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
ANTENNAS, SNAPSHOTS, FRAMES = 12, 64, 100
random = np.random.default_rng(0)


def steering(degrees: NDArray[Any]) -> Any:
    """A column for each direction. The antennas are in a line, half a wavelength apart."""
    phases = np.pi * np.arange(ANTENNAS)[:, None] * np.sin(np.radians(degrees))[..., None, :]
    return np.exp(1j * phases) / np.sqrt(ANTENNAS)


def noise(*shape: int) -> Any:
    return random.normal(size=shape) + 1j * random.normal(size=shape)


sources = np.linspace([-40, 10], [-10, 50], FRAMES)  # they move from frame to frame
directions = np.linspace(-90, 90, 361)
with h5py.File("snapshots.h5", "w") as file:
    signals = steering(sources) @ noise(FRAMES, 2, SNAPSHOTS)
    file["A"] = signals + 0.1 * noise(FRAMES, ANTENNAS, SNAPSHOTS)
    file["steering"] = steering(directions)
job = "eigh snapshots.h5 music.h5 --gram rows --subset -2: --values-only --project /steering"
subprocess.run([PROGRAM, *job.split(), "--force"], check=True)

with open_results("music.h5") as results:
    spectrum = 1 / (1 - results["projections"][()].sum(axis=-1))

figure = Figure(figsize=(7, 3.2), layout="constrained")
axes = figure.subplots()
axes.pcolormesh(directions, np.arange(FRAMES), 10 * np.log10(spectrum))
axes.set(xlabel="Direction, degrees", ylabel="Frame", title="MUSIC spectrum, in dB")
figure.savefig("music.png", dpi=100)
