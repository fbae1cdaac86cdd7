"""A particle that hops along a tilted chain comes back, as Bloch found: propagators.py [BATCHSOLVE]

Each time t has the propagator exp(−i H t), of which only the row of the middle site is kept. The
script writes propagators.png, and its input and result, to the current folder.
"""

import subprocess
import sys

import numpy as np
from batchsolve import Sweep, open_results, write_input
from matplotlib.figure import Figure

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
REACH, TILT = 24, 0.4

sites = np.arange(-REACH, REACH + 1)
hamiltonian = np.diag(TILT * sites) - np.eye(len(sites), k=1) - np.eye(len(sites), k=-1)
times = np.linspace(0, 4 * np.pi / TILT, 401)
write_input("propagators_in.h5", Sweep(-1j * hamiltonian[None], times[:, None]))
job = f"expm propagators_in.h5 propagators.h5 --rows {REACH} --force"
subprocess.run([PROGRAM, *job.split()], check=True)
with open_results("propagators.h5") as results:
    probability = abs(np.asarray(results["exponential"])[:, 0]) ** 2

figure = Figure(figsize=(6, 3.2), layout="constrained")
axes = figure.subplots()
mesh = axes.pcolormesh(times, sites, probability.T, vmax=0.25)
axes.set(xlabel="Time", ylabel="Site", title="Bloch oscillations")
figure.colorbar(mesh, label="Probability")
figure.savefig("propagators.png", dpi=100)
