#!/bin/sh
# Runs a command in a network namespace that has only loopback, since some of the programs that we
# test against listen on every interface.
# Usage: tests/offline.sh COMMAND...
set -eu
# shellcheck disable=SC2016 # for the inner shell
up='PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"'

if unshare --net true 2>/dev/null; then
    exec unshare --net sh -c "$up" sh "$@"
fi
exec unshare --map-current-user --keep-caps --net sh -c "$up" sh \
    setpriv --inh-caps=-all --ambient-caps=-all "$@"
