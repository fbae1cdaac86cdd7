"""From a masked diffusion volume to a map of its anisotropy: diffusion.py [BATCHSOLVE]

In each voxel, the signal for the gradient g is S = S₀ exp(−b gᵀD g). The first job fits log S with
the weights S², and the second finds the eigenvalues of the tensor D. The script writes
diffusion.png and its data to the current folder.
"""

import subprocess
import sys

import numpy as np
from batchsolve import open_results, write_input
from matplotlib.figure import Figure

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "batchsolve"
random = np.random.default_rng(0)

# The scan: three images without a gradient, and thirty with b = 1 ms/µm².
g = random.normal(size=(33, 3))
g *= (np.arange(33) >= 3)[:, None] / np.linalg.norm(g, axis=1, keepdims=True)
i, j = np.triu_indices(3)  # xx, xy, xz, yy, yz, zz
design = np.column_stack([-np.where(i == j, 1, 2) * g[:, i] * g[:, j], np.ones(33)])

# The brain is an ellipsoid with a ring of fibres. Outside it, the scanner has stored zeros.
x, y, z = np.mgrid[-1:1:96j, -1:1:96j, -1:1:12j]
brain, radius = (x / 0.8) ** 2 + y**2 + (z / 1.5) ** 2 < 0.9, np.hypot(x, y)
density = np.exp(-(((radius - 0.45) / 0.12) ** 2))[..., None]
along_fibre = (np.stack([-y, x, 0 * z], -1) / radius[..., None]) @ g.T
decay = (0.8 - 0.5 * density) * (g**2).sum(axis=1) + 1.4 * density * along_fibre**2
signal = brain[..., None] * abs(1000 * np.exp(-decay) + 10 * random.normal(size=decay.shape))
with np.errstate(divide="ignore"):
    write_input("scan.h5", design, np.log(signal), arrays={"brain": brain, "weights": signal**2})

for job in (
    "lstsq scan.h5 tensors.h5 --b-items vectors --row-weights /weights --rows 0,1,2,3,4,5",
    "eigh tensors.h5 diffusion.h5 --a /x --packed upper-by-rows --values-only",
):
    subprocess.run([PROGRAM, *job.split(), "--mask", "scan.h5:/brain", "--force"], check=True)

with open_results("diffusion.h5") as results:
    values = results["eigenvalues"][:, :, 6]
anisotropy = np.sqrt(1.5 * values.var(axis=-1) / (values**2).mean(axis=-1))

figure = Figure(figsize=(4.6, 3.8), layout="constrained")
axes = figure.subplots()
figure.colorbar(axes.imshow(anisotropy.T, origin="lower", vmin=0, vmax=1))
axes.set(xlabel="x, voxels", ylabel="y, voxels", title="Fractional anisotropy")
figure.savefig("diffusion.png", dpi=100)
