#!/bin/sh
# Unpacks parts of a Debian package in FOLDER, without their /usr. The package is not installed,
# since that would start a service. Fails if it cannot be had.
# Usage: tests/unpack.sh FOLDER PACKAGE ./usr/PATH...
set -eu
mkdir -p "$1"
cd "$1"
package=$2
shift 2

download() {
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package"
}

if ! command -v apt-get >/dev/null ||
    ! { download || { [ "$(id -u)" = 0 ] && apt-get update -qq && download; }; }; then
    echo "$package cannot be had, so its tests will be skipped" >&2
    exit 1
fi
status=0
dpkg-deb --fsys-tarfile ./*.deb | tar -x --touch --strip-components=2 "$@" || status=$?
rm ./*.deb
exit "$status"
