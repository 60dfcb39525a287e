/* request.h: a request to the issuer, by the operator's route and within the operator's time. */
#pragma once
#include "common/error.h"
#include "worker/shared/outbound/outbound.h"

/* A GET, or with a `form` a POST. `headers` are as outbound.h says. */
struct exchange *issuer_request(const char *url, const char *headers, const struct slice *form,
                                const struct outbound_handlers *handlers, void *owner);
/* For on_end: the JSON object of a successful answer. */
MUST_USE bool issuer_answer(const struct exchange *exchange, const struct outbound_fault *fault,
                            struct slice *object, struct error *err);
