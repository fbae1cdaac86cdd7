"""The likelihood of a Gaussian process over two parameters: likelihood.py [BATCHSOLVE]

For each kernel K and noise variance s, −2 log L = yᵀ(K + s I)⁻¹y + log det(K + s I) + n log 2π.
The script writes likelihood.png and its data to the current folder.
"""

import subprocess
import sys

import h5py
import numpy as np
from batchsolve import open_results
from matplotlib.figure import Figure

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
SAMPLES = 150

random = np.random.default_rng(0)
times = np.sort(random.uniform(0, 20, SAMPLES))
observed = np.sin(times) + 0.2 * random.normal(size=SAMPLES)
lengths, noises = np.geomspace(0.5, 4, 32), np.geomspace(0.1, 0.4, 20)
with h5py.File("kernels.h5", "w") as file:
    # A has the batch shape (32, 1) and the shift (20,), so each kernel is stored once for 20 items.
    file["A"] = np.exp(-(((times[:, None] - times) / lengths.reshape(-1, 1, 1, 1)) ** 2) / 2)
    file["b"] = observed
    file["variances"] = noises**2
job = "solve kernels.h5 likelihood.h5 --shift /variances --assume spd --quadratic --force"
subprocess.run([PROGRAM, *job.split()], check=True)

with open_results("likelihood.h5") as results:
    fit, volume = results["quadratic"][()], results["logdet"][()]
log_likelihood = -(fit + volume + SAMPLES * np.log(2 * np.pi)) / 2

figure = Figure(figsize=(5, 3.6), layout="constrained")
axes = figure.subplots()
levels = log_likelihood.max() - np.array([64, 32, 16, 8, 4, 2, 1, 0])
axes.contourf(lengths, noises, log_likelihood.T, levels)
axes.set(xlabel="Length scale", ylabel="Noise", title="Log-likelihood of a Gaussian process")
figure.savefig("likelihood.png", dpi=100)
