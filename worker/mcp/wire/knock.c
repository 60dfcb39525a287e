#include "worker/mcp/wire/knock.h"

#include "worker/mcp/served.h"
#include "worker/mcp/session/checkup.h"
#include "worker/shared/credentials/credentials.h"

static struct sending *knock;

static void on_head(struct exchange *exchange) {
    scoped(memory) char *failure =
        text_format("its health path answered with HTTP status %u", exchange->status);
    checkup_conclude(exchange->status < 500 ? NULL : failure);
}

static void on_end(struct exchange *exchange, const struct outbound_fault *fault) {
    knock = NULL;
    if (fault)
        checkup_conclude(served_quote(slice_of(fault->message)));
    else
        on_head(exchange);
}

void knock_on(const char *url) {
    static const struct outbound_handlers handlers = { .on_head = on_head, .on_end = on_end };
    const struct message_serve *serve = &served.settings;
    sending_abandon(take(knock));
    if (url)
        knock = credentials_send(
            &(struct outbound_request){ { serve->authorities, .proxy = serve->proxy },
                                        "GET",
                                        url,
                                        slice_of(serve->headers),
                                        .max_bytes = KiB(64),
                                        .is_repeatable = true },
            &(struct credential_use){ 0 }, &handlers, &knock);
}
