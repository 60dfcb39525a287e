/* shell.h: a tool named "shell", which runs the script that it is given. */
#pragma once
#include "tests/support/site.h"

/* `yaml` is more of its declaration, such as a `sandbox`. */
void script_tool_declare(const char *yaml);
/* `$SITE` in a script becomes the site's path. */
const char *script_arguments(const char *script);
/* Runs it outside any sandbox, in the site. It must succeed. */
const char *shell_on_host(const char *script);
/* Returns the path of a socket in the site, on which the test listens without blocking. */
const char *shell_listen(const char *name, int *listener);
