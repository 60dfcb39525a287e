/* gateway.h: the life of the whole gateway: start, serve, drain, stop. */
#pragma once
#include "common/error.h"

enum gateway_purpose {
    GATEWAY_SERVE,
    GATEWAY_CHECK_CONFIG
};

/* Returns the exit status. */
int gateway_run(const char *config_path, enum gateway_purpose purpose);

/* False says what keeps it from serving calls. */
bool gateway_is_healthy(struct error *why);
/* False while a shared database is away: other nodes may have made or revoked any key. */
bool gateway_knows_its_callers(struct error *why);
double gateway_uptime(void);
/* Tells the service manager that the gateway serves, if it does. */
void gateway_announce(void);

bool gateway_is_serving(void); /* and has not been told to stop */
/* Only while it is. Drains and stops as for SIGTERM, which would call the restart off. */
void gateway_restart(void);
bool gateway_is_restarting(void); /* so whoever called gateway_run runs this program again */
