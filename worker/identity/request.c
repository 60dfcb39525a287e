#include "worker/identity/request.h"

#include "worker/identity/fields.h"
#include "worker/identity/trust.h"

struct exchange *issuer_request(const char *url, const char *headers, const struct slice *form,
                                const struct outbound_handlers *handlers, void *owner) {
    scoped(memory) char *all = text_format("Accept: application/json, */*;q=0.5\n%s", headers);
    return outbound_send(&(struct outbound_request){ .route = { trust.given.authorities,
                                                                .proxy = trust.given.proxy },
                                                     .method = form ? "POST" : "GET",
                                                     .url = url,
                                                     .headers = slice_of(all),
                                                     .parts = form,
                                                     .part_count = form != NULL,
                                                     .max_bytes = MAX_JWKS_BYTES,
                                                     .timeout_ms = trust.given.timeout_ms,
                                                     .is_repeatable = true },
                         handlers, owner);
}

bool issuer_answer(const struct exchange *exchange, const struct outbound_fault *fault,
                   struct slice *object, struct error *err) {
    if (fault)
        return fail(err, ERR_ISSUER_UNAVAILABLE, "%s", fault->message);
    if (exchange->status != 200)
        return fail(err, ERR_ISSUER_UNAVAILABLE, "it answered with the status %u",
                    exchange->status);
    return fields_scan(buffer_slice(&exchange->body), object) ||
           fail(err, ERR_ISSUER_UNAVAILABLE, "its answer is not a JSON object");
}
