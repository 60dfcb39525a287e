#!/usr/bin/env bash
# Runs fuzz targets, by default all. With SECONDS, libFuzzer explores each for that long, and keeps
# its corpus and what fails beside PROGRAM. With '', each tries the same mutants of its seeds.
# Usage: tests/fuzz/run.sh PROGRAM SECONDS|'' [TARGET...]
set -euo pipefail
program=$1 seconds=$2
shift 2
seeds=$(dirname "$0")/seeds
work=$(dirname "$program")
mutants=1000 # for each target
[ $# -gt 0 ] || for folder in "$seeds"/*; do set -- "$@" "${folder##*/}"; done

# Each line of a file named `escaped` is a seed, written as for printf's %b.
lay_seeds() {
    rm -rf "$2" && mkdir -p "$2" && cp "$1"/* "$2"
    [ -e "$2/escaped" ] || return 0
    local line count=0
    while IFS= read -r line; do
        count=$((count + 1))
        printf %b "$line" >"$2/$count"
    done <"$1/escaped"
    rm "$2/escaped"
}

fuzz() {
    if [ -n "$seconds" ]; then
        mkdir -p "$work/corpus/$1"
        "$program" -max_total_time="$seconds" -max_len=8192 -timeout=20 \
            -artifact_prefix="$work/$1-" "$work/corpus/$1" "$work/seeds/$1"
    else
        local files=("$work/seeds/$1"/*)
        FUZZ_ROUNDS=$((mutants / ${#files[@]})) "$program" "${files[@]}"
    fi
}

export UBSAN_OPTIONS=print_stacktrace=1
status=0
for target; do
    [ -d "$seeds/$target" ] || { echo "No target '$target': see $seeds" >&2 && exit 2; }
    lay_seeds "$seeds/$target" "$work/seeds/$target"
    log=$work/$target.log
    if FUZZ_TARGET=$target fuzz "$target" >"$log" 2>&1; then
        echo "  FUZZ $target $(grep -a '^Done' "$log" || true)"
    else
        grep -av -e '^#[0-9]' -e ^INFO -e NEW_FUNC "$log" | tail -n 60
        echo "  FUZZ $target failed: see $log"
        status=1
    fi
done
exit $status
