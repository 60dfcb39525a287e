/* shell.h: a tool that runs the script that it is given, and stops at the first failure. */
#pragma once
#include "tests/support/site.h"

#include <sys/socket.h>

/* `yaml` is more of its declaration, such as a `sandbox`. */
void shell_declare(const char *name, const char *yaml);
/* `$SITE` in a script becomes the site's path. */
const char *shell_arguments(const char *script);
/* Runs it to its end whatever fails, and returns what it printed, standard error included. */
const char *shell_run(const char *name, const char *script);
/* Runs it outside any sandbox, in the site. It must succeed. */
const char *shell_on_host(const char *script);
/* A socket in the site, on which the test listens without blocking. */
int shell_listen(const char *name, int type, mode_t mode);
