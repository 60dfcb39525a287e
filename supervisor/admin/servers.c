#include "supervisor/admin/servers.h"

#include "common/json/write.h"
#include "supervisor/servers/server.h"

/* As it was written, so that no secret is expanded in it. */
static void put_written(struct buffer *out, const char *key, const struct declaration *server) {
    const struct node *node = node_member(server->source, key);
    put_key(out, key);
    if (node)
        node_add_json(node, out);
    else
        buffer_add_text(out, "null");
}

static void put_features(struct buffer *out, uint64_t features) {
    static const char *const names[] = { "tools",   "resources",   "subscriptions",
                                         "prompts", "completions", "logging" };
    put_json(out, "features", SLICE("["));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (features & 1U << i)
            put_text(out, NULL, names[i]);
    buffer_add_byte(out, ']');
}

static void put_tools(struct buffer *out, const struct registry *registry,
                      const struct offered_server *server) {
    size_t served = 0;
    put_json(out, "withheld", SLICE("["));
    for (size_t i = 0; i < registry->count; i++) {
        const struct tool *tool = registry->tools[i];
        served += tool->server == server && tool_is_served(tool);
        if (tool->server != server || !tool->withheld)
            continue;
        put_json(out, NULL, SLICE("{"));
        put_text(out, "name", tool->declared->name);
        put_text(out, "reason", tool->withheld);
        put_text(out, "detail", tool->cure);
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, ']');
    put_number(out, "tools", served);
}

static void put_declared(struct buffer *out, const struct server_declaration *declared) {
    put_text(out, "name", declared->base.label);
    put_text(out, "description", declared->base.description);
    put_text(out, "transport", server_transport_name(declared));
    put_written(out, "command", &declared->base);
    put_written(out, "endpoint", &declared->base);
    if (server_is_rest(declared))
        put_written(out, "spec", &declared->base);
    put_text(out, "file", declared->base.source->file);
    put_text(out, "isolation", declared->serve.is_shared ? "shared" : "caller");
    put_bool(out, "pin", declared->serve.is_pinned);
}

void admin_put_server(struct buffer *out, const struct registry *registry,
                      const struct offered_server *server) {
    const struct catalog *catalog = registry_catalog(registry, server);
    put_declared(out, server->declared);
    const char *problem = health_problem(server->self);
    put_text(out, "state",
             switched_off_as(server->self)                 ? "disabled"
             : problem || server_is_ready(server->process) ? health_name(health_of(server->self))
                                                           : "starting");
    put_text(out, "trouble", problem);
    server_describe(server->process, out);
    put_text(out, "revision", catalog && catalog->revision[0] ? catalog->revision : NULL);
    put_features(out, server->features);
    put_tools(out, registry, server);
    put_bool(out, "instructions_withheld", registry_withholds_instructions(registry, server));
}

void admin_put_servers(struct buffer *out, const struct registry *registry) {
    const struct declarations *declarations = registry->load->declarations;
    const struct offered_server *next = registry->servers;
    put_json(out, "servers", SLICE("["));
    for (size_t i = 0; i < declarations->server_count; i++) {
        put_json(out, NULL, SLICE("{"));
        if (declarations->servers[i].base.enabled) {
            admin_put_server(out, registry, next++);
        } else {
            put_declared(out, &declarations->servers[i]);
            put_text(out, "state", "disabled");
        }
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, ']');
}
