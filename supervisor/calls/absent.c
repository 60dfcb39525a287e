#include "supervisor/calls/absent.h"

#include "supervisor/entries/entrance.h"
#include "supervisor/registry/catalogs.h"
#include "supervisor/registry/names.h"
#include "supervisor/registry/registry.h"

static bool has_listed(const struct server_declaration *server, const char *name) {
    const struct catalog *catalog = catalogs_find(server->base.label);
    for (size_t i = 0; catalog && i < catalog->count; i++)
        if (strcmp(catalog->tools[i].name, name) == 0)
            return true;
    return false;
}

/* The whole name that `server` would give to what is called `name`, or NULL. */
static const char *name_under(const struct server_declaration *server, const char *name,
                              struct arena *arena) {
    struct slice alias = slice_of(names_alias(name, arena));
    for (size_t i = 0; i < server->mapping_count; i++) {
        const struct mapped_tool *mapped = &server->mapping[i];
        const char *whole =
            mapped->local_tool
                ?: names_within(server->namespace, mapped->server_tool, false, arena);
        if (slice_is(alias, names_alias(whole, arena)))
            return whole;
    }
    struct slice prefix = slice_of(server->serve.prefix);
    if (server->mapping_count > 0 || !slice_starts_with(alias, prefix))
        return NULL;
    if (prefix.size == 0)
        return has_listed(server, name) ? name : NULL;
    return names_within(server->namespace, alias.data + prefix.size, false, arena);
}

static bool could_use(const struct call *call, const struct server_declaration *server,
                      const char *name) {
    scoped(arena) struct arena arena = { 0 };
    struct declaration tool = server->base;
    tool.name = name_under(server, name, &arena);
    if (!tool.name)
        return false;
    if (tool.server_scopes.count)
        tool.required_scope = arena_format(&arena, "tools:%s", tool.name);
    return caller_may_use(call->caller, &tool, call->registry->config,
                          call->entrance->role == ROLE_ADMIN, NULL);
}

bool absent_servers_lack(const struct call *call, const char *name, struct error *err) {
    const struct declarations *declared = call->registry->load->declarations;
    for (size_t i = 0; i < declared->server_count; i++) {
        const struct declaration *server = &declared->servers[i].base;
        bool is_absent = !server->enabled || !catalogs_find(server->label);
        if (is_absent && could_use(call, &declared->servers[i], name))
            return fail(err, ERR_TOOL_OFFLINE, "'%s' is offline: the server '%s' %s", name,
                        server->name,
                        server->enabled ? "has not listed its tools yet; `toolgate status` says why"
                                        : "is disabled");
    }
    return true;
}
