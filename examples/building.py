"""The frequency response of a damped tower, as a sparse sweep: building.py [BATCHSOLVE]

It solves (K − ω² M + iω C) x = f and keeps two rows of x. It writes building.png and its data to
the current folder.
"""

import subprocess
import sys

import numpy as np
import scipy.sparse
from batchsolve import Sweep, open_results, write_input
from matplotlib.figure import Figure

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
FLOORS, FLOOR_MASS, STOREY_STIFFNESS = 40, 5e5, 2e9  # kg, N/m

drift = scipy.sparse.eye_array(FLOORS) - scipy.sparse.eye_array(FLOORS, k=-1)
stiffness = STOREY_STIFFNESS * drift.T @ drift
mass = FLOOR_MASS * scipy.sparse.eye_array(FLOORS)
damping = 0.05 * mass + 0.001 * stiffness
force = np.eye(FLOORS)[-1]  # 1 N at the roof

hertz = np.linspace(0, 6, 3000)
omega = 2 * np.pi * hertz
coefficients = np.stack([np.ones_like(omega), -(omega**2), 1j * omega], axis=-1)
write_input("building_in.h5", Sweep([stiffness, mass, damping], coefficients), force)
job = "solve building_in.h5 building.h5 --rows 39,19 --force"  # the floors that have sensors
subprocess.run([PROGRAM, *job.split()], check=True)

figure = Figure(figsize=(7, 3.2), layout="constrained")
axes = figure.subplots()
with open_results("building.h5") as results:
    for row, sway in zip(results["rows"][()], results["x"][()].T, strict=True):
        axes.semilogy(hertz, abs(sway), label=f"Floor {row + 1}")
axes.set(xlabel="Frequency, Hz", ylabel="Sway, m/N", title="A tower that is shaken at its roof")
axes.legend()
figure.savefig("building.png", dpi=100)
