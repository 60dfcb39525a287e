/* stateless.h: tells which revision a message speaks, and holds a stateless one to its rules. */
#pragma once
#include "worker/front/mcp/request.h"

/* Sets `revision`; a session's may replace a handshake one. False has refused the request. */
MUST_USE bool mcp_settle_revision(struct mcp_request *request);
/* Puts the context's `headers`. False has refused the request. */
MUST_USE bool mcp_put_param_headers(struct mcp_request *request, struct buffer *context);
