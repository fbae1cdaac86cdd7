#!/usr/bin/env bash
# Builds the model `curves` in the working folder. CMDSTAN names CmdStan's folder, as conda-forge's
# package does, and pkg-config must find batchsolve. Arguments go to CmdStan's make.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
pkg-config --print-errors --exists batchsolve
CPATH=$(pkg-config --variable=includedir batchsolve)${CPATH:+:$CPATH}
# The libraries that batchsolve needs may come from a newer system than conda's linker knows.
LDLIBS="$PWD/normal_densities.o $(pkg-config --libs batchsolve) -Wl,--allow-shlib-undefined"
export CPATH LDLIBS

[[ curves.stan -ef $here/curves.stan ]] || cp "$here/curves.stan" .
"${CC:-cc}" -O3 -fPIC -c "$here/normal_densities.c"
make -C "${CMDSTAN:?is not set}" "$PWD/curves" STANCFLAGS=--allow-undefined \
    USER_HEADER="$here/external.hpp" "$@"
