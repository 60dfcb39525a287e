/* websocket.h: what a token's host sends once it has agreed to a WebSocket. Each message passes the
 * screen as one body, however frames and reads divide it, and is framed anew. */
#pragma once
#include "common/error.h"
#include "worker/egress/screen.h"

/* It starts zeroed. */
struct websocket {
    struct buffer header, control; /* of the frame being read */
    uint64_t payload_left;
    uint8_t opcode; /* of the next data frame to be written */
};

MUST_USE bool websocket_read(struct websocket *socket, struct screen *screen, struct slice bytes,
                             struct buffer *out, struct error *why);
void drop_websocket(struct websocket *socket);
