#include "worker/exec/tool.h"

#include "common/json/scan.h"
#include "common/map.h"
#include "worker/shared/worker.h"

#include <stdlib.h>

#define MAX_FAULTS_BYTES KiB(64) /* what one MSG_REJECT holds */

static LIST_HEAD(, exec_tool) tools;
static struct map tools_by_key;

static void tool_free(struct exec_tool *tool) {
    drop_schema(&tool->input_schema);
    drop_schema(&tool->output_schema);
    drop_argument_rules(&tool->rules);
    drop_buffer(&tool->argv);
    free(tool->input_argument);
    free(tool);
}

static void compile_schemas(struct exec_tool *tool, struct slice definition,
                            struct buffer *faults) {
    struct error err;
    if (!span_scan(definition, &definition, &err)) {
        record_write(definition_fault_layout, &(struct definition_fault){ "", err.message },
                     faults);
        return;
    }
    struct slice input = span_member(definition, "inputSchema");
    struct slice output = span_member(definition, "outputSchema");
    tool->input_schema = schema_compile_with(input.data ? input : SLICE("{}"),
                                             &(struct schema_options){ .defaults_must_fit = true },
                                             "/inputSchema", faults);
    if (output.data)
        tool->output_schema = schema_compile(output, "/outputSchema", faults);
}

static struct slice first_faults(struct slice faults) {
    struct slice rest = slice_head(faults, MAX_FAULTS_BYTES);
    size_t size = 0;
    for (struct definition_fault fault; record_read(definition_fault_layout, &rest, &fault);)
        size = (size_t)(rest.data - faults.data);
    return slice_head(faults, size);
}

static struct exec_tool *tool_new(uint64_t generation, const struct message_declare *declare) {
    struct exec_tool *tool = allocate(sizeof *tool);
    tool->key = (struct exec_tool_key){ generation, declare->index };
    buffer_add(&tool->argv, declare->argv);
    tool->input = declare->input;
    tool->input_argument = text_copy(declare->input_argument);
    tool->output = declare->output;
    tool->refusal_status = declare->refusal_status;
    for (size_t i = 0; i < declare->ok_exit_codes.size; i++)
        tool->is_ok_status[(unsigned char)declare->ok_exit_codes.data[i]] = true;
    return tool;
}

void exec_tool_declare(uint64_t generation, const struct message_declare *declare) {
    struct exec_tool *tool = tool_new(generation, declare);
    scoped(buffer) struct buffer faults = { 0 };
    compile_schemas(tool, declare->definition, &faults);
    if (tool->input_schema)
        tool->rules = argument_rules_compile(declare->rules, tool->input_schema, &faults);
    if (faults.size > 0) {
        CHANNEL_SEND(supervisor, MSG_REJECT, generation,
                     .reject = { declare->index, first_faults(buffer_slice(&faults)) });
        tool_free(tool);
        return;
    }
    LIST_INSERT_HEAD(&tools, tool, link);
    map_put(&tools_by_key, MAP_KEY(tool->key), tool);
    CHANNEL_SEND(supervisor, MSG_ANNOUNCE, generation,
                 .announce = { declare->index, declare->name, .definition = declare->definition });
}

struct exec_tool *exec_tool_find(uint64_t generation, uint64_t index) {
    struct exec_tool_key key = { generation, index };
    return map_get(&tools_by_key, MAP_KEY(key));
}

void exec_tools_retire(uint64_t generation) {
    for (struct exec_tool *tool = LIST_FIRST(&tools), *next; tool; tool = next) {
        next = LIST_NEXT(tool, link);
        if (tool->key.generation != generation)
            continue;
        map_remove(&tools_by_key, MAP_KEY(tool->key));
        LIST_REMOVE(tool, link);
        tool_free(tool);
    }
}
