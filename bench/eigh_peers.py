"""eigh in PyTorch, CuPy and JAX, with the data on the GPU: eigh_peers.py BUILD N..."""

import os
import statistics
import sys
from pathlib import Path

import cupy
import jax
import torch
from peers import TYPES, matrices_for, nanoseconds, own_times

BATCH_BYTES = 64 << 20


def peer_times(n: int, type_name: str) -> list[float]:
    a = matrices_for("eigh", n, type_name, BATCH_BYTES)
    compiled = jax.jit(lambda x: jax.numpy.linalg.eigh(x, symmetrize_input=False))
    return [
        nanoseconds(torch.linalg.eigh, a),
        nanoseconds(cupy.linalg.eigh, cupy.from_dlpack(a)),
        nanoseconds(
            lambda x: jax.block_until_ready(compiled(x)), jax.numpy.from_dlpack(a), least=len(a)
        ),
    ]


def main() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax.config.update("jax_enable_x64", True)
    sizes = list(map(int, sys.argv[2:]))
    ours = own_times(Path(sys.argv[1]), ["eigh"], sizes)
    print(f"PyTorch {torch.__version__}, CuPy {cupy.__version__}, JAX {jax.__version__}\n")
    print(f"| n | Ours | PyTorch | CuPy | JAX |\n{'|---' * 5}|")
    for n in sizes:
        columns = [ours[f"eigh:{n}"], *zip(*(peer_times(n, name) for name in TYPES), strict=True)]
        means = [float(f"{statistics.geometric_mean(times):.3g}") for times in columns]
        print(f"| {n} | {' | '.join(f'{mean:,.10g}' for mean in means)} |", flush=True)


if __name__ == "__main__":
    main()
