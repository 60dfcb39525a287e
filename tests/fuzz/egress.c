/* What passes between a sandbox and a host that has one of its tokens. */
#include "tests/fuzz/fuzz.h"
#include "worker/egress/http.h"
#include "worker/egress/websocket.h"

struct listener {
    struct http_reader reader;
    struct buffer *seen;
};

static struct buffer *seen_by(struct http_reader *reader) {
    return OWNER_OF(reader, struct listener, reader)->seen;
}

static bool on_head(struct http_reader *reader) {
    struct slice rest = buffer_slice(&reader->headers);
    buffer_add(seen_by(reader), buffer_slice(&reader->target));
    for (struct slice name, value; http_next_header(&rest, &name, &value);)
        buffer_format(seen_by(reader), "[%.*s|%.*s|%.*s]", SLICE_ARGS(name), SLICE_ARGS(value),
                      SLICE_ARGS(http_host_of(value)));
    buffer_add_number(seen_by(reader), http_is_chunked(reader));
    return true;
}

static void on_body(struct http_reader *reader, struct slice bytes) {
    buffer_add(seen_by(reader), bytes);
}

static void read_messages(struct pieces *pieces, const void *type, struct buffer *seen) {
    static const struct http_handlers handlers = { on_head, on_body, NULL };
    struct listener listener = { .seen = seen };
    struct error err;
    http_reader_begin(&listener.reader, *(const llhttp_type_t *)type, &handlers);
    for (struct slice piece; !listener.reader.has_upgraded && pieces_next(pieces, &piece);)
        if (!http_read(&listener.reader, &piece, &err))
            break;
    drop_http_reader(&listener.reader);
}

void fuzz_egress_http(struct slice input) {
    expect_same_when_split(read_messages, &(llhttp_type_t){ HTTP_REQUEST }, input);
    expect_same_when_split(read_messages, &(llhttp_type_t){ HTTP_RESPONSE }, input);
}

/* The secret begins with a byte that no header of these short frames ends in. */
void fuzz_egress_websocket(struct slice input) {
    struct spelling spelling = { .secret = SLICE("~" SECRET) };
    struct served_host host = { .spellings = &spelling,
                                .spelling_count = 1,
                                .longest_spelling = spelling.secret.size };
    struct screen screen = { .served = &host };
    struct pieces pieces = { .rest = input, .most = 9, .seed = input.size };
    scoped(websocket) struct websocket socket = { 0 };
    scoped(buffer) struct buffer out = { 0 };
    struct error why;
    for (struct slice piece; pieces_next(&pieces, &piece);)
        if (!websocket_read(&socket, &screen, piece, &out, &why))
            break;
    struct slice sent = buffer_slice(&out);
    EXPECT(!memmem(sent.data, sent.size, spelling.secret.data, spelling.secret.size), sent);
    drop_memory(&pieces.copy);
    drop_buffer(&screen.held);
}
