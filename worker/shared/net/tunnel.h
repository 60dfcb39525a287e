/* tunnel.h: what is said to an HTTP proxy, and how its answer to CONNECT is read. */
#pragma once
#include "common/buffer.h"

#define MAX_TUNNEL_ANSWER_BYTES KiB(16)
#define TUNNEL_UNDECIDED (-1L)

/* `credentials` are "user:password"; if they are empty, nothing is added. */
void basic_add_header(struct buffer *out, const char *name, struct slice credentials);
/* `target` is "host:port". */
void tunnel_add_request(struct buffer *out, struct slice target, struct slice credentials);
/* A byte at a time, since whatever follows the head is the destination's. Yields the status once
 * the head is whole, and 0 for what is not HTTP. */
long tunnel_hear(struct buffer *answer, char byte);
/* To put after that status, for a person. */
const char *tunnel_advice(long status);
