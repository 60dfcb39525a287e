/* How a server is reached: by a command in a sandbox, or at a URL. */
#include "common/settings/types.h"
#include "supervisor/registry/command_line.h"
#include "supervisor/registry/server_draft.h"

static void add_member(struct arena *arena, struct node *map, const char *name,
                       const struct node *value) {
    if (!value)
        return;
    struct node *key = arena_allocate(arena, sizeof *key);
    *key = (struct node){ NODE_STRING, value->file, value->line, .text = slice_of(name) };
    size_t count = map->count;
    *ARENA_PUSH(arena, map->keys, count) = key;
    *ARENA_PUSH(arena, map->items, map->count) = value;
}

static const struct node *sandbox_with_shorthand(struct arena *arena,
                                                 const struct server_draft *draft) {
    const struct node *sandbox = draft->common.sandbox, *shorthand = draft->cwd ?: draft->env;
    if (!shorthand || (sandbox && sandbox->kind == NODE_BOOLEAN))
        return sandbox;
    struct node *policy = arena_allocate(arena, sizeof *policy);
    *policy = (struct node){ NODE_MAP, shorthand->file, shorthand->line, .text = SLICE("") };
    if (sandbox && sandbox->kind == NODE_MAP)
        for (size_t i = 0; i < sandbox->count; i++)
            add_member(arena, policy, sandbox->keys[i]->text.data, sandbox->items[i]);
    else
        add_member(arena, policy, "extends", sandbox);
    add_member(arena, policy, "cwd", draft->cwd);
    add_member(arena, policy, "env", draft->env);
    return policy;
}

static void refuse_keys(const struct reading *reading, const struct node *root, const char *keys,
                        const char *whose) {
    for (struct slice rest = slice_of(keys), key; slice_split(&rest, ' ', &key);) {
        const struct node *given = node_member(root, arena_copy(reading->arena, key));
        if (given && given->kind != NODE_NULL)
            node_fault(given, reading->faults, "'%.*s' is only for a server that %s; remove it",
                       SLICE_ARGS(key), whose);
    }
}

static void settle_command(struct reading *reading, struct policies *policies,
                           struct server_draft *draft) {
    struct declaration *base = &draft->common.tool;
    refuse_keys(reading, base->source, "endpoint headers credentials ca_file proxy",
                "is reached over HTTP");
    if (base->command)
        command_line_compile_literal(reading, base);
    else
        node_fault(base->source, reading->faults,
                   "a server needs a 'command' over stdio, as in [node, ./server.js], or an "
                   "'endpoint' over http, as in https://HOST/mcp");
    base->enabled &=
        policies_resolve(policies, sandbox_with_shorthand(reading->arena, draft), &base->policy);
}

void server_route_settle(struct reading *reading, struct policies *policies,
                         struct server_draft *draft) {
    struct declaration *base = &draft->common.tool;
    const struct node *endpoint = node_member(base->source, "endpoint");
    if (draft->transport != TRANSPORT_OPENAPI && !setting_given(reading, &draft->transport))
        draft->transport = endpoint && !base->command ? TRANSPORT_HTTP : TRANSPORT_STDIO;
    draft->server.serve.transport = draft->transport;
    if (draft->transport == TRANSPORT_STDIO) {
        settle_command(reading, policies, draft);
    } else if (draft->transport == TRANSPORT_OPENAPI) {
        rest_route_settle(reading, draft);
    } else {
        refuse_keys(reading, base->source, "command sandbox cwd env", "runs here, over stdio");
        if (!endpoint || endpoint->kind == NODE_NULL)
            node_fault(base->source, reading->faults,
                       "'endpoint' is missing; write the server's URL, as in https://HOST/mcp");
    }
    for (size_t i = 0; i < reading->secrets.count; i++)
        strings_add(&base->policy.secrets, reading->arena, reading->secrets.items[i]);
}
