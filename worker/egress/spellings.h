/* spellings.h: the ways in which a host is likely to write a secret that it sends back. */
#pragma once
#include "worker/egress/hosts.h"

/* Gives the host that token, and its spellings, for as long as the worker lives. */
void spellings_add_token(struct served_host *served, const struct egress_token *given);
