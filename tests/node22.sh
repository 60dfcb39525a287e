#!/bin/sh
# Prints the path of Node 22 or later: the one on the PATH, or else conda-forge's, installed once.
# Usage: tests/node22.sh FOLDER
set -eu
folder=$1

is_recent() {
    "$1" -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null
}

if is_recent node; then
    command -v node
elif is_recent "$folder/bin/node"; then
    echo "$folder/bin/node"
elif command -v micromamba >/dev/null; then
    echo "Installing Node 22 in $folder" >&2
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
        nodejs=22 >&2
    echo "$folder/bin/node"
else
    echo "This needs Node 22 or later. Put it on the PATH, or install micromamba, with which" \
        "it is fetched from conda-forge." >&2
    exit 1
fi
