/* toolgate-front: speaks HTTP, JSON-RPC and MCP to clients, and takes each request to the gate.
 * One serves agents, and a second the admin port. Each holds its listener, and has no files and no
 * outbound network. */
#include "sandbox/confine/confine.h"
#include "worker/front/hosts.h"
#include "worker/front/http/listener.h"
#include "worker/front/link.h"
#include "worker/front/routes.h"
#include "worker/shared/worker.h"

#include <malloc.h>

static void prepare(void) {
    /* Left to itself, malloc raises these after one large body and then keeps such memory. */
    mallopt(M_MMAP_THRESHOLD, MiB(2));
    mallopt(M_TRIM_THRESHOLD, MiB(4));
}

static void listen_with(const struct message_listen *given) {
    struct http_settings settings = {
        .service = routes_service(given->is_for_people),
        .header_timeout = (double)given->header_timeout_ms / 1000,
        .body_timeout = (double)given->body_timeout_ms / 1000,
        .idle_timeout = (double)given->idle_timeout_ms / 1000,
        .max_connections = given->max_connections,
    };
    hosts_configure(given);
    listener_start(FD_RESOURCE, &settings);
}

static bool on_message(struct message *message, struct error *err) {
    switch (message->type) {
    case MSG_LISTEN: listen_with(&message->listen); return true;
    case MSG_DRAIN: listener_drain(); return true;
    default: return link_on_message(message, err);
    }
}

int main(int argc, char **argv) {
    static const struct worker_role front = { WORKER_ACCEPTS, prepare, on_message };
    return worker_run(&front, argc, argv);
}
