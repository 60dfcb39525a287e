# shellcheck shell=bash
# toolgate itself says what may come next. Where it offers nothing, a file's name is completed.
_toolgate() {
    mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _toolgate toolgate
