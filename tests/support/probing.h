/* probing.h: tests/fixtures/probe.c as a tool, to see a sandbox from inside. */
#pragma once
#include "tests/support/site.h"

/* Declares it as `name`, with more of a declaration in `yaml`. */
void probe_declare(const char *name, const char *yaml);
/* Declares it as "probe", and starts the gateway. */
void probe_start(const char *yaml);
const char *probe_arguments(const char *action, const char *argument);
struct reply probe_call(const char *action, const char *argument);
/* What it printed. The call must succeed. */
const char *probe(const char *action, const char *argument);
json_t *probe_json(const char *action, const char *argument);

/* Whether the gateway can hand out uids: it is root, and not only by `unshare -r`. */
bool site_is_privileged(void);
/* The value of a line of /proc/PID/status. */
const char *status_field(const char *status, const char *name);
void assert_unprivileged(const char *status);
