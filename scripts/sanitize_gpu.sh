#!/usr/bin/env bash
# Runs every kernel under compute-sanitizer's memcheck and racecheck. It needs a GPU.
set -euo pipefail

for tool in memcheck racecheck; do
    for program in exercise_kernels exercise_crews exercise_fronts exercise_retries exercise_stages; do
        compute-sanitizer --tool "$tool" --error-exitcode 1 --kernel-name kns=3bsv \
            "${BSV_BUILD:-$(dirname "$0")/../build}/$program"
    done
done
