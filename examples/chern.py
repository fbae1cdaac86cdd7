"""Berry's curvature by energy, and a quantized Hall conductivity: chern.py [BATCHSOLVE]

The model is H(k) = sin(kx) σx + sin(ky) σy + (m + cos(kx) + cos(ky)) σz. The script writes
chern.png and its data to the current folder.
"""

import subprocess
import sys

import numpy as np
from batchsolve import Sweep, open_results, write_input
from matplotlib.figure import Figure

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
MASS = 1.2

x, y, z = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
lattice = [[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]]
basis = [MASS * z, (z - 1j * x) / 2, (z + 1j * x) / 2, (z - 1j * y) / 2, (z + 1j * y) / 2]
write_input("chern_in.h5", Sweep(basis, lattice=lattice))
job = "eigh chern_in.h5 chern.h5 --grid 400x400 --derivatives --histogram -4:4:160 --force"
subprocess.run([PROGRAM, *job.split()], check=True)

# The points fill a square of area 1, so the mean over them is the integral over the zone.
with open_results("chern.h5") as results:
    edges, curvature = results["edges"][()], results["curvature_histogram"][()][0, 1]
filled = np.cumsum(curvature) / (2 * np.pi)
print(f"The Chern number of the lower band is {filled[len(filled) // 2]:.9f}")

figure = Figure(figsize=(7, 3.2), layout="constrained")
left, right = figure.subplots(1, 2)
left.stairs(curvature / np.diff(edges), edges, fill=True)
left.set(xlabel="Energy", ylabel="Curvature per unit of energy")
right.plot(edges[1:], -filled)
right.set(xlabel="Fermi energy", ylabel="Hall conductivity, e²/h")
figure.savefig("chern.png", dpi=100)
