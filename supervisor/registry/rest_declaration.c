/* What only a REST service declares: its document, and which operations of that to offer. */
#include "common/files.h"
#include "common/settings/types.h"
#include "supervisor/registry/server_draft.h"

#define MAX_PATTERNS_BYTES MiB(1)
#define MAX_VARIABLES_BYTES KiB(64)

static bool parse_document(const struct setting_value *value, void *field) {
    struct slice text;
    if (!setting_is_text(value) || !reading_expand(value->reading, value->node, 0, &text))
        return false;
    return (strstr(text.data, "://") ? as_endpoint : as_path).parse(value, field);
}

/* An entry that was commented out would otherwise lift the whole restriction. */
static void refuse_empty_include(const struct reading *reading, const struct node *root) {
    const struct node *include = node_member(root, "include");
    if (include && (include->kind == NODE_NULL || (include->kind == NODE_LIST && !include->count)))
        node_fault(include, reading->faults,
                   "'include' is empty; list the operations to offer, or remove it to offer all");
}

static bool parse_patterns(const struct setting_value *value, void *field) {
    struct strings patterns = { 0 };
    if (!as_labels.parse(value, &patterns))
        return false;
    const char *lines = strings_as_lines(patterns, value->reading->arena);
    if (strlen(lines) > MAX_PATTERNS_BYTES)
        return setting_fault(value, "is over 1 MiB long; use globs or tags");
    *(const char **)field = lines;
    return true;
}

static bool add_variable(const struct setting_value *map, size_t index, struct buffer *lines) {
    struct setting_value value = { map->reading, map->setting, map->node->items[index] };
    struct slice name = map->node->keys[index]->text, text;
    if (!setting_is_text(&value) || !reading_expand(map->reading, value.node, 0, &text))
        return false;
    if (has_control(name) || has_control(text) || strchr(name.data, '='))
        return setting_fault(&value, "has a control character, or a name with = in it; remove it");
    buffer_format(lines, "%s=%s\n", name.data, text.data);
    return true;
}

static bool parse_variables(const struct setting_value *value, void *field) {
    scoped(buffer) struct buffer lines = { 0 };
    bool sound = setting_is_map(value, "{region: eu}");
    for (size_t i = 0; sound && i < value->node->count; i++)
        sound = add_variable(value, i, &lines);
    if (lines.size > MAX_VARIABLES_BYTES)
        return setting_fault(value, "come to more than 64 KiB; give fewer");
    *(const char **)field = arena_copy(value->reading->arena, buffer_slice(&lines));
    return sound;
}

static const struct setting_type as_document = { "path, or URL", .parse = parse_document };
static const struct setting_type as_patterns = { "list", .parse = parse_patterns };
static const struct setting_type as_variables = { "map", .parse = parse_variables };

#define KEY(key, field) SETTING_AT(struct server_draft, key, field)
#define RUNS_NOTHING "has no place here: a REST service is reached at its 'endpoint'"

const struct setting rest_settings[] = {
    { KEY("spec", server.serve.document), &as_document, .otherwise = "required",
      .doc = "Its Swagger 2.0 or OpenAPI 3 document, in YAML or JSON." },
    { KEY("spec_root", server.document_root), &as_path, .otherwise = "the document's folder",
      .doc = "The folder whose YAML and JSON files the document may refer to." },
    { KEY("endpoint", server.serve.endpoint), &as_endpoint, .otherwise = "the document's server",
      .doc = "Replaces the document's server URL, base path included." },
    { KEY("server_variables", server.serve.variables), &as_variables, .otherwise = "their defaults",
      .doc = "Values for the variables in the document's server URL." },
    { KEY("headers", server.serve.headers), &as_rest_headers,
      .doc = "Sent with each request, by name. A caller's own headers never are." },
    { KEY("include", server.serve.include), &as_patterns, .otherwise = "every operation",
      .doc = "The only operations to offer: globs over their names, tags and methods." },
    { KEY("exclude", server.serve.exclude), &as_patterns, .doc = "Those to leave out, likewise." },
    { KEY("pin", is_pinned), &as_boolean, .otherwise = "true for a URL, false for a file",
      .doc = "Whether an operation that changes or appears is withheld until it is accepted." },
    { KEY("health.path", common.tool.health.path), &as_label, .otherwise = "as calls find it",
      .doc = "A path of its host to probe. Any status below 500 means alive." },
    MISPLACED("url", "has no place here; write the document's URL as 'spec', and the service's as "
                     "'endpoint'"),
    MISPLACED("base_url", "has no place here; write the service's URL as 'endpoint'"),
    MISPLACED("command", RUNS_NOTHING),
    MISPLACED("sandbox", RUNS_NOTHING),
    GOES_ON_IN(upstream_settings),
};

static void settle_file(struct reading *reading, struct server_draft *draft) {
    struct server_declaration *server = &draft->server;
    const char *path = server->serve.document;
    const struct node *root = setting_given(reading, &server->document_root);
    strings_add(reading->files_watched, reading->arena, path);
    if (!root)
        server->document_root = path_folder(reading->arena, path);
    else if (!path_is_within(path, server->document_root))
        node_fault(root, reading->faults, "'spec_root' must be a folder that holds the document");
}

static void settle_url(const struct reading *reading, struct server_draft *draft) {
    const struct node *root = setting_given(reading, &draft->server.document_root);
    if (root)
        node_fault(root, reading->faults,
                   "'spec_root' is only for a document that is a file; remove it");
    draft->server.document_root = NULL;
    draft->is_pinned |= !setting_given(reading, &draft->is_pinned);
}

void rest_route_settle(struct reading *reading, struct server_draft *draft) {
    struct message_serve *serve = &draft->server.serve;
    const struct node *source = draft->common.tool.source, *spec = node_member(source, "spec");
    draft->isolation = ISOLATION_SHARED;
    draft->server.trusts_hints = true; /* they follow from each operation's method */
    refuse_empty_include(reading, source);
    if (strpbrk(serve->endpoint, "?#"))
        node_fault(node_member(source, "endpoint"), reading->faults,
                   "'endpoint' cannot have a query or a fragment; give a key in 'credentials'");
    if (!spec || spec->kind == NODE_NULL)
        node_fault(source, reading->faults,
                   "'spec' is missing; name the service's OpenAPI document, as a file or a URL");
    else if (serve->document && serve->document[0] == '/')
        settle_file(reading, draft);
    else
        settle_url(reading, draft);
}
