#include "worker/mcp/calls/tool.h"

#include "common/json/write.h"

#include <stdlib.h>

static struct schema *compile_output(struct slice schema) {
    scoped(buffer) struct buffer faults = { 0 };
    return span_kind(schema) == SPAN_OBJECT ? schema_compile(schema, "", &faults) : NULL;
}

void declared_tool_add(uint64_t generation, const struct message_declare *declare) {
    if (declared_tool_find(generation, declare->index))
        return;
    struct declared_tool *tool = allocate(sizeof *tool);
    tool_table_add(&tool->entry, generation, declare->index);
    tool->name = text_copy(declare->name);
    put_text(&tool->members, "name", tool->name);
    put_key(&tool->members, "arguments");

    struct slice definition;
    struct error err;
    if (span_scan(declare->definition, &definition, &err)) {
        tool->digest = digest_of_json(definition);
        tool->schema = definition_compile(definition, &tool->mirrors, &err);
        tool->output_schema = compile_output(span_member(definition, "outputSchema"));
    }
    if (tool->schema && !tool_entry_compile_rules(&tool->entry, declare->rules, tool->schema, &err))
        drop_schema(&tool->schema);
    tool->problem = tool->schema ? NULL : text_copy(err.message);
}

const struct declared_tool *declared_tool_find(uint64_t generation, uint64_t index) {
    struct tool_entry *entry = tool_table_find(generation, index);
    return entry ? OWNER_OF(entry, struct declared_tool, entry) : NULL;
}

static void tool_free(struct tool_entry *entry) {
    struct declared_tool *tool = OWNER_OF(entry, struct declared_tool, entry);
    free(tool->name);
    free(tool->problem);
    drop_buffer(&tool->members);
    drop_schema(&tool->schema);
    drop_schema(&tool->output_schema);
    drop_mirrors(&tool->mirrors);
    free(tool);
}

void declared_tools_retire(uint64_t generation) {
    tool_table_retire(generation, tool_free);
}
