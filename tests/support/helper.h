/* helper.h: a script that serves for as long as the test runs. */
#pragma once

/* Returns the first line that it prints. `argument` may be NULL. */
const char *start_helper(const char *program, const char *script, const char *argument);
