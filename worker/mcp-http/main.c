/* toolgate-mcp-http: speaks to one remote MCP server. It is toolgate-mcp with other wires, and a
 * program of its own so that only those who need TLS load it. */
#include "sandbox/confine/confine.h"
#include "worker/mcp/dispatch.h"
#include "worker/mcp/served.h"
#include "worker/mcp/wire/knock.h"
#include "worker/shared/credentials/credentials.h"

static struct wire *open_wire(enum server_transport transport, uint64_t sponsor UNUSED,
                              const struct wire_handlers *handlers, void *owner) {
    return transport == TRANSPORT_SSE ? wire_open_sse(&served.settings, handlers, owner)
                                      : wire_open_streamable(&served.settings, handlers, owner);
}

static bool on_message(struct message *message, struct error *err) {
    const struct message_serve *settings = &served.settings;
    if (credentials_on_message(message))
        return true;
    if (!served_dispatch(message, err))
        return false;
    if (message->type == MSG_SERVE) {
        credentials_adopt(
            settings->credentials,
            (struct outbound_route){ settings->authorities, .proxy = settings->proxy },
            &served.mask);
        served.is_personal = credentials_are_personal();
    }
    return true;
}

int main(int argc, char **argv) {
    static const struct worker_role role = { .rights = WORKER_CONNECTS | WORKER_HANDS_OVER,
                                             .prepare = wire_prepare_http,
                                             .on_message = on_message };
    served.open_wire = open_wire;
    served.knock = knock_on;
    return worker_run(&role, argc, argv);
}
