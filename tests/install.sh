#!/bin/sh
# Installs in a temporary prefix, calls tools from there with the checkout hidden, and uninstalls.
# Usage: tests/install.sh BUILD_DIR
set -eu

fail() {
    echo "tests/install.sh: $*" >&2
    exit 1
}

use_without_checkout() {
    mount -t tmpfs none "$PWD"
    cd "$work"
    export PATH="$work/moved/bin:$PATH" TOOLGATE_CONFIG="$work/site" TOOLGATE_PORT=0
    toolgate init site >/dev/null
    mkfifo welcome
    toolgated >welcome 2>log &
    trap 'kill $! && wait $!' EXIT
    grep -q 'Toolgate .* serves' welcome || fail "it did not start: $(cat log)"
    toolgate tool test echo --params '{"text": "installed"}' 2>>log | grep -q installed ||
        fail "a call failed: $(cat log)"
    toolgate tool test log_cleanup --dry-run 2>>log | grep -q 'app.log.2' ||
        fail "a dry run failed: $(cat log)"
}

if [ "$1" = --inside ]; then
    work=$2
    use_without_checkout
    exit
fi

build=$1
work=$(mktemp -d /var/tmp/toolgate-install-XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
prefix=$work/stage/opt/tg

! packaging/install.sh install "$build" relative "$work/" 2>/dev/null || fail "PREFIX may be relative"
(umask 077 && packaging/install.sh install "$build" /opt/tg "$work/stage")
[ "$(ls "$prefix/libexec/toolgate")" = "$(ls "$build/libexec/toolgate")" ] || fail "a helper is missing"
[ -z "$(find "$prefix" ! -perm -o+r)" ] || fail "the umask closed what was installed"
grep -q '^ExecStart=/opt/tg/bin/toolgated' "$prefix/lib/systemd/system/toolgate.service" ||
    fail "the unit does not name the prefix"

cp -a "$prefix" "$work/moved"
[ "$(id -u)" = 0 ] || as_root=--map-root-user
unshare --mount ${as_root:+"$as_root"} "$0" --inside "$work"

packaging/install.sh uninstall "$build" /opt/tg "$work/stage"
[ -z "$(find "$work/stage" -type f)" ] || fail "uninstalling left files"
echo "It installs, runs without the checkout, and uninstalls."
