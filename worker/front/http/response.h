/* response.h: one HTTP response, and how much of it has been sent. Zeroed is ready. */
#pragma once
#include "worker/front/http/request.h"
#include "worker/front/http/transport.h"
#include "worker/front/splice.h"

#define SWITCHING_PROTOCOLS 101

struct http_response {
    struct buffer status_line, headers;
    struct splice body;
    const char *type; /* of the body; NULL is JSON */
    size_t sent;
    bool is_streamed, is_chunked, is_whole; /* the last: nothing is still to be added */
};

/* `value` holds no control character: it is our own, or came in a header. */
void response_add_header(struct http_response *response, const char *name, struct slice value);
/* Sets the body to {"error":{"message":...}}, for a fault that is HTTP's and not a protocol's. */
void response_explain(struct http_response *response, const char *message);
/* Completes the head. A body is taken to be JSON, unless it is to be streamed. */
void response_seal(struct http_response *response, const struct http_request *request,
                   unsigned status, bool is_last);
/* Around each addition to a streamed body's text. The first gives what the second needs. */
size_t response_begin_part(struct http_response *response);
void response_end_part(struct http_response *response, size_t begun, bool is_last);
size_t response_unsent(const struct http_response *response);
/* One write, whose result it returns. */
ssize_t response_write(struct http_response *response, struct transport *transport);
void drop_response(struct http_response *response);
