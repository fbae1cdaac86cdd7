#!/usr/bin/env bash
# Configures and builds in build/, or in $BSV_BUILD. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ $( (echo 3.22 && cmake --version | grep -om1 '[0-9][0-9.]*') 2>/dev/null | sort -V | tr '\n' ' ') != "3.22 "?* ]]; then
    echo "batchsolve needs CMake 3.22 or later. With no root: load its module, run" >&2
    echo "pip install --user cmake, or take everything from conda-forge by environment.yml." >&2
    exit 1
fi

# The tests may have left quick kernels there, which are slow to run.
cmake -S . -B "${BSV_BUILD:-build}" -DCMAKE_RULE_MESSAGES=OFF -DBSV_QUICK_KERNELS=OFF "$@"
# Login nodes have many cores, and many users.
cmake --build "${BSV_BUILD:-build}" --parallel "$(($(nproc) < 8 ? $(nproc) : 8))"
