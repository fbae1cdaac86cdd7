"""Where a damped double pendulum under a follower force flutters: stability.py [BATCHSOLVE]

The model is Ziegler's (Ingenieur-Archiv 20, 1952): M q'' + b C q' + (K + p F) q = 0. Its paradox is
that a little damping lowers the critical load, from 2.09 to 41/28 + b²/2. The script writes
stability.png, and its input and result, to the current folder.
"""

import subprocess
import sys

import numpy as np
from batchsolve import Sweep, open_results, write_input
from matplotlib.figure import Figure

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
MASS, SPRINGS, FOLLOWER = [[3, 1], [1, 1]], [[2, -1], [-1, 1]], [[-1, 1], [0, 0]]

# The state is (q, q'), and its matrix is basis[0] + b basis[1] + p basis[2].
basis = np.zeros((3, 4, 4))
basis[0, :2, 2:] = np.eye(2)
basis[0, 2:, :2] = basis[1, 2:, 2:] = -np.linalg.solve(MASS, SPRINGS)
basis[2, 2:, :2] = -np.linalg.solve(MASS, FOLLOWER)

damping, load = np.linspace(0.01, 1.5, 200), np.linspace(0, 3, 300)
coefficients = np.stack(np.broadcast_arrays(1.0, damping, load[:, None]), axis=-1)
write_input("stability_in.h5", Sweep(basis, coefficients))
job = "eig stability_in.h5 stability.h5 --values-only --subset 0:1 --force"
subprocess.run([PROGRAM, *job.split()], check=True)
with open_results("stability.h5") as results:
    growth = np.asarray(results["eigenvalues"])[..., 0].real

figure = Figure(figsize=(5, 3.6), layout="constrained")
axes = figure.subplots()
mesh = axes.pcolormesh(damping, load, growth, cmap="RdBu_r", vmin=-0.4, vmax=0.4)
axes.contour(damping, load, growth, [0], colors="black")
axes.set(xlabel="Damping b", ylabel="Load p", title="Growth rate of the least stable mode")
figure.colorbar(mesh)
figure.savefig("stability.png", dpi=100)
