/* Tools as their operator sees them: all of them, and all about each. */
#include "common/argv.h"
#include "common/json/write.h"
#include "common/text.h"
#include "supervisor/admin/operations.h"
#include "supervisor/calls/enquiries.h"
#include "supervisor/registry/registry.h"

static void put_summary(struct buffer *out, struct tool *tool, const struct registry *registry) {
    const struct declaration *declared = tool->declared;
    tool_plan(tool, registry);
    put_text(out, "name", declared->name);
    put_text(out, "alias", tool->alias);
    put_text(out, "status", tool_status(tool));
    put_text(out, "source", tool_source(tool));
    put_text(out, "version", declared->version);
    put_text(out, "required_scope", declared->required_scope);
    put_bool(out, "read_only", declared->read_only);
    put_bool(out, "dangerous", declared->dangerous);
    put_text(out, "hook", declared->hook ? declared->hook->program : NULL);
    put_strings(out, "tags", declared->tags);
    put_text(out, "description", declared->description);
    put_text(out, "file", declared->source->file);
    put_text(out, "problem", tool->problem);
}

void admin_tool_list(struct admin_task *task) {
    const struct registry *registry = task->response.call->registry;
    struct buffer *out = &task->response.bytes;
    buffer_add_text(out, "{\"tools\":[");
    for (size_t i = 0; i < registry->count; i++) {
        put_json(out, NULL, SLICE("{"));
        put_summary(out, registry->tools[i], registry);
        buffer_add_byte(out, '}');
    }
    buffer_add_text(out, "]}");
    response_send(&task->response, NULL);
}

static void put_details(struct buffer *out, const struct tool *tool) {
    const struct declaration *declared = tool->declared;
    char digest[DIGEST_HEX_SIZE];
    text_to_hex(tool->digest.bytes, sizeof tool->digest.bytes, digest);
    put_json(out, "command", SLICE("["));
    put_text(out, NULL, declared->program);
    argv_describe(declared->argv, out);
    buffer_add_byte(out, ']');
    put_number(out, "timeout_ms", declared->timeout_ms);
    put_number(out, "max_concurrent_tasks", declared->max_concurrent_tasks);
    put_text(out, "digest", digest);
    put_json(out, "definition", declared->definition);
    put_key(out, "sandbox");
    if (tool->plan)
        plan_describe(tool->plan, out);
    else
        buffer_add_text(out, "null");
}

void admin_tool_show(struct admin_task *task) {
    struct call *call = task->response.call;
    struct tool *tool = registry_find(call->registry, task->request.name);
    if (!tool) {
        struct error err;
        enquiry_fail_unknown_tool(call, task->request.name, &err);
        call_fail(call, err.code, "%s", err.message);
        return;
    }
    struct buffer *out = &task->response.bytes;
    buffer_add_byte(out, '{');
    put_summary(out, tool, call->registry);
    put_details(out, tool);
    buffer_add_byte(out, '}');
    response_send(&task->response, NULL);
}
