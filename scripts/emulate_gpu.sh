#!/usr/bin/env bash
# Runs the GPU tests with the kernels on the CPU, after scripts/test.sh has made build/. Arguments go to
# pytest. It checks the kernels' arithmetic and barriers, and nothing about speed, streams or graphs.
set -euo pipefail
cd "$(dirname "$0")/.."

build=$(realpath "${BSV_BUILD:-build}")
cmake --build "$build" --parallel "$(nproc)" --target emulated_gpu
cp -a "$build"/{batchsolve,libbatchsolve.so*,batchsolve_python.abi3.so} "$build/emulator"
export BATCHSOLVE=$build/emulator/batchsolve BATCHSOLVE_REQUIRE_GPU=1
export LD_LIBRARY_PATH=$build/emulator${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# The emulator has no sparse QR and no contexts, and would take hours over the largest batches.
absent="qr or test_sparse_lstsq or test_sparse_operations or (test_digits and sparse) or no_context or real_gpu"
large="test_scale.py or kills or million or more_items_than or more_right_sides"
exec .venv/bin/pytest -n "$(nproc)" -m gpu -k "not ($absent or $large)" "$@"
