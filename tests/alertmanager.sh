#!/bin/sh
# Unpacks Debian's prometheus-alertmanager in FOLDER, with the OpenAPI document that is built into
# it as swagger.json. The package is not installed, since that would start a service.
# Usage: tests/alertmanager.sh FOLDER
set -eu
mkdir -p "$1"
cd "$1"

download() {
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" prometheus-alertmanager
}

if ! command -v apt-get >/dev/null ||
    ! { download || { [ "$(id -u)" = 0 ] && apt-get update -qq && download; }; }; then
    echo "prometheus-alertmanager cannot be had, so its test will be skipped" >&2
    exit 0
fi
dpkg-deb --fsys-tarfile ./*.deb | tar -x --strip-components=2 ./usr/bin ./usr/share/prometheus
rm ./*.deb
python3 - <<'END'
import json

program = open("bin/prometheus-alertmanager", "rb").read()
start = program.rindex(b'{\n  "consumes"', 0, program.index(b'"title": "Alertmanager API"'))
text = program[start:program.index(b"\n}", start) + 2]
json.loads(text)
open("swagger.json", "wb").write(text)
END
