#!/bin/sh
# Unpacks Debian's prometheus-alertmanager in FOLDER, with the OpenAPI document that is built into
# it as swagger.json.
# Usage: tests/alertmanager.sh FOLDER
set -eu
"$(dirname "$0")/unpack.sh" "$1" prometheus-alertmanager ./usr/bin ./usr/share/prometheus || exit 0
cd "$1"
python3 - <<'END'
import json

program = open("bin/prometheus-alertmanager", "rb").read()
start = program.rindex(b'{\n  "consumes"', 0, program.index(b'"title": "Alertmanager API"'))
text = program[start:program.index(b"\n}", start) + 2]
json.loads(text)
open("swagger.json", "wb").write(text)
END
