"""A local Green's function: silicon_green.py [BATCHSOLVE [MODEL [POINTS_ON_AN_AXIS]]]

G(z) is the mean of (z − H(k))⁻¹ over the k-points of a Wannier90 MODEL. The script writes
silicon_green.png and its data to the current folder.
"""

import subprocess
import sys

import h5py
import numpy as np
from batchsolve import open_results
from matplotlib.figure import Figure

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
MODEL = sys.argv[2] if len(sys.argv) > 2 else "silicon_hr.dat"
GRID = "x".join(3 * [sys.argv[3] if len(sys.argv) > 3 else "10"])

energies = np.linspace(-8, 18, 200)
with h5py.File("frequencies.h5", "w") as file:
    file["z"] = (energies + 0.3j).reshape(-1, 1, 1, 1)  # an axis before the three of the grid

subprocess.run([PROGRAM, "import", "silicon.h5", "--wannier", MODEL, "--force"], check=True)
job = f"inv silicon.h5 silicon_green.h5 --grid {GRID} --scale -1 --shift frequencies.h5:/z"
subprocess.run([PROGRAM, *job.split(), "--mean-over", "1,2,3", "--force"], check=True)

with open_results("silicon_green.h5") as results:
    trace = np.trace(results["inverse_mean"][()], axis1=1, axis2=2)

figure = Figure(figsize=(7, 3.2), layout="constrained")
axes = figure.subplots()
axes.plot(energies, -trace.imag / np.pi, label="−Im tr G / π")
axes.plot(energies, trace.real / np.pi, label="Re tr G / π")
axes.set(xlabel="Energy, eV", ylabel="1/eV", title="The local Green's function of silicon")
axes.legend()
figure.savefig("silicon_green.png", dpi=100)
