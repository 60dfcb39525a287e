/* identity_link.h: the supervisor's end of the identity worker, which runs only under `auth.mode:
 * oauth2`. Nothing waits for it but calls that bring a token. */
#pragma once
#include "common/ipc/message.h"

/* Starts, instructs or stops the worker, as the current registry's settings demand. */
void identity_link_configure(void);
/* The answer goes to tokens_on_bearer. Does nothing while the worker is down or far behind. */
void identity_link_ask(uint64_t id, const struct message_token *token);
/* The answer goes to delegation_on_granted. False where the other would do nothing. */
MUST_USE bool identity_link_exchange(uint64_t id, const struct message_exchange *exchange);
/* Seconds to wait for either answer. */
double identity_link_patience(void);
/* Why the issuer could not be reached when last it was tried; or NULL. */
const char *identity_link_trouble(void);
