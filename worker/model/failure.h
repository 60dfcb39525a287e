/* failure.h: each way in which a call fails, as the outcome that model.h describes. All of these
 * end the call, which may be gone on return. */
#pragma once
#include "worker/model/call.h"
#include "worker/shared/outbound/outbound.h"

struct failure {
    enum error_code code;
    unsigned status; /* for the caller */
    bool should_retry;
    uint64_t retry_after_ms;
    struct slice body; /* in the caller's shape; or empty */
    struct slice log;
};

/* The message goes on from "the provider 'NAME' ". */
PRINTF(3, 4)
void failure_end(struct model_call *call, struct failure failure, const char *format, ...);
void failure_of_request(struct model_call *call, const struct error *why);
void failure_of_transport(struct model_call *call, const struct exchange *http,
                          const struct outbound_fault *fault);
void failure_of_status(struct model_call *call, const struct exchange *http);
/* Of one that began well. */
void failure_of_answer(struct model_call *call, const struct error *why);
