#!/bin/sh
# Prints the definitions that cli/shipped.h declares or, given `console`, worker/front/console.h.
# Run it from the top of the checkout.
# The shipped files are listed in shipped.txt, since operators keep their own tools in the same folders.
set -eu

# Standard input, as a C string.
literal() {
    echo '""'
    od -An -v -tx1 | sed 's/ /\\x/g; s/.*/"&"/'
}

printf '#define BYTES(text) { text, sizeof(text) - 1 }\n'
if [ "${1-}" = console ]; then
    printf '#include "worker/front/console.h"\nconst struct console_file console_files[] = {\n'
    for file in console/*.html console/*.svg console/*.js console/*/*.js console/*/*.css; do
        printf '{ "%s", BYTES(%s) },\n' "${file#console/}" "$(literal <"$file")"
    done
    printf '{ 0 } };\n'
    exit
fi

printf '#include "cli/shipped.h"\n'
printf 'const struct slice shipped_config = BYTES(%s);\n' "$(literal <config/gateway.yaml)"
for file in cli/import/installers/*.*; do
    name=${file##*/}
    printf 'const struct slice shipped_%s_installer = BYTES(%s);\n' "${name%.*}" "$(literal <"$file")"
done
printf 'const struct shipped_file shipped_files[] = {\n'
while IFS= read -r file; do
    if [ -x "$file" ]; then is_program=true; else is_program=false; fi
    printf '{ %s, %s, BYTES(%s) },\n' \
        "$(printf %s "$file" | literal)" "$is_program" "$(literal <"$file")"
done <packaging/shipped.txt
printf '{ 0 } };\n'
