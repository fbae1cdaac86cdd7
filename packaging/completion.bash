# Bash completion for batchsolve. It reads the program's own help, so that they agree.

# The names of the list under a heading that starts with $1.
_batchsolve_listed() {
    sed -n "/^$1/,/^\$/s/^  \([a-z][a-z0-9_-]*\) .*/\1/p"
}

_batchsolve() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 help choices
    if ((COMP_CWORD == 1)); then
        choices="$("$program" --help 2>/dev/null | _batchsolve_listed Commands) --help --version"
    else
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
        if [[ $word == -* ]]; then
            choices=$(sed -n 's/^  \(--[a-z-]*\).*/\1/p' <<<"$help")
        elif [[ $previous == --method ]]; then
            choices="auto $(_batchsolve_listed Methods <<<"$help")"
        elif [[ $previous == generate ]]; then
            choices=$(_batchsolve_listed Kinds <<<"$help")
        elif [[ $previous =~ ^--[a-z-]+$ ]]; then
            choices=$(sed -n "s/^  $previous \([a-z0-9]*|[a-z0-9|]*\).*/\1/p" <<<"$help")
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices//|/ }" -- "$word")
}

# With no choices, the shell completes the names of files.
complete -o default -F _batchsolve batchsolve
