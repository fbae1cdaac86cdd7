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
        folder = Path(name)
        write_inputs(folder, arguments.files)
        output = folder / "out.h5"

        def command(source: str, *flags: str) -> list[str | Path]:
            return [arguments.program, "eigh", folder / source, output, "--quiet", *flags, *options]

        print("| Job | Ranks | Many files | One file | Ratio |\n|---|---|---|---|---|")
        for ranks, flags in [(1, []), (1, ["--values-only"]), (2, ["--values-only"])]:
            jobs = [[*mpirun(ranks), *command(each, *flags)] for each in ("step_*.h5", "whole.h5")]
            many, one = fastest(*(trial(each, outputs=[output]) for each in jobs), rounds=3)
            job = " ".join(["eigh", *flags])
            print(f"| `{job}` | {ranks} | {many:.2f} s | {one:.2f} s | {one / many:.2f} |")
        for source in ("step_?.h5", "step_*.h5", "whole.h5"):
            peak = peak_bytes(command(source, "--values-only", "--force"))
            print(f"Peak memory for {source}: {peak / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
