/* request.h: one HTTP/1.x request, read strictly from bytes that arrive in any pieces. */
#pragma once
#include "common/buffer.h"

#include <llhttp.h>

#define MAX_HEAD_BYTES KiB(32)

/* The headers that we read. Each before Accept may be sent only once. */
enum header {
    HEADER_HOST,
    HEADER_AUTHORIZATION,
    HEADER_API_KEY,
    HEADER_ORIGIN,
    HEADER_EXPECT,
    HEADER_TRANSFER_ENCODING,
    HEADER_CORS_HEADERS,
    HEADER_MCP_SESSION,
    HEADER_MCP_VERSION,
    HEADER_MCP_METHOD,
    HEADER_MCP_NAME,
    HEADER_LAST_EVENT_ID,
    HEADER_UPGRADE,
    HEADER_WEBSOCKET_KEY,
    HEADER_WEBSOCKET_VERSION,
    HEADER_ACCEPT,
    HEADER_TRACEPARENT,
    HEADER_COUNT
};

enum request_stage {
    REQUEST_IN_HEAD,
    REQUEST_IN_BODY,
    REQUEST_WHOLE,
    REQUEST_MALFORMED
};

/* Zeroed is ready. It must not move once fed. */
struct http_request {
    enum request_stage stage;
    unsigned fault_status; /* REQUEST_MALFORMED: what to answer, and why */
    const char *fault;

    /* Known once the head is read. The slices lie in `head`; an absent header has no data. */
    llhttp_method_t method;
    struct slice path, query;
    struct slice headers[HEADER_COUNT];
    bool is_http_1_0, keeps_alive, expects_continue;
    bool accepts_events;     /* by name: a wildcard is more often a library's than a choice */
    uint64_t content_length; /* 0 for a chunked body */

    struct buffer head, body;
    size_t line_start;     /* in `head`, of the line that is still arriving */
    enum header in_header; /* whose value comes next; HEADER_COUNT for one that we ignore */
    llhttp_t parser;
};

/* Takes bytes off `input`, stopping at the end of the head and at the end of the request. */
void request_feed(struct http_request *request, struct slice *input);
/* Where the rest of a body with a Content-Length belongs. What is fed from there is not copied. */
char *request_room_for_body(struct http_request *request, size_t *size);
void drop_request(struct http_request *request);

/* As it was written, undecoded. Absent if the query has no such parameter. */
struct slice request_query_value(const struct http_request *request, const char *name);
/* Takes the next header, read or not, off `rest`, which starts as the whole of `head`. */
bool request_next_header(struct slice *rest, struct slice *name, struct slice *value);

/* Takes the next item off `rest`, a list with commas. */
bool request_next_token(struct slice *rest, struct slice *token);
/* Equal but for ASCII case, as HTTP compares its names. */
bool request_token_equal(struct slice a, struct slice b);
