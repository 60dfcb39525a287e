/* world.h: the gateway inside tests/fixtures/world.py, a small internet whose hosts are listed
 * there. They serve HTTP on ports 80, 8080 and 8081, HTTPS on 443 under world/ca.pem, a proxy on
 * 3128 and a counter of bytes on 7000. No packet can leave it. */
#pragma once
#include "tests/support/shell.h"

/* As gateway_start. */
void world_start(const char *settings);
/* A line for each request, tunnel and DNS query that the world's servers have had. */
const char *world_journal(void);
/* The audit trail's records of a tool's connections, as lines: "status subject count message". */
const char *connections_of(const char *tool);
