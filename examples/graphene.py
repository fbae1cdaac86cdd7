"""The bands and density of states of graphene, as sweeps: graphene.py [BATCHSOLVE]

It writes graphene.png, and its inputs and results, to the current folder.
"""

import subprocess
import sys

import numpy as np
from batchsolve import Sweep, open_results, write_input
from matplotlib.figure import Figure

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
HOPPING = -2.7  # eV
GRID, STEPS = 900, 100

# An atom has neighbours in its own cell and in two others. The term at −R is that at R, transposed.
lattice = [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]]
basis = np.zeros((5, 2, 2))
basis[[0, 1, 2], 0, 1] = basis[[0, 3, 4], 1, 0] = HOPPING

corners = np.array([[0, 0], [1 / 3, 2 / 3], [1 / 2, 1 / 2], [0, 0]])
path = np.linspace(corners[:-1], corners[1:], STEPS + 1, axis=1)
write_input("graphene_in.h5", Sweep(basis, lattice=lattice, points=path))
for job in (
    "eigh graphene_in.h5 bands.h5 --values-only --force",
    f"eigh graphene_in.h5 states.h5 --grid {GRID}x{GRID} --histogram -8.25:8.25:165 --force",
):
    subprocess.run([PROGRAM, *job.split()], check=True)
with open_results("bands.h5") as on_path, open_results("states.h5") as on_grid:
    bands, states, edges = (
        on_path["eigenvalues"][()],
        on_grid["histogram"][()],
        on_grid["edges"][()],
    )

figure = Figure(figsize=(7, 3.2), layout="constrained")
left, right = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
ticks = np.cumsum([0, 2, 1, np.sqrt(3)])  # the lengths of the legs
left.plot(np.linspace(ticks[:-1], ticks[1:], STEPS + 1, axis=1).ravel(), bands.reshape(-1, 2))
left.set_xticks(ticks, ["Γ", "K", "M", "Γ"])
left.set(xlim=(0, ticks[-1]), ylabel="Energy, eV", title="Bands of graphene")
left.grid(axis="x")
right.stairs(states / np.diff(edges), edges, orientation="horizontal", fill=True)
right.set(xlabel="States per cell and eV", title=f"{GRID**2:,} k-points")
figure.savefig("graphene.png", dpi=100)
