/* front_link.h: the supervisor's end of the fronts. One serves agents. The other serves people, on
 * a port of its own, so that the first never sees an approver's key. */
#pragma once
#include "supervisor/entries/certificates.h"
#include "supervisor/registry/registry.h"

MUST_USE bool front_link_bind(const struct registry *registry, struct error *err);
/* Whether `config` is safe on the agents' port, which a socket unit may have chosen. */
MUST_USE bool front_link_suits(const struct config *config, struct error *err);
MUST_USE bool front_link_start(struct error *err);
/* Sends the settings of the current registry. A front accepts nobody before the first time. */
void front_link_configure(void);
const char *front_link_url(enum front_audience audience); /* NULL if it does not listen */
MUST_USE bool front_link_endpoint(enum front_audience audience, struct endpoint *endpoint);
/* Ends the MCP sessions of a principal. */
void front_link_evict(const char *tenancy);
/* The ports close, and each front exits once it has answered what is open. */
void front_link_drain(void);
bool front_link_is_gone(void);
/* Before a drain: new connections wait for the restarted gateway, and are not refused. */
void front_link_hold_ports(void);
