"""The lowest frequencies of a drum as its right half gets heavier: modes.py [BATCHSOLVE]

The membrane is a unit square of 10,000 nodes, and K v = ω² (M + p ΔM) v. The added mass splits the
pairs of equal frequencies. The script writes modes.png, and its input and result, to the current
folder.
"""

import subprocess
import sys

import numpy as np
import scipy.sparse
from batchsolve import Sweep, open_results, write_input
from matplotlib.figure import Figure

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
NODES = 100

line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(NODES, NODES))
stiffness = scipy.sparse.kronsum(line, line) * (NODES + 1) ** 2
mass = scipy.sparse.eye_array(NODES**2)
right_half = scipy.sparse.diags_array(np.tile(np.arange(NODES) >= NODES / 2, NODES) * 1.0)

added = np.linspace(0, 4, 25)
masses = Sweep([mass, right_half], np.stack([np.ones_like(added), added], axis=-1))
write_input("modes_in.h5", stiffness, overlap=masses)
job = "eigh modes_in.h5 modes.h5 --subset 0:8 --values-only --force"
subprocess.run([PROGRAM, *job.split()], check=True)
with open_results("modes.h5") as results:
    frequencies = np.sqrt(results["eigenvalues"]) / (2 * np.pi)

figure = Figure(figsize=(5, 3.6), layout="constrained")
axes = figure.subplots()
axes.plot(added, frequencies)
axes.set(xlabel="Added density p", ylabel="Frequency", title="The eight lowest modes of a drum")
figure.savefig("modes.png", dpi=100)
