/* world.h: the gateway inside tests/fixtures/world.py, a small internet whose hosts are listed
 * there. They serve HTTP on ports 80, 8080 and 8081, HTTPS on 443 under world/ca.pem, a proxy on
 * 3128 and a counter of bytes on 7000. No packet can leave it. */
#pragma once
#include "tests/support/site.h"

/* Declares a tool that runs its argument `script` in a shell, under the policy `sandbox`. */
void shell_declare(const char *name, const char *sandbox);
/* What the script printed, standard error included. */
const char *shell_run(const char *name, const char *script);
const char *shell_arguments(const char *script);

/* As gateway_start. */
void world_start(const char *settings);
/* A line for each request, tunnel and DNS query that the world's servers have had. */
const char *world_journal(void);
/* The audit trail's records of a tool's connections, as lines: "status subject count message". */
const char *connections_of(const char *tool);
