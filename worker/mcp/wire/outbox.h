/* outbox.h: lines on their way into a child's standard input. It knows which requests are not yet
 * there in full, and so cannot have been acted on. Zeroed is empty. */
#pragma once
#include "worker/mcp/wire/wire.h"

struct outbox {
    struct buffer bytes;
    size_t sent;           /* of `bytes` */
    uint64_t position;     /* of its first byte, among all that were ever added */
    struct buffer entries; /* for each request that has not left, in order */
};

void outbox_add(struct outbox *outbox, const struct outgoing *message);
size_t outbox_backlog(const struct outbox *outbox);
/* Writes what the pipe takes. False if nobody reads it any more. */
MUST_USE bool outbox_write(struct outbox *outbox, int fd);
/* Takes off a request that has not left, or yields 0. */
uint64_t outbox_take_unsent(struct outbox *outbox);
void drop_outbox(struct outbox *outbox);
