#!/bin/sh
# run.sh [openai | responses | anthropic]: the worked example of docs/agent.md, on a copy of this
# folder, with the scripted model speaking that API. BUILD names the folder that `make` filled, and
# SITE one in which to leave the copy.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
PATH=${BUILD:-$here/../../build}:$PATH
site=${SITE:-$(mktemp -d)}
started=

finish() {
    for pid in $started; do kill "$pid" 2>/dev/null || :; done
    wait
    [ -n "${SITE:-}" ] || rm -rf "$site"
}
trap finish EXIT
trap 'exit 1' INT TERM

await() {
    for _ in $(seq 400); do
        if "$@" >/dev/null 2>&1; then return; fi
        sleep 0.05
    done
    cat "$site/gateway.log" >&2
    exit 1
}

member() {
    python3 -Sc 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"
}

mkdir -p "$site"
cp -r "$here/config" "$here/tools" "$here/stand-ins" "$site"
cd "$site"
sed -i "/MODEL_URL/s/type: openai/type: ${1:-openai}/" config/gateway.yaml

python3 -B "$here/../../tests/fixtures/mock_model/main.py" stand-ins "" >model.port &
started=$!
python3 stand-ins/bookings.py >bookings.port &
started="$! $started"
await test -s model.port -a -s bookings.port
MODEL_URL=http://127.0.0.1:$(cat model.port)
BOOKINGS_URL=http://127.0.0.1:$(cat bookings.port)
export MODEL_URL BOOKINGS_URL TOOLGATE_CONFIG="$site/config/gateway.yaml"
unset TOOLGATE_KEY

TOOLGATE_PORT=0 toolgated >gateway.log 2>&1 &
started="$! $started"
await toolgate tool show chat.post
await toolgate tool show bookings.bookRoom
TOOLGATE_URL=$(toolgate status --json | member address)
export TOOLGATE_URL

# It exits 1 when it pauses.
toolgate agent run "Find a free room for six at 14:00, book it and tell the group" \
    --key-file state/agent.key 2>steps || :
cat steps >&2
approval=$(sed -n 's/^  toolgate approval show \([^ ]*\).*/\1/p' steps)
run=$(sed -n 's/^  toolgate agent resume //p' steps)
[ -n "$run" ]

toolgate approval approve "$approval"
toolgate agent resume "$run" --key-file state/agent.key
toolgate audit list --req-id "$run"
