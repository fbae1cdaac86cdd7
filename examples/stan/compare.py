"""The model with and without batchsolve, on made-up curves.

It prints the milliseconds of one log density with its gradient, and how far the two differ.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

POINT = [0.3, -0.2, 0.1, -1.0]  # mu, and the logarithms of the other parameters
ENTRIES_TO_TIME = 4e7


def evaluate(model: Path, data: dict[str, object], times: int) -> tuple[float, NDArray[np.float64]]:
    """The seconds of a process that evaluates so many times, and the density and gradient."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data.json").write_text(json.dumps(data))
        Path(folder, "points.json").write_text(json.dumps({"params_r": [POINT] * times}))
        arguments = (
            "log_prob unconstrained_params=points.json data file=data.json output sig_figs=17"
        )
        start = time.perf_counter()
        subprocess.run([model, *arguments.split()], cwd=folder, check=True, stdout=subprocess.PIPE)
        seconds = time.perf_counter() - start
        lines = Path(folder, "output.csv").read_text().splitlines()
    return seconds, np.array([line for line in lines if line[0] != "#"][-1].split(","), float)


def compare(model: Path, count: int, n: int) -> str:
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 10, (count, n))
    y = np.sin(t + rng.normal(size=(count, 1))) + 0.3 * rng.normal(size=t.shape)
    repeats = int(np.clip(ENTRIES_TO_TIME / (count * n * n), 4, 2000))
    milliseconds, found = [], []
    for batched in (0, 1):
        data = {"K": count, "N": n, "t": t.tolist(), "y": y.tolist(), "batched": batched}
        # The difference leaves out reading the data and starting a GPU.
        (once, numbers), (many, _) = evaluate(model, data, 1), evaluate(model, data, 1 + repeats)
        milliseconds.append(1e3 * (many - once) / repeats)
        found.append(numbers)
    (plain, ours), gap = milliseconds, np.abs(found[1] / found[0] - 1).max()
    return f"| {count} | {n} | {plain:.3g} | {ours:.3g} | {plain / ours:.2f} | {gap:.0e} |"


def size(text: str) -> tuple[int, int]:
    count, n = map(int, text.split("x"))
    return count, n


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the program that build.sh made")
    parser.add_argument("sizes", type=size, nargs="+", metavar="KxN", help="K curves of N points")
    given = parser.parse_args()
    print("| K | N | Plain Stan, ms | With batchsolve, ms | Speed-up | Relative difference |")
    print("|---" * 6 + "|")
    for each in given.sizes:
        print(compare(given.model.resolve(), *each), flush=True)
