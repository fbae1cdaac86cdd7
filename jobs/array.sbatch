#!/usr/bin/env bash
# Every .h5 file of one folder, with results of the same names in another.
#   sbatch jobs/array.sbatch eigh inputs results [options]
# A hash of its name gives each file to a task, so no file is lost when others are added.
# Submitting it again solves only what is left; to start again, remove the results.
#SBATCH --job-name=batchsolve
#SBATCH --array=0-3
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1G
#SBATCH --time=1:00:00
# Two minutes before the limit this script gets USR1, and passes it on for a clean stop.
#SBATCH --signal=B:USR1@120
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

stopping=0 running=
trap 'stopping=1; [[ -z $running ]] || kill -USR1 "$running" 2>/dev/null || true' USR1

outcome=0
for file in "${files[@]}"; do
    name=${file##*/}
    hash=$(printf %s "$name" | md5sum)
    ((16#${hash:0:8} % SLURM_ARRAY_TASK_COUNT == SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN)) || continue
    ((stopping == 0)) || exit 75
    "${BATCHSOLVE:-batchsolve}" "$operation" "$file" "$results/$name" --resume "$@" &
    running=$! code=0
    wait "$running" || code=$?
    # The signal ends that wait early, and ends a program that it meets while that is loaded.
    if ((stopping && code > 128)); then
        code=0
        wait "$running" || code=$?
        ((code < 127)) || code=75
    fi
    running=
    ((code != 75)) || exit 75
    # A file that fails does not hold up the others, and outranks one with bad items.
    ((code == 0 || (code == 3 && outcome != 0))) || outcome=$code
done
exit "$outcome"
