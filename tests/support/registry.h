/* registry.h: tests/fixtures/registry.py, for as long as the test lasts. */
#pragma once
#include "tests/support/site.h"

#include <stdlib.h>

/* Returns "127.0.0.1:PORT". The test's programs get a home in the site, and no other registry. */
static inline const char *registry_start(void) {
    struct run run = RUN("/usr/bin/python3", "-ESB", in_checkout("tests/fixtures/registry.py"),
                         site_write("outside.txt", "private"));
    cr_assert_eq(run.status, 0, "%s", run.err);
    const char *place = format("127.0.0.1:%ld", strtol(run.out, NULL, 10));
    site_write("home/.keep", "");
    setenv("HOME", in_site("home"), true);
    setenv("npm_config_registry", format("http://%s/", place), true);
    setenv("UV_DEFAULT_INDEX", format("http://%s/simple", place), true);
    unsetenv("npm_config_userconfig");
    unsetenv("NPM_CONFIG_USERCONFIG");
    return place;
}
