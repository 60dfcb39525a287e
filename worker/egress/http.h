/* http.h: one direction of an HTTP/1 connection, as heads and bodies. Trailers are dropped. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"
#include "worker/shared/net/word.h"

#include <llhttp.h>

struct http_reader;

/* False stops the reading, with the reader's `err`. Any but the first may be NULL. */
struct http_handlers {
    bool (*on_head)(struct http_reader *reader);
    void (*on_body)(struct http_reader *reader, struct slice bytes);
    void (*on_end)(struct http_reader *reader);
};

struct http_reader {
    llhttp_t parser;
    const struct http_handlers *handlers;
    struct error *err;
    struct buffer target;  /* or a response's reason */
    struct buffer headers; /* for http_next_header */
    bool is_in_head;
    bool has_no_body;  /* on_head may set it, whatever the headers say */
    bool has_upgraded; /* the last message read asked for, or agreed to, another protocol */
};

void http_reader_begin(struct http_reader *reader, llhttp_type_t type,
                       const struct http_handlers *handlers);
/* Takes what it reads off `bytes`: all of them, unless a message `has_upgraded`. */
MUST_USE bool http_read(struct http_reader *reader, struct slice *bytes, struct error *err);
void drop_http_reader(struct http_reader *reader);

/* `rest` starts as the reader's `headers`. */
bool http_next_header(struct slice *rest, struct slice *name, struct slice *value);
bool http_is_chunked(const struct http_reader *reader);
/* A Host header, or a URL's authority, without its port and brackets. */
struct slice http_host_of(struct slice authority);
