#!/usr/bin/env bash
# Runs every linter and test, after installing what they lack. GPU tests skip without a GPU.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh --tests
export PATH=$PWD/.venv/bin:$PATH
# More workers than cores, since many tests wait for a launcher or a signal.
workers=$(($(nproc) < 7 ? $(nproc) + 1 : 8))

# OpenBLAS's idle threads would otherwise spin at the start of each of thousands of processes.
export OPENBLAS_THREAD_TIMEOUT=4

echo "== Building"
# With no GPU to run on, one architecture without optimization shows that the kernels compile.
quick=OFF
nvidia-smi >/dev/null 2>&1 || export CUDAARCHS=${CUDAARCHS:-90} quick=ON
# The tests that build a clone take unchanged objects from this build's cache (see tests/conftest.py).
launcher=
if command -v ccache >/dev/null; then
    launcher="env;CCACHE_DIR=$PWD/build/ccache;CCACHE_BASEDIR=$PWD;CCACHE_DEPEND=1;CCACHE_IGNOREOPTIONS=-Werror;ccache"
fi
scripts/build.sh -DBSV_WERROR=ON -DBSV_TESTS=ON -DBSV_QUICK_KERNELS=$quick -DCMAKE_C_COMPILER_LAUNCHER="$launcher"
BSV_BUILD=build-sanitized scripts/build.sh -DBSV_WERROR=ON -DBSV_TESTS=ON -DBSV_SANITIZE=ON -DBSV_CUDA=OFF

echo "== Linting"
scripts/lint.sh

echo "== Testing a case of each test under ASan and UBSan, without CUDA"
ctest --test-dir build-sanitized --output-on-failure
BATCHSOLVE=build-sanitized/batchsolve BATCHSOLVE_SANITIZED=1 pytest -q -n "$workers" --cases 1

echo "== Testing"
ctest --test-dir build --output-on-failure
BATCHSOLVE=build/batchsolve pytest -q -n "$workers"
