#include "supervisor/registry/local_tool.h"

#include "common/argv.h"
#include "common/argv/parameter.h"
#include "common/json/write.h"
#include "common/settings/types.h"

#include <math.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define SERVER_TYPES "mcp openapi"

struct draft {
    struct declaration tool;
    unsigned type, endpoint_type;
    const struct node *sandbox, *input;
};

static bool parse_name(const struct setting_value *value, void *field) {
    struct slice name = value->node->text;
    if (!setting_is_text(value))
        return false;
    if (name.size == 0 || name.size > MAX_NAME_BYTES ||
        strspn(name.data, NAME_CHARACTERS) != name.size)
        return setting_fault(value, "must be 1 to %d letters, digits, _, - and dots, not '%.140s'",
                             MAX_NAME_BYTES, name.data);
    if (name.data[0] == '.' || name.data[name.size - 1] == '.' || strstr(name.data, ".."))
        return setting_fault(value, "may have a dot only between two parts, as in team.search");
    return as_text.parse(value, field);
}

static bool parse_node(const struct setting_value *value, void *field) {
    *(const struct node **)field = value->node;
    return true;
}

static bool parse_schema(const struct setting_value *value, void *field) {
    return setting_is_map(value, "a JSON Schema: {type: object, properties: {...}}") &&
           parse_node(value, field);
}

static bool is_named(const struct node *key, const char *const *names) {
    for (; *names; names++)
        if (slice_is(key->text, *names))
            return true;
    return false;
}

