/* socket.h: a conversation over a WebSocket, for as long as its credential is good and its client
 * is there. */
#pragma once
#include "worker/front/http/connection.h"
#include "worker/front/invocation.h"

struct socket;

/* Accepts a request that upgrade_check_request and the gate have passed. */
struct socket *socket_open(struct exchange *exchange, const struct sender *sender,
                           const char *tenancy);
/* As in struct http_service. */
bool socket_fill(struct socket *socket, struct buffer *out, bool is_quiet);
void socket_hear(struct socket *socket, struct slice *input);
void drop_socket(struct socket **held);
