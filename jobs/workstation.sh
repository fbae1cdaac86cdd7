#!/usr/bin/env bash
# Runs batchsolve under mpirun on one machine: a rank for each GPU, or one for all the cores.
#   jobs/workstation.sh eigh in.h5 out.h5 [options]
# RANKS sets the number of ranks, and BATCHSOLVE the program.
set -euo pipefail

program=${BATCHSOLVE:-$(command -v batchsolve || echo "$(dirname "$0")/../build/batchsolve")}
gpus=$(nvidia-smi --list-gpus 2>/dev/null | grep -c '^GPU' || true)

# mpirun would otherwise hold each rank, with all its threads, to a single core.
exec mpirun -n "${RANKS:-$((gpus > 0 ? gpus : 1))}" --bind-to none "$program" "$@"
