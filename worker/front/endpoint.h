/* endpoint.h: JSON-RPC over HTTP POST. Every request, good or bad, makes a trip through the gate,
 * and its answer decides the status. Each function ends by replying to the exchange. */
#pragma once
#include "worker/front/http/connection.h"
#include "worker/front/invocation.h"

/* What differs between the protocols that travel this way. */
struct endpoint {
    enum entry entry;
    void (*dispatch)(struct invocation *invocation);
    unsigned accepted_status;  /* for a message that needs no reply */
    unsigned malformed_status; /* for one that is not a valid request */
    bool leaving_cancels;
};

void endpoint_serve(const struct endpoint *endpoint, struct exchange *exchange);
/* Allows a body of `size` bytes, if it is within the limits and its sender has a key. */
void endpoint_admit(const struct endpoint *endpoint, struct exchange *exchange, uint64_t size);
/* Records the refusal and answers with `status`, unless the gate has a weightier one. */
void endpoint_refuse(const struct endpoint *endpoint, struct exchange *exchange, unsigned status,
                     const struct error *why);
/* Answers 405 to a client with a key. MCP clients try GET as a matter of course, so it is not
 * recorded as a refusal. */
void endpoint_decline_method(const struct endpoint *endpoint, struct exchange *exchange);
/* Answers /health. */
void endpoint_report_health(const struct endpoint *endpoint, struct exchange *exchange);

/* As in struct http_service. */
void endpoint_on_leave(struct exchange *exchange);
void endpoint_on_end(struct exchange *exchange);
