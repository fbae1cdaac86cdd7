"""The library from Python, on NumPy arrays, or with no copy on a GPU: arrays.py [cupy|torch]"""

import importlib
import sys

import batchsolve
import numpy as np

kind = sys.argv[1] if len(sys.argv) > 1 else "numpy"
chains = 2 * np.eye(8) - np.eye(8, k=1) - np.eye(8, k=-1)  # masses on springs
stiffness = np.linspace(1, 4, 1000)[:, None, None] * chains
place = {"device": "cuda"} if kind == "torch" else {}
a, load = (importlib.import_module(kind).asarray(x, **place) for x in (stiffness, np.ones(8)))

values, vectors = batchsolve.eigh(a)
print(f"the lowest frequency of the stiffest chain is {float(values[-1, 0]) ** 0.5:.6f}")

sag = batchsolve.solve(a, load, assume="spd")
print(f"its middle sags by {float(sag.x[-1, 4]):.6f}, by {sag.method} on the {sag.device}")
