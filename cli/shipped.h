/* shipped.h: gateway.yaml and the files of packaging/shipped.txt, which packaging/embed.sh puts in
 * the program so that `init` works wherever it is installed. */
#pragma once
#include "common/slice.h"

struct shipped_file {
    const char *path; /* "tools/echo.yaml" */
    bool is_program;
    struct slice contents;
};

extern const struct slice shipped_config;         /* gateway.yaml */
extern const struct shipped_file shipped_files[]; /* the rest; ends with { 0 } */

/* What `import` runs in a sandbox, from cli/import/installers. */
extern const struct slice shipped_npm_installer, shipped_python_installer;
