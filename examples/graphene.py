"""The bands and density of states of graphene, as sweeps: graphene.py [BATCHSOLVE]

It writes graphene.png, and its inputs and results, to the current folder.
"""

import subprocess
import sys
from typing import Any

import numpy as np
from batchsolve import Sweep, open_results, write_input
from matplotlib.figure import Figure
from numpy.typing import NDArray

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
HOPPING = -2.7  # eV
GRID, STEPS = 900, 100

# An atom has neighbours in its own cell and in two others. The term at −R is that at R, transposed.
lattice = [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]]
basis = np.zeros((5, 2, 2))
basis[[0, 1, 2], 0, 1] = basis[[0, 3, 4], 1, 0] = HOPPING


def energies(name: str, points: NDArray[Any]) -> Any:
    write_input(f"{name}_in.h5", Sweep(basis, lattice=lattice, points=points))
    job = ["eigh", f"{name}_in.h5", f"{name}.h5", "--values-only", "--force"]
    subprocess.run([PROGRAM, *job], check=True)
    with open_results(f"{name}.h5") as results:
        return results["eigenvalues"][()]


corners = np.array([[0, 0], [1 / 3, 2 / 3], [1 / 2, 1 / 2], [0, 0]])
bands = energies("bands", np.linspace(corners[:-1], corners[1:], STEPS + 1, axis=1))
states = energies("states", np.moveaxis(np.mgrid[:GRID, :GRID], 0, -1) / GRID).compressed()

figure = Figure(figsize=(7, 3.2), layout="constrained")
left, right = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
ticks = np.cumsum([0, 2, 1, np.sqrt(3)])  # the lengths of the legs
left.plot(np.linspace(ticks[:-1], ticks[1:], STEPS + 1, axis=1).ravel(), bands.reshape(-1, 2))
left.set_xticks(ticks, ["Γ", "K", "M", "Γ"])
left.set(xlim=(0, ticks[-1]), ylabel="Energy, eV", title="Bands of graphene")
left.grid(axis="x")
right.hist(states, bins=161, density=True, orientation="horizontal", histtype="stepfilled")
right.set(xlabel="Share of states per eV", title=f"{GRID**2:,} k-points")
figure.savefig("graphene.png", dpi=100)
