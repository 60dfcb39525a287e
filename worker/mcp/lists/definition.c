#include "worker/mcp/lists/definition.h"

#include "common/text.h"

#define LONGEST_NAME (2 * MAX_NAME_BYTES)

static struct schema *compile_either_draft(struct slice input, struct error *err) {
    scoped(buffer) struct buffer faults = { 0 };
    struct schema *schema = schema_compile(input, "/inputSchema", &faults);
    if (schema)
        return schema;
    struct slice rest = buffer_slice(&faults);
    struct definition_fault fault;
    if (!record_read(definition_fault_layout, &rest, &fault))
        fault = (struct definition_fault){ "/inputSchema", "it cannot be compiled" };
    error_set(err, NULL, ERR_TOOL_OFFLINE, "its schema is invalid at %s: %s", fault.pointer,
              fault.message);
    /* MCP named no draft before 2025-11-25, and older servers mean draft-07 without saying so. */
    return schema_compile_with(input, &(struct schema_options){ .draft = SCHEMA_DRAFT_07 }, "",
                               &faults);
}

struct schema *definition_compile(struct slice definition, struct mirrors *mirrors,
                                  struct error *err) {
    struct slice input = span_member(definition, "inputSchema");
    struct slice type = span_member(input, "type");
    if (span_kind(input) != SPAN_OBJECT || (type.data && !span_is(type, "object"))) {
        error_set(err, NULL, ERR_TOOL_OFFLINE, "its inputSchema is not that of an object");
        return NULL;
    }
    scoped(schema) struct schema *schema = compile_either_draft(input, err);
    return schema && mirrors_find(input, mirrors, err) ? take(schema) : NULL;
}

static bool is_usable(struct slice name, struct slice definition, const struct listed_tool *listed,
                      struct error *err) {
    if (name.size == 0 || name.size > LONGEST_NAME || memchr(name.data, '\0', name.size))
        return fail(err, ERR_TOOL_OFFLINE, "its name is empty, too long, or has NUL in it");
    if (definition.size > MAX_DEFINITION_BYTES)
        return fail(err, ERR_TOOL_OFFLINE, "its definition is larger than 1 MiB");
    if (listed->is_ambiguous)
        return fail(err, ERR_TOOL_OFFLINE, "the server lists two tools of this name");
    scoped(mirrors) struct mirrors mirrors = { 0 };
    scoped(schema) struct schema *schema = definition_compile(definition, &mirrors, err);
    return schema;
}

static uint64_t flags_of(struct slice definition) {
    struct slice hints = span_member(definition, "annotations");
    return (member_is_true(hints, "readOnlyHint") ? TOOL_READ_ONLY : 0) |
           (member_is_true(hints, "idempotentHint") ? TOOL_IDEMPOTENT : 0) |
           (member_is_true(hints, "destructiveHint") ? TOOL_DANGEROUS : 0);
}

void definition_announce(struct slice name, struct slice definition,
                         const struct listed_tool *listed) {
    struct error err;
    scoped(buffer) struct buffer problem = { 0 };
    scoped(buffer) struct buffer shown = { 0 };
    if (!is_usable(name, definition, listed, &err))
        text_add_printable(&problem, slice_of(err.message));
    if (memchr(name.data, '\0', name.size))
        text_add_printable(&shown, name);
    else
        buffer_add(&shown, name);
    CHANNEL_SEND(supervisor, MSG_ANNOUNCE, 0,
                 .announce = { .name = buffer_text(&shown),
                               .flags = flags_of(definition),
                               .definition = definition.size > MAX_DEFINITION_BYTES ? SLICE("{}")
                                                                                    : definition,
                               .digest = MAP_KEY(listed->digest),
                               .problem = buffer_text(&problem) });
}
