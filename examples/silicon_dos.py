"""The density of states of each orbital: silicon_dos.py [BATCHSOLVE [MODEL [POINTS_ON_AN_AXIS]]]

MODEL is a Wannier90 model of silicon with four orbitals on each atom. The script writes
silicon_dos.png and its data to the current folder.
"""

import subprocess
import sys

import numpy as np
from batchsolve import open_results
from matplotlib.figure import Figure

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
MODEL = sys.argv[2] if len(sys.argv) > 2 else "silicon_hr.dat"
GRID = "x".join(3 * [sys.argv[3] if len(sys.argv) > 3 else "48"])

subprocess.run([PROGRAM, "import", "silicon.h5", "--wannier", MODEL, "--force"], check=True)
job = f"eigh silicon.h5 silicon_dos.h5 --grid {GRID} --project basis --histogram -7:17:240 --force"
subprocess.run([PROGRAM, *job.split()], check=True)

with open_results("silicon_dos.h5") as results:
    edges, of_orbitals = results["edges"][()], results["projections_histogram"][()]
density = of_orbitals / np.diff(edges)

figure = Figure(figsize=(7, 3.2), layout="constrained")
axes = figure.subplots()
axes.stairs(density.sum(axis=0), edges, label="All orbitals")
axes.stairs(density[:4].sum(axis=0), edges, label="The first atom", fill=True)
axes.set(xlabel="Energy, eV", ylabel="States per cell and eV", title=f"Silicon on {GRID} points")
axes.legend()
figure.savefig("silicon_dos.png", dpi=100)
