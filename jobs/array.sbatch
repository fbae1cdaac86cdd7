#!/usr/bin/env bash
# Every .h5 file of one folder, with results of the same names in another.
#   sbatch jobs/array.sbatch eigh inputs results [options]
# The tasks share the files, however many there are. Submitting it again solves only what is left;
# to start again, remove the results.
#SBATCH --job-name=batchsolve
#SBATCH --array=0-3
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1G
#SBATCH --time=1:00:00
set -euo pipefail
shopt -s failglob

# Load here the modules, or activate the environment, that you built with.

operation=$1 files=("$2"/*.h5) results=$3
shift 3
mkdir -p "$results"
if ((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1 != SLURM_ARRAY_TASK_COUNT)); then
    echo "--array must be one range with no step, such as 0-7" >&2
    exit 2
fi

outcome=0
for ((i = SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN; i < ${#files[@]}; i += SLURM_ARRAY_TASK_COUNT)); do
    code=0
    "${BATCHSOLVE:-batchsolve}" "$operation" "${files[i]}" "$results/${files[i]##*/}" --resume "$@" || code=$?
    ((code != 75)) || exit 75
    # A file that fails does not hold up the others, and outranks one with bad items.
    ((code == 0 || (code == 3 && outcome != 0))) || outcome=$code
done
exit "$outcome"
