#include "worker/mcp/calls/tool.h"

#include "worker/shared/worker.h"

#include <stdlib.h>

static LIST_HEAD(, declared_tool) tools;
static struct map tools_by_key;

/* A rule that cannot see what it was meant for guards nothing, so the tool is not used at all. */
static void compile_rules(struct declared_tool *tool, struct slice declared, struct error *err) {
    scoped(buffer) struct buffer faults = { 0 };
    tool->rules = argument_rules_compile(declared, tool->schema, &faults);
    if (faults.size == 0)
        return;
    CHANNEL_SEND(supervisor, MSG_REJECT, tool->key.generation,
                 .reject = { tool->key.index, slice_head(buffer_slice(&faults), KiB(64)) });
    drop_schema(&tool->schema);
    drop_schema(&tool->output_schema);
    error_set(err, NULL, ERR_CONFIG,
              "a rule names a property that it does not have; `toolgate status` says which");
}

static struct schema *compile_output(struct slice schema) {
    scoped(buffer) struct buffer faults = { 0 };
    return span_kind(schema) == SPAN_OBJECT ? schema_compile(schema, "", &faults) : NULL;
}

void declared_tool_add(uint64_t generation, const struct message_declare *declare) {
    if (declared_tool_find(generation, declare->index))
        return;
    struct declared_tool *tool = allocate(sizeof *tool);
    tool->key.generation = generation;
    tool->key.index = declare->index;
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
    if (tool->schema)
        compile_rules(tool, declare->rules, &err);
    tool->problem = tool->schema ? NULL : text_copy(err.message);
    LIST_INSERT_HEAD(&tools, tool, link);
    map_put(&tools_by_key, MAP_KEY(tool->key), tool);
}

const struct declared_tool *declared_tool_find(uint64_t generation, uint64_t index) {
    uint64_t key[] = { generation, index };
    return map_get(&tools_by_key, MAP_KEY(key));
}

static void tool_free(struct declared_tool *tool) {
    map_remove(&tools_by_key, MAP_KEY(tool->key));
    LIST_REMOVE(tool, link);
    free(tool->name);
    free(tool->problem);
    drop_buffer(&tool->members);
    drop_schema(&tool->schema);
    drop_argument_rules(&tool->rules);
    drop_mirrors(&tool->mirrors);
    free(tool);
}

void declared_tools_retire(uint64_t generation) {
    for (struct declared_tool *tool = LIST_FIRST(&tools), *next; tool; tool = next) {
        next = LIST_NEXT(tool, link);
        if (tool->key.generation == generation)
            tool_free(tool);
    }
}