/* A schema ignores keys that it does not know, so a slip of indentation would drop a check. */
static void refuse_strays(const struct setting_value *value) {
    static const char *const ours[] = { "auth",       "dangerous",  "required_scope",
                                        "guardrails", "endpoint",   "sandbox",
                                        "rate_limit", "timeout_ms", "enabled",
                                        "mask",       NULL };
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

static bool add_exit_code(const struct setting_value *item, void *codes) {
    uint64_t code;
    if (!as_integer.parse(item, &code))
        return false;
    if (!memchr(buffer_text(codes), (int)code, buffer_slice(codes).size))
        buffer_add_byte(codes, (char)code);
    return true;
}

static struct slice keep(struct arena *arena, const struct buffer *bytes) {
    return (struct slice){ arena_copy(arena, buffer_slice(bytes)), bytes->size };
}

static bool parse_exit_codes(const struct setting_value *value, void *field) {
    scoped(buffer) struct buffer codes = { 0 };
    if (!setting_parse_each(value, add_exit_code, &codes))
        return false;
    if (codes.size == 0)
        return setting_fault(value, "is empty, so every call would fail; list at least one");
    *(struct slice *)field = keep(value->reading->arena, &codes);
    return true;
}

static const struct setting_type as_name = { "name", .parse = parse_name };
static const struct setting_type as_command = { "program, or list", .parse = parse_node };
static const struct setting_type as_input = { "`json`, `none`, `\"{name}\"`", .parse = parse_node };
static const struct setting_type as_policy = { "policy, or its name", .parse = parse_node };
static const struct setting_type as_schema = { "JSON Schema", .parse = parse_schema };
static const struct setting_type as_parameters = { "JSON Schema", .parse = parse_parameters };
static const struct setting_type as_exit_codes = { "list of whole numbers", parse_exit_codes,
                                                   .is_list = true };

#define KEY(field) SETTING_AT(struct draft, #field, tool.field)
#define KEY_FOR(key, field) SETTING_AT(struct draft, key, field)

const struct setting local_tool_settings[] = {
    { KEY(name), &as_name, .otherwise = "required",
      .doc = "Up to 128 letters, digits, `_`, `-` and dots. `team.search` is in a namespace." },
    { KEY(description), &as_text, .doc = "Tells a model what the tool does and when to use it." },
    { KEY(version), &as_label, .doc = "Shown in `list_tools`, as written." },
    { KEY(tags), &as_labels, .doc = "What `list_tools` can filter by." },
    { KEY(enabled), &as_boolean, "true", .doc = "`false` keeps the tool from being called." },
    { KEY_FOR("endpoint.type", endpoint_type), &as_choice, "local", .choices = "local",
      .unavailable = SERVER_TYPES, .doc = "The kind of tool." },
    { KEY_FOR("type", type), &as_choice, "local", .choices = "local", .unavailable = SERVER_TYPES,
      .doc = "Another place for `endpoint.type`." },
    { KEY_FOR("endpoint.command", tool.command), &as_command, .otherwise = "required",
      .doc = "A program, alone or with its arguments. It is never given to a shell." },
    { KEY_FOR("endpoint.stdin", input), &as_input, .otherwise = "`json`",
      .doc = "What the program reads: all arguments as one object, nothing, or one's value." },
    { KEY_FOR("endpoint.output", tool.output), &as_choice, "auto",
      .choices = "auto json text lines", .unavailable = "csv tsv",
      .doc = "How output becomes the result. `auto` is JSON if it is JSON, and else text." },
    { KEY_FOR("endpoint.ok_exit_codes", tool.ok_exit_codes), &as_exit_codes, "0", .most = 255,
      .doc = "The exit statuses that mean success." },
    { KEY(parameters), &as_parameters, .otherwise = "`{type: object}`",
      .doc = "The arguments, as an object. `type: object` is supplied if it is missing." },
    { KEY(output_schema), &as_schema, .doc = "The shape of the result." },
    { KEY_FOR("auth.required_scope", tool.required_scope), &as_word, .otherwise = "`tools:NAME`",
      .doc = "The scope that a caller needs." },
    { KEY(required_scope), &as_word, .doc = "Another place for `auth.required_scope`." },
    { KEY_FOR("sandbox", sandbox), &as_policy, .otherwise = "`default`", .members = policy_settings,
      .doc = "What the tool may reach." },
    { KEY(read_only), &as_boolean, .otherwise = "true if the policy has no `write` path",
      .doc = "Tells clients that the tool changes nothing." },
    { KEY(idempotent), &as_boolean, "false",
      .doc = "Tells clients that a repeated call changes nothing more." },
    { KEY(timeout_ms), &as_integer, .otherwise = "`tool.default_timeout_ms`", .least = 1,
      .most = LONGEST_WAIT_MS, .doc = "Time for a call." },
    { KEY(max_result_bytes), &as_size, .otherwise = "`tool.max_result_bytes`", .least = 1,
      .most = MiB(1024), .doc = "A longer result is cut." },
    { KEY(max_concurrent_tasks), &as_integer, "8", .least = 1, .most = 4096,
      .doc = "Calls of this tool that run at once." },
    { KEY(rate_limit.qps), &as_number, .otherwise = "no limit", .least = LEAST_QPS,
      .most = MOST_QPS, .doc = "Calls a second, of all callers together." },
    { KEY(rate_limit.burst), &as_integer, .otherwise = "`qps`, rounded up", .least = 1,
      .most = MOST_QPS, .doc = "Calls that may come at once after a pause." },
    { KEY(rate_limit.enabled), &as_boolean, .otherwise = "true if `qps` is set",
      .doc = "`false` lifts this tool's own limit." },

    UNAVAILABLE("dangerous"),
    UNAVAILABLE("auth.dangerous"),
    UNAVAILABLE("guardrails"),
    UNAVAILABLE("rules"),
    UNAVAILABLE("approvers"),
    UNAVAILABLE("adds_labels"),
    UNAVAILABLE("mask"),
    UNAVAILABLE("result_processor"),
    UNAVAILABLE("preview"),
    UNAVAILABLE("apply"),
    UNAVAILABLE("undo"),
    UNAVAILABLE("priority"),
    UNAVAILABLE("health"),

    IDLE("retry"),
    IDLE("circuit_breaker"),
    { 0 },
};

/* A server's keys are all unknown here, and a fault for each would hide the one that matters. */
static bool is_local(const struct node *root, struct faults *faults) {
    const struct node *type =
        node_member(root, "type") ?: node_member(node_member(root, "endpoint"), "type");
    if (!type || (!slice_is(type->text, "mcp") && !slice_is(type->text, "openapi")))
        return true;
    return node_fault(type, faults,
                      "'type: %s' is not available in this version, which runs only local "
                      "commands; move this file out of the tools folder",
                      type->text.data);
}

/* A bare name that is no file beside the declaration is left for PATH. */
static const char *find_program(struct reading *reading, const struct node *word) {
    struct slice name;
    struct stat status;
    if (!reading_expand(reading, word, EXPAND_PATH, &name))
        return "";
    const char *path = path_resolve(reading->arena, reading->folder, name.data);
    bool is_path = strchr(name.data, '/') || (stat(path, &status) == 0 && S_ISREG(status.st_mode));
    return is_path ? path : name.data;
}

static void compile_command(struct reading *reading, struct declaration *tool) {
    const struct node *endpoint = node_member(tool->source, "endpoint");
    scoped(buffer) struct buffer template = { 0 };
    const char *written;
    if (!tool->command) {
        node_fault(endpoint ?: tool->source, reading->faults,
                   "'endpoint.command' is missing; write endpoint: {command: [program, word]}");
    } else if (argv_compile(tool->command, tool->parameters, &written, &template,
                            reading->faults)) {
        bool is_list = tool->command->kind == NODE_LIST;
        tool->program = find_program(reading, is_list ? tool->command->items[0] : tool->command);
        tool->argv = keep(reading->arena, &template);
        argv_warn_of_lookalikes(tool->command, tool->parameters, reading->warnings);
    }
}

static void check_input_argument(struct reading *reading, const struct node *input,
                                 const struct declaration *tool) {
    const char *name = tool->input_argument;
    struct argv_parameter parameter = argv_parameter_find(tool->parameters, name, reading->arena);
    if (!parameter.is_declared)
        node_fault(input, reading->faults, "'%s' names no parameter; %s", name,
                   parameter.hint
                       ? arena_format(reading->arena, "did you mean '%s'?", parameter.hint)
                       : "declare it under parameters.properties");
}

static void choose_input(struct reading *reading, const struct node *input,
                         struct declaration *tool) {
    struct slice text = input ? input->text : SLICE("json");
    if (slice_is(text, "json") || slice_is(text, "none")) {
        tool->input = slice_is(text, "json") ? INPUT_JSON : INPUT_NONE;
    } else if (text.size > 2 && text.data[0] == '{' && text.data[text.size - 1] == '}') {
        tool->input = INPUT_ARGUMENT;
        tool->input_argument =
            arena_copy(reading->arena, (struct slice){ text.data + 1, text.size - 2 });
        check_input_argument(reading, input, tool);
    } else {
        node_fault(input, reading->faults,
                   "'endpoint.stdin' must be json, none, or one parameter as \"{name}\"");
    }
}

static void settle_rate_limit(const struct reading *reading, struct rate_limit *limit) {
    const struct node *enabled = setting_given(reading, &limit->enabled);
    const struct node *burst = setting_given(reading, &limit->burst);
    limit->enabled = enabled ? limit->enabled : limit->qps > 0 || burst;
    limit->burst = limit->burst ?: (uint64_t)ceil(limit->qps);
    if (limit->enabled && limit->qps == 0)
        node_fault(enabled ?: burst, reading->faults,
                   "'rate_limit' needs 'qps', the calls a second to allow");
}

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

static bool write_definition(struct reading *reading, struct declaration *tool) {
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
    tool->definition = keep(reading->arena, &json);
    return true;
}

static void fill_defaults(const struct reading *reading, const struct config *config,
                          struct declaration *tool) {
    if (!tool->required_scope)
        tool->required_scope = arena_format(reading->arena, "tools:%s", tool->name);
    if (!setting_given(reading, &tool->read_only))
        tool->read_only = tool->policy.write.count == 0;
    tool->timeout_ms = tool->timeout_ms ?: config->tool.default_timeout_ms;
    tool->max_result_bytes_is_set = tool->max_result_bytes || config->tool.max_result_bytes_is_set;
    tool->max_result_bytes = tool->max_result_bytes ?: config->tool.max_result_bytes;
}

static bool has_name(const struct declaration *tool, struct faults *faults) {
    const struct node *name = node_member(tool->source, "name");
    if (!name || name->kind == NODE_NULL)
        node_fault(tool->source, faults, "'name' is missing; add a line such as name: my_tool");
    return tool->name != NULL;
}

bool local_tool_read(const struct node *root, const struct config *config,
                     struct policies *policies, struct declaration *declaration) {
    scoped(reading) struct reading reading = policies->base;
    reading.folder = path_folder(reading.arena, root->file);
    size_t faults_before = faults_total(reading.faults);
    if (!is_local(root, reading.faults))
        return false;

    struct draft draft = { .tool = { root, .description = "", .version = "", .program = "",
                                     .input_argument = "" } };
    struct declaration *tool = &draft.tool;
    settings_preset(&reading, local_tool_settings, &draft);
    settings_apply(&reading, local_tool_settings, root, &draft);
    compile_command(&reading, tool);
    choose_input(&reading, draft.input, tool);
    settle_rate_limit(&reading, &tool->rate_limit);
    tool->enabled &= policies_resolve(policies, draft.sandbox, &tool->policy);
    if (!has_name(tool, reading.faults) || !write_definition(&reading, tool))
        return false;
    fill_defaults(&reading, config, tool);
    tool->enabled &= faults_total(reading.faults) == faults_before;
    *declaration = *tool;
    return true;
}
