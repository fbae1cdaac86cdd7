#!/usr/bin/env bash
# Writes the man page from the program's own help, so that they agree: man_page.sh PROGRAM PAGE
set -euo pipefail
program=$1 page=$2

# In a launcher's environment the program would take itself for one of a job's ranks.
ask() {
    env -i LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" "$program" "$@"
}

verbatim() {
    echo .nf
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/^/\\\&/'
    echo .fi
}

version=$(ask --version)
overview=$(ask --help)
mapfile -t commands < <(sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' <<<"$overview")
{
    printf '%s\n' ".TH BATCHSOLVE 1 \"\" \"$version\"" .SH\ NAME \
        'batchsolve \- solve large batches of matrix problems on GPUs and CPUs' .SH\ DESCRIPTION
    verbatim <<<"$overview"
    echo .SH COMMANDS
    for command in "${commands[@]}"; do
        echo ".SS $command"
        ask "$command" --help | sed '/^Exit codes:/,$d' | verbatim
    done
    printf '%s\n' '.SH SEE ALSO' 'The manual is in' '.I share/batchsolve/docs' 'under the same prefix.'
} >"$page.new"
mv "$page.new" "$page"
