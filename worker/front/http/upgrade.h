/* upgrade.h: the handshake that turns an HTTP connection into a WebSocket (RFC 6455, 4.2). */
#pragma once
#include "common/error.h"
#include "worker/front/http/response.h"

/* Whether the request asks properly for a WebSocket. */
MUST_USE bool upgrade_check_request(const struct http_request *request, struct error *err);
/* These add the headers for no, and for yes. */
void upgrade_add_demands(struct http_response *response);
void upgrade_add_acceptance(const struct http_request *request, struct http_response *response);
/* A browser cannot set Authorization, so it may offer the subprotocol bearer.KEY. Or absent. */
struct slice upgrade_offered_key(const struct http_request *request);
