"""Times a job on many files beside the same items in one file, and prints a Markdown table.

python bench/campaign.py PROGRAM FOLDER [--files 1000] [options of batchsolve]
"""

import argparse
import tempfile
from pathlib import Path

import h5py
from measure import fastest, mpirun, peak_bytes, random_matrices, trial, write_repeated

FILE_BYTES = 4 << 20


def write_inputs(folder: Path, files: int) -> None:
    block = random_matrices(8, "complex64")
    block = block[: FILE_BYTES // block[0].nbytes]
    with h5py.File(folder / "whole.h5", "w") as file:
        write_repeated(file, "A", block, files)
    for step in range(files):
        with h5py.File(folder / f"step_{step}.h5", "w") as file:
            file["A"], file.attrs["time"] = block, step / 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, help="with room for 12 MiB a file")
    parser.add_argument("--files", type=int, default=1000)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        folder, rows = Path(name), []
        write_inputs(folder, arguments.files)
        output = folder / "out.h5"
        for ranks, flags in [(1, []), (1, ["--values-only"]), (2, ["--values-only"])]:
            commands = [
                [*mpirun(ranks), arguments.program, "eigh", folder / each, output, "--quiet", *flags, *options]
                for each in ("step_*.h5", "whole.h5")
            ]
            many, one = fastest(*(trial(each, outputs=[output]) for each in commands), rounds=3)
            rows.append(f"| `{' '.join(['eigh', *flags])}` | {ranks} | {many:.2f} | {one:.2f} | {many / one:.2f} |")
        print("| Job | Ranks | Many files, s | One file, s | Ratio |\n|---|---|---|---|---|", *rows, sep="\n")
        for pattern in ("step_?.h5", "step_*.h5"):
            command = [arguments.program, "eigh", folder / pattern, output, "--values-only", "--force", *options]
            print(f"Peak memory for {pattern}: {peak_bytes(command) / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
