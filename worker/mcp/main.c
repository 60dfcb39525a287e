/* toolgate-mcp: speaks to one MCP server that runs in sandboxes, through their pipes. */
#include "sandbox/confine/confine.h"
#include "worker/mcp/dispatch.h"
#include "worker/mcp/served.h"
#include "worker/mcp/wire/stdio.h"
#include "worker/shared/pipe.h"

static struct wire *open_wire(enum server_transport transport UNUSED, uint64_t sponsor,
                              const struct wire_handlers *handlers, void *owner) {
    return wire_open_stdio(sponsor, handlers, owner);
}

int main(int argc, char **argv) {
    static const struct worker_role role = { .rights = WORKER_HANDS_OVER,
                                             .prepare = sandbox_pipes_prepare,
                                             .on_message = served_dispatch };
    served.open_wire = open_wire;
    return worker_run(&role, argc, argv);
}
