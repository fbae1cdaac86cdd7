#!/usr/bin/env bash
# Runs the linters on all code. It needs a configured build/. With --fix it formats instead.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.venv/bin:$PATH

folders=(include src bench examples tests jobs scripts python packaging)
mapfile -t native < <(find "${folders[@]}" -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.hpp')
if [[ ${1:-} == --fix ]]; then
    clang-format -i "${native[@]}"
    ruff check --quiet --fix-only .
    exec ruff format --quiet .
fi

clang-format --dry-run --Werror "${native[@]}"
scripts/check_layers.py
ruff check --quiet .
ruff format --quiet --check .
mapfile -t python_sources < <(find "${folders[@]}" -name '*.py' -not -path 'tests/*')
((${#python_sources[@]} == 0)) || mypy "${python_sources[@]}"
find "${folders[@]}" \( -name '*.sh' -o -name '*.sbatch' -o -name '*.bash' \) -exec shellcheck .ci/run {} +

# clang-tidy counts, on stderr, the warnings of system headers that it hides.
tidy() {
    xargs -r -P "$(nproc)" -I '{}' clang-tidy --quiet '{}' "$@" 2>&1 | { grep -v ' generated' || true; }
}
compiled() {
    sed -n "s|^ *\"file\": \"\(.*\.$1\)\",\?$|\1|p" build/compile_commands.json | sort -u
}
# CUDA's headers must count as the system's, even where conda's compiler flags name them with -I.
toolkit_headers=$(find build/CMakeFiles -maxdepth 2 -name CMakeCUDACompiler.cmake \
    -exec sed -n 's/^set(CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES "\([^;"]*\).*/\1/p' {} + | tail -n 1)
# The analyzer follows a limited number of paths through each function, to keep the check short.
mkdir -p build/lint
scripts/compile_commands.py <build/compile_commands.json >build/lint/compile_commands.json
compiled c | tidy -p build/lint --extra-arg={-UNDEBUG,-Xclang,-analyzer-config,-Xclang,max-nodes=25000} \
    ${toolkit_headers:+"--extra-arg=-isystem$toolkit_headers"}

# conda-forge's clang does not find the C++ library of its GCC, so the compiler is asked.
mapfile -t cxx_headers < <("${CXX:-c++}" -x c++ -E -v /dev/null 2>&1 | sed -n 's|^ \(/[^ ]*/c++[^ ]*\)$|-isystem\1|p')

# clang cannot parse the device headers of current toolkits, so it gets a stand-in for them.
# The analyzer follows fewer paths here, as each kernel comes in many instances.
compiled cu | tidy -- -x cuda --cuda-device-only -nocudainc -nocudalib -Wno-unknown-cuda-version \
    -std=c++17 -DBSV_COMPLEX=1 -DBSV_DOUBLE=1 -Iinclude -Isrc -include cuda_runtime.h \
    -Xclang -analyzer-config -Xclang max-nodes=10000 \
    -isystem tests/lint -isystem "$toolkit_headers" -nostdinc++ "${cxx_headers[@]}"
