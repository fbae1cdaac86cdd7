#!/usr/bin/env bash
# Many files to one output: a job array solves them, and a job that waits for it merges the parts.
#   jobs/campaign.sh eigh 'steps/*.h5' out.h5 [options]
# Run it on a login node. It prints the numbers of the two jobs. TASKS is the size of the array
# (default: 4), CPUS the cores of a task (8), and TIME the limit of each job (1:00:00). sbatch takes
# its own variables, such as SBATCH_PARTITION and SBATCH_ACCOUNT.
# The files are listed once, in out.h5.parts. Running it again solves only what is left of them.
set -euo pipefail

# Load here the modules, or activate the environment, that you built with.

batchsolve=${BATCHSOLVE:-batchsolve}

# Failed items are results too, so they do not keep the merge from starting.
solve_part() {
    local operation=$1 part=$2/$SLURM_ARRAY_TASK_ID code=0 stopping=0 running=
    shift 2
    trap 'stopping=1; [[ -z $running ]] || kill -USR1 "$running" 2>/dev/null || true' USR1
    "$batchsolve" "$operation" "@$part.txt" "$part.h5" --resume "$@" &
    running=$!
    wait "$running" || code=$?
    if ((stopping && code > 128)); then # the signal has ended that wait early
        code=0
        wait "$running" || code=$?
    fi
    exit $((code == 3 ? 0 : code))
}

merge_parts() {
    local output=$1 code=0
    "$batchsolve" merge "$output" "@$output.parts/parts.txt" --file-order given || code=$?
    ((code != 0 && code != 3)) || rm -r -- "$output.parts"
    exit "$code"
}

# Writes a list of consecutive files for each task, and last the list of the parts.
divide_files() {
    local input=$1 parts=$2 files task
    mapfile -t files < <("$batchsolve" inspect "$input" --list-files)
    ((${#files[@]} > 0)) || exit 2
    local each=$(((${#files[@]} + ${TASKS:-4} - 1) / ${TASKS:-4}))
    mkdir -p -- "$parts"
    for ((task = 0; task * each < ${#files[@]}; task++)); do
        printf '"%s"\n' "${files[@]:task*each:each}" >"$parts/$task.txt"
        printf '"%s"\n' "$parts/$task.h5"
    done >"$parts/parts.new"
    mv -- "$parts/parts.new" "$parts/parts.txt"
}

case ${1:-} in
--solve-part) solve_part "${@:2}" ;;
--merge-parts) merge_parts "$2" ;;
esac
if (($# < 3)); then
    echo "usage: campaign.sh OPERATION 'PATTERN'|@LIST OUTPUT [options]" >&2
    exit 2
fi
operation=$1 input=$2 output=$3
shift 3
[[ $output == /* ]] || output=./$output
if [[ -e $output ]]; then
    echo "$output exists; add files to it with batchsolve's --append, or remove it" >&2
    exit 2
fi
[[ -e $output.parts/parts.txt ]] || divide_files "$input" "$output.parts"
tasks=$(wc -l <"$output.parts/parts.txt")

# Two minutes before the limit a task gets USR1, and passes it on for a clean stop.
array=$(sbatch --parsable --job-name=batchsolve --array="0-$((tasks - 1))" --ntasks=1 \
    --gpus-per-node=1 --cpus-per-task="${CPUS:-8}" --mem-per-cpu=1G --time="${TIME:-1:00:00}" \
    --signal=B:USR1@120 "$0" --solve-part "$operation" "$output.parts" "$@")
merge=$(sbatch --parsable --job-name=batchsolve-merge --ntasks=1 --mem=1G --time="${TIME:-1:00:00}" \
    --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes "$0" --merge-parts "$output")
echo "${array%%;*} ${merge%%;*}"
