/* How a server is reached: by a command in a sandbox, or at a URL. */
#include "common/settings/types.h"
#include "supervisor/registry/command_line.h"
#include "supervisor/registry/server_draft.h"

#define MAX_HEADERS_BYTES KiB(32)

static bool check_header_name(const struct setting_value *headers, size_t index) {
    const struct node *const *keys = headers->node->keys;
    struct setting_value key = { headers->reading, headers->setting, keys[index] };
    struct slice name = key.node->text;
    if (!is_header_name(name))
        return setting_fault(&key, "has '%.100s', which is no header's name; write Name: value",
                             name.data);
    bool is_for_rest = headers->setting->type == &as_rest_headers;
    if (header_is_the_transports(name.data) &&
        !(is_for_rest && strcasecmp(name.data, "Accept") == 0))
        return setting_fault(&key, "cannot hold %s, which the gateway sets itself; remove it",
                             name.data);
    for (size_t i = 0; i < index; i++)
        if (strcasecmp(keys[i]->text.data, name.data) == 0)
            return setting_fault(&key, "has %s twice; keep only one", name.data);
    return true;
}

/* A credential that is written out is as secret as one that expands. */
static void note_written_secret(struct reading *reading, const char *name, const char *value) {
    static const char *const secret_words[] = { "auth",  "cookie", "key",
                                                "token", "secret", "password" };
    const char *space = strchr(value, ' ');
    bool has_scheme = space && space[1] && strcasestr(name, "authorization");
    for (size_t i = 0; value[0] && i < COUNT_OF(secret_words); i++)
        if (strcasestr(name, secret_words[i])) {
            strings_add(&reading->secrets, reading->arena, has_scheme ? space + 1 : value);
            return;
        }
}

static bool add_header(const struct setting_value *headers, size_t index, struct buffer *lines) {
    struct reading *reading = headers->reading;
    struct setting_value text = { reading, headers->setting, headers->node->items[index] };
    const char *name = headers->node->keys[index]->text.data;
    size_t secrets_before = reading->secrets.count;
    struct slice value;
    if (!check_header_name(headers, index) || !setting_is_text(&text) ||
        !reading_expand(reading, text.node, EXPAND_SECRET, &value))
        return false;
    if (has_control(value))
        return setting_fault(&text, "has a line end or another control character in %s; remove it",
                             name);
    if (reading->secrets.count == secrets_before)
        note_written_secret(reading, name, value.data);
    buffer_format(lines, "%s: %s\n", name, value.data);
    return true;
}

static bool parse_headers(const struct setting_value *value, void *field) {
    scoped(buffer) struct buffer lines = { 0 };
    if (!setting_is_map(value, "{Authorization: \"Bearer ${TOKEN}\"}"))
        return false;
    bool sound = true;
    for (size_t i = 0; i < value->node->count && lines.size <= MAX_HEADERS_BYTES; i++)
        sound &= add_header(value, i, &lines);
    if (lines.size > MAX_HEADERS_BYTES)
        return setting_fault(value, "come to more than %zu KiB; send fewer",
                             MAX_HEADERS_BYTES / KiB(1));
    *(const char **)field = arena_copy(value->reading->arena, buffer_slice(&lines));
    return sound;
}

const struct setting_type as_headers = { "map", .parse = parse_headers };
const struct setting_type as_rest_headers = { "map", .parse = parse_headers };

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
