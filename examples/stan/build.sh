#!/usr/bin/env bash
# Builds the model `curves` in the working folder. CMDSTAN names CmdStan's folder, as conda-forge's
# package does, and pkg-config must find batchsolve. Arguments go to CmdStan's make.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
read -ra flags < <(pkg-config --cflags batchsolve)

cp "$here/curves.stan" curves.stan 2>/dev/null || cmp "$here/curves.stan" curves.stan
"${CC:-cc}" -O3 -fPIC "${flags[@]}" -c "$here/normal_densities.c"
# The libraries that batchsolve needs may come from a newer system than conda's linker knows.
make -C "${CMDSTAN:?is not set}" "$PWD/curves" STANCFLAGS=--allow-undefined \
    USER_HEADER="$here/external.hpp" CPPFLAGS_PROGRAM="${flags[*]}" \
    LDLIBS="$PWD/normal_densities.o $(pkg-config --libs batchsolve) -Wl,--allow-shlib-undefined" "$@"
