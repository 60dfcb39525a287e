/* tool list and show. */
#include "cli/commands/tool.h"

#include "cli/client.h"
#include "cli/output.h"
#include "cli/table.h"
#include "common/json/scan.h"
#include "common/json/write.h"

static void keep_file_name(struct buffer *text, struct slice tool UNUSED) {
    const char *path = buffer_text(text), *slash = strrchr(path, '/');
    buffer_consume(text, slash ? (size_t)(slash - path) + 1 : 0);
}

static const struct column tool_columns[] = {
    { "NAME", .member = "name" },
    { "STATUS", .member = "status" },
    { "DANGEROUS", .member = "dangerous" },
    { "HOOK", .member = "hook", .rewrite = keep_file_name },
    { "SCOPE", .member = "required_scope" },
    { "DESCRIPTION", .member = "description" },
    { 0 },
};

static const struct column tool_fields[] = {
    { "Name", .member = "name" },
    { "Name in MCP", .member = "alias" },
    { "Status", .member = "status" },
    { "Problem", .member = "problem" },
    { "Scope", .member = "required_scope" },
    { "Read-only", .member = "read_only" },
    { "Dangerous", .member = "dangerous" },
    { "Hook", .member = "hook" },
    { "Tags", .member = "tags" },
    { "Version", .member = "version" },
    { "Source", .member = "source" },
    { "File", .member = "file" },
    { "Command", .member = "command" },
    { "Time-out (ms)", .member = "timeout_ms" },
    { "Calls at once", .member = "max_concurrent_tasks" },
    { "Digest", .member = "digest" },
    { 0 },
};

static const struct column parameter_columns[] = {
    { "NAME", .member = "name" },
    { "TYPE", .member = "type" },
    { "REQUIRED", .member = "required" },
    { "DEFAULT", .member = "default" },
    { "DESCRIPTION", .member = "description" },
    { 0 },
};

static const struct column sandbox_fields[] = {
    { "Program", .member = "program" }, { "User", .member = "user" },
    { "Uid", .member = "uid" },         { "Working folder", .member = "cwd" },
    { "Environment", .member = "env" }, { "Private files", .member = "files" },
    { "Limits", .member = "limits" },   { 0 },
};

static const struct column path_columns[] = {
    { "ACCESS", .member = "access" },
    { "PATH", .member = "path" },
    { "WHY", .member = "why" },
    { 0 },
};

static void show_tools(struct slice list) {
    struct slice tools = span_member(list, "tools");
    if (slice_is(tools, "[]")) {
        say(stderr, STYLE_PLAIN, "No tool is declared. Put a declaration in tool.registry_dir.");
        return;
    }
    table_print(stdout, tool_columns, tools);
    scoped(buffer) struct buffer name = { 0 };
    scoped(buffer) struct buffer problem = { 0 };
    for (struct span_walk walk = span_walk(tools); span_next(&walk);)
        if (*table_cell(span_member(walk.value, "problem"), &problem))
            say(stderr, STYLE_WARNING, "%s: %s", table_cell(span_member(walk.value, "name"), &name),
                buffer_text(&problem));
}

enum exit_status command_tool_list(const struct invocation *invocation) {
    return client_show(invocation, "tool.list", NULL, show_tools);
}

void tool_print_sandbox(FILE *out, const char *heading, struct slice sandbox) {
    if (span_kind(sandbox) != SPAN_OBJECT)
        return;
    output_heading(out, heading);
    table_print_fields(out, sandbox_fields, sandbox);
    fputc('\n', out);
    table_print(out, path_columns, span_member(sandbox, "paths"));
    say(out, STYLE_FAINT, "Beside these: its own /tmp, /dev and /proc, and no network.");
}

static bool is_required(struct slice schema, struct slice key) {
    for (struct span_walk walk = span_walk(span_member(schema, "required")); span_next(&walk);)
        if (slice_equal(walk.value, key))
            return true;
    return false;
}

static void put_parameter(struct buffer *rows, struct slice schema, struct slice key,
                          struct slice property) {
    static const char *const copied[] = { "type", "description" };
    put_json(rows, NULL, SLICE("{"));
    put_json(rows, "name", key);
    put_bool(rows, "required", is_required(schema, key));
    put_string(rows, "default", span_member(property, "default"));
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        if (span_member(property, copied[i]).data)
            put_json(rows, copied[i], span_member(property, copied[i]));
    buffer_add_byte(rows, '}');
}

static void print_parameters(struct slice schema) {
    scoped(buffer) struct buffer rows = { 0 };
    buffer_add_byte(&rows, '[');
    for (struct span_walk walk = span_walk(span_member(schema, "properties")); span_next(&walk);)
        put_parameter(&rows, schema, walk.key, walk.value);
    buffer_add_byte(&rows, ']');
    if (slice_is(buffer_slice(&rows), "[]"))
        return;
    output_heading(stdout, "Parameters (--json has the whole schema)");
    table_print(stdout, parameter_columns, buffer_slice(&rows));
}

static void show_tool(struct slice tool) {
    table_print_fields(stdout, tool_fields, tool);
    if (span_kind(span_member(tool, "description")) == SPAN_STRING) {
        scoped(buffer) struct buffer description = { 0 };
        span_unescape(span_member(tool, "description"), &description);
        output_heading(stdout, "Description");
        output_lines(stdout, "", buffer_slice(&description));
    }
    print_parameters(span_member(span_member(tool, "definition"), "inputSchema"));
    tool_print_sandbox(stdout, "Sandbox", span_member(tool, "sandbox"));
}

enum exit_status command_tool_show(const struct invocation *invocation) {
    struct admin_request request = { .name = invocation->operand };
    return client_show(invocation, "tool.show", &request, show_tool);
}
