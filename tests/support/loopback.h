/* loopback.h: a port of the test's own. */
#pragma once

/* A socket that is bound to a free port and does not listen yet. It keeps strangers off the port,
 * but a server of the test's may still bind that. */
int loopback_reserve(unsigned *port);
