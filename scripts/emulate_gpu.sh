#!/usr/bin/env bash
# Runs GPU tests with the kernels on the CPU, after scripts/test.sh has configured build/. Arguments go
# to pytest. It checks the kernels' arithmetic and barriers, but neither their speed nor their use of
# registers and streams. The emulator has no cuSOLVER, so the methods that need it are left out.
set -euo pipefail
cd "$(dirname "$0")/.."

build=$(realpath "${BSV_BUILD:-build}")
cmake --build "$build" --parallel "$(nproc)" --target emulated_gpu
cp -a "$build"/{batchsolve,libbatchsolve.so*,batchsolve_python.abi3.so} "$build/emulator"
export BATCHSOLVE=$build/emulator/batchsolve BATCHSOLVE_REQUIRE_GPU=1
export LD_LIBRARY_PATH=$build/emulator:${LD_LIBRARY_PATH:-}
exec .venv/bin/pytest -m gpu -k "not (cusolver or syev or qr or cupy or torch)" "$@"
