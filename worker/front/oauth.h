/* oauth.h: what a client is told about logging in: the metadata of RFC 9728, and the challenges of
 * RFC 6750. The front never reads a token. */
#pragma once
#include "common/ipc/message.h"
#include "worker/front/http/connection.h"

void oauth_configure(const struct message_listen *settings);
/* Whether the gate will take this credential for an issuer's token. */
bool oauth_claims(const char *credential);
/* Responds, if the request is for the metadata. */
bool oauth_serve_metadata(struct exchange *exchange);
/* Adds WWW-Authenticate. `error` may be NULL; without `scopes`, it names those on offer. */
void oauth_challenge(struct exchange *exchange, const char *error, const char *scopes);
