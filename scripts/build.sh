#!/usr/bin/env bash
# Configures and builds in build/, or in $BUILD. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake -S . -B "${BUILD:-build}" -DCMAKE_RULE_MESSAGES=OFF "$@"
cmake --build "${BUILD:-build}" --parallel "$(nproc)"
