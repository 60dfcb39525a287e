/* call.h: a call of one operation, and the parts that work on it. A function that ends a call may
 * free it. */
#pragma once
#include "worker/openapi/calls/tool.h"
#include "worker/openapi/request/request.h"
#include "worker/openapi/service.h"
#include "worker/shared/assignment.h"

enum rest_call_state {
    REST_RECEIVING,
    REST_AWAITING_DOCUMENT,
    REST_CHECKED, /* and waiting for its turn */
    REST_SENT,
    REST_ENDING, /* its result is waiting for credit */
};

struct rest_call {
    uint64_t id;
    enum rest_call_state state;
    struct message_start start;
    struct inflow inflow;
    struct outflow outflow;
    TAILQ_ENTRY(rest_call) awaiting;

    struct buffer arguments, filled; /* the request's body may lie in either */
    struct edition *edition;         /* once it is checked */
    const struct bound_operation *bound;
    struct openapi_request request;
    struct buffer url;
    unsigned redirects;
    struct sending *sending;

    struct held_ending ending;
    char text[]; /* what `start` borrows */
};

static inline struct mask rest_call_mask(const struct rest_call *call) {
    return mask_with_fields(rest_service.mask, call->start.masked_fields);
}

/* call.c: towards the supervisor. */

MUST_USE bool rest_call_on_message(const struct message *message, struct error *err);
/* Goes on with those that were waiting for the document. */
void rest_calls_resume(void);
/* Sends the result, which may be empty, then the outcome. */
void rest_call_end(struct rest_call *call, struct slice result, struct outcome outcome);
PRINTF(3, 4)
void rest_call_fail(struct rest_call *call, enum error_code code, const char *format, ...);

/* intake.c: from its arguments to its request. True if it is now to be sent, and has not ended. */
MUST_USE bool rest_call_check(struct rest_call *call, const struct rest_tool *tool);

/* sending.c: towards the service. */

void rest_call_send(struct rest_call *call);
/* Adds the request as a dry run shows it: a JSON object, with its secrets masked. That
 * leaves `request` unfit to be sent. */
void rest_call_describe(struct rest_call *call, struct openapi_request *request,
                        struct buffer *out);

/* answer.c: ends it with what the service has answered. */
void rest_call_take_answer(struct rest_call *call, const struct exchange *exchange);
