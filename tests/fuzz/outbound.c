/* What the outbound client reads. Nothing here opens a connection. */
#include "tests/fuzz/fuzz.h"
#include "worker/shared/outbound/transfer.h"

#include <stdlib.h>

static void read_response(struct pieces *pieces, UNUSED const void *context, struct buffer *seen) {
    struct origin origin = { .name = "server" };
    struct line line = { 0 };
    struct outbound_handlers handlers = { 0 };
    struct transfer transfer = { .exchange.owner = seen,
                                 .handlers = &handlers,
                                 .origin = &origin,
                                 .line = &line,
                                 .max_bytes = KiB(32) };
    struct exchange *exchange = &transfer.exchange;
    transfer_expect_response(&transfer);
    for (struct slice piece; !transfer_is_over(&transfer) && pieces_next(pieces, &piece);)
        transfer_hear(&transfer, piece);
    if (!transfer_is_over(&transfer))
        transfer_hear_end(&transfer, true);
    EXPECT(transfer_is_over(&transfer), buffer_slice(&transfer.head));
    if (!transfer.fault) {
        EXPECT(exchange->body.size <= transfer.max_bytes, buffer_slice(&transfer.head));
        buffer_add_number(seen, exchange->status);
        buffer_add(seen, outbound_headers(exchange));
        buffer_add(seen, buffer_slice(&exchange->body));
    }
    drop_unpacking(&transfer.unpacking);
    drop_buffer(&transfer.head);
    drop_buffer(&exchange->body);
    free(transfer.fault);
}

void fuzz_http_response(struct slice input) {
    expect_same_when_split(read_response, NULL, input);
}

static void read_events(struct pieces *pieces, UNUSED const void *context, struct buffer *seen) {
    scoped(sse_reader) struct sse_reader reader = { .max_data_bytes = 2 * SSE_EXCERPT_BYTES };
    for (struct slice piece; pieces_next(pieces, &piece);) {
        for (struct sse_event event; sse_read(&reader, &piece, &event);) {
            EXPECT(event.data.size <= reader.max_data_bytes, event.data);
            buffer_format(seen, "[%.*s|%s]", SLICE_ARGS(event.type), buffer_text(&reader.last_id));
            buffer_add(seen, event.data);
            if (event.is_too_large)
                buffer_add(seen, event.ending);
        }
    }
    buffer_add_number(seen, reader.retry_ms);
}

void fuzz_sse(struct slice input) {
    expect_same_when_split(read_events, NULL, input);
}

/* As the Location of a redirect. */
void fuzz_url(struct slice input) {
    scoped(memory) char *resolved = url_resolve("http://127.0.0.1/a/b?c", input);
    if (!resolved)
        return;
    struct url url;
    EXPECT(url_parse(resolved, &url) && url_is_http(&url), slice_of(resolved));
    EXPECT(url_shares_origin(resolved, resolved), slice_of(resolved));
    scoped(memory) char *shown = url_for_showing(resolved);
    EXPECT(!strpbrk(shown, "?#\r\n"), slice_of(shown));
}
