"""Stands in for a simulation that writes one file for each time step.

python simulation.py FIRST STOP

A step has the stress at 500 points of a beam under a load that comes and goes. Every 70th step is
written carelessly, with a shear stress whose two entries differ in the third digit.
"""

import sys
from pathlib import Path

import h5py
import numpy as np


def write_step(step: int) -> None:
    time, place = step / 20, np.linspace(0, 1, 500)
    load = np.sin(time) * np.exp(-time / 8)
    stress = np.zeros((len(place), 3, 3))
    stress[:, 0, 0] = 80 * load * (1 - place)
    stress[:, 1, 1] = stress[:, 2, 2] = -10
    stress[:, 0, 1] = stress[:, 1, 0] = 15 + 20 * load * place
    if step % 70 == 69:
        stress[:, 0, 1] *= 1.002
    with h5py.File(f"steps/step_{step}.h5", "w") as file:
        file["stress"], file.attrs["time"] = stress, time


if __name__ == "__main__":
    Path("steps").mkdir(exist_ok=True)
    for each in range(int(sys.argv[1]), int(sys.argv[2])):
        write_step(each)
