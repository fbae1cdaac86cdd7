#!/usr/bin/env python3
"""Prints a build's compile commands for clang-tidy, which would analyse each of a file's copies.

A file that is compiled for each type keeps its float32 and complex128 copies, which between them
take every branch on the type. Of the copies for instruction sets, only the portable ones are kept.
"""

import json
import sys

LEFT_OUT = ("-DBSV_COMPLEX=1 -DBSV_DOUBLE=0", "-mavx")


def is_kept(command: str, file: str, single_files: set[str]) -> bool:
    is_real_double = "-DBSV_COMPLEX=0 -DBSV_DOUBLE=1" in command
    return not any(flags in command for flags in LEFT_OUT) and not (
        is_real_double and file in single_files
    )


if __name__ == "__main__":
    entries = json.load(sys.stdin)
    in_single = {each["file"] for each in entries if "-DBSV_DOUBLE=0" in each["command"]}
    kept = [each for each in entries if is_kept(each["command"], each["file"], in_single)]
    json.dump(kept, sys.stdout, indent=2)
