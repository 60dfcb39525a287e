#include "supervisor/registry/definition.h"

#include "common/json/write.h"
#include "common/settings/types.h"

static bool parse_schema(const struct setting_value *value, void *field) {
    return setting_is_map(value, "a JSON Schema: {type: object, properties: {...}}") &&
           setting_keep_node(value, field);
}

static bool is_named(const struct node *key, const char *const *names) {
    for (; *names; names++)
        if (slice_is(key->text, *names))
            return true;
    return false;
}

/* A schema ignores keys that it does not know, so a slip of indentation would drop a check. */
static void refuse_strays(const struct setting_value *value) {
    static const char *const ours[] = { "auth",     "dangerous", "required_scope", "guardrails",
                                        "endpoint", "sandbox",   "rate_limit",     "timeout_ms",
                                        "enabled",  "mask",      "approvers",      "preview",
                                        "apply",    "undo",      "adds_labels",    "read_only",
                                        NULL };
    static const char *const hold_a_schema[] = { "additionalProperties",
                                                 "unevaluatedProperties",
                                                 "propertyNames",
                                                 "not",
                                                 "if",
                                                 "then",
                                                 "else",
                                                 "properties",
                                                 "default",
                                                 "const",
                                                 NULL };
    const struct node *schema = value->node;
    for (size_t i = 0; i < schema->count; i++) {
        const struct node *key = schema->keys[i], *type = node_member(schema->items[i], "type");
        bool is_extension = slice_starts_with(key->text, SLICE("x-"));
        if (type && type->kind == NODE_STRING && !is_named(key, hold_a_schema) && !is_extension &&
            !slice_is(key->text, "endpoint"))
            node_fault(key, value->reading->faults,
                       "'%s' looks like a parameter; it belongs under 'parameters.properties'",
                       key->text.data);
        else if (is_named(key, ours))
            node_fault(key, value->reading->faults,
                       "'%s' means nothing in 'parameters'; this key belongs at the top level",
                       key->text.data);
    }
}

static bool parse_parameters(const struct setting_value *value, void *field) {
    const struct node *type = node_member(value->node, "type");
    if (type && !slice_is(type->text, "object"))
        node_fault(type, value->reading->faults,
                   "'parameters' must have 'type: object'; declare each argument under its "
                   "'properties'");
    if (!parse_schema(value, field))
        return false;
    refuse_strays(value);
    return true;
}

const struct setting_type as_schema = { "JSON Schema", .parse = parse_schema };
const struct setting_type as_parameters = { "JSON Schema", .parse = parse_parameters };

static void add_input_schema(const struct node *parameters, struct buffer *json) {
    if (node_member(parameters, "type")) {
        node_add_json(parameters, json);
        return;
    }
    buffer_add_text(json, "{\"type\":\"object\"");
    for (size_t i = 0; parameters && i < parameters->count; i++) {
        put_string(json, NULL, parameters->keys[i]->text);
        buffer_add_byte(json, ':');
        node_add_json(parameters->items[i], json);
    }
    buffer_add_byte(json, '}');
}

bool definition_write(struct reading *reading, struct declaration *tool) {
    scoped(buffer) struct buffer json = { 0 };
    buffer_add_byte(&json, '{');
    put_text(&json, "description", tool->description);
    put_key(&json, "inputSchema");
    add_input_schema(tool->parameters, &json);
    if (tool->output_schema) {
        put_key(&json, "outputSchema");
        node_add_json(tool->output_schema, &json);
    }
    buffer_add_byte(&json, '}');
    if (json.size > MAX_DEFINITION_BYTES)
        return node_fault(tool->source, reading->faults,
                          "the description and schemas are over %zu MiB as JSON; shorten them",
                          MAX_DEFINITION_BYTES >> 20);
    tool->definition = arena_keep(reading->arena, buffer_slice(&json));
    return true;
}
