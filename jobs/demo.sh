#!/usr/bin/env bash
# From a fresh machine to a result: installs what is missing, builds, generates a batch, solves it
# under mpirun and shows the result. It writes to demo/, or to the folder given.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:-demo}
if [[ -z ${BATCHSOLVE:-} ]]; then
    "$root/scripts/setup.sh"
    if nvidia-smi >/dev/null 2>&1; then
        "$root/scripts/build.sh"
        export BATCHSOLVE=$root/build/batchsolve
    else # code for every GPU would take many minutes, and not be used
        BSV_BUILD=build-cpu "$root/scripts/build.sh" -DBSV_CUDA=OFF
        export BATCHSOLVE=$root/build-cpu/batchsolve
    fi
fi
# Containers run as root, and small machines have fewer cores than this has ranks.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

mkdir -p "$folder"
echo "== Generating 200,000 Hermitian matrices of 8 x 8"
"$BATCHSOLVE" generate hermitian "$folder/in.h5" --count 200000 --size 8 --force
echo "== Solving them under mpirun"
RANKS=${RANKS:-2} "$root/jobs/workstation.sh" eigh "$folder/in.h5" "$folder/out.h5" --force
command -v h5dump >/dev/null || exit 0
echo "== The eigenvalues of the first three"
h5dump --dataset /eigenvalues --start 0,0 --count 3,8 --format %8.4f --width 120 "$folder/out.h5" |
    grep '([0-9],0):'
