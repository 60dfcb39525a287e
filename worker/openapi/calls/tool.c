#include "worker/openapi/calls/tool.h"

#include "common/json/scan.h"
#include "worker/openapi/listing/rounds.h"

#include <stdlib.h>

static struct rest_tool *tool_of(struct tool_entry *entry) {
    return entry ? OWNER_OF(entry, struct rest_tool, entry) : NULL;
}

static void note_problem(struct rest_tool *tool, const char *problem) {
    drop_memory(&tool->problem);
    tool->problem = problem ? text_copy(problem) : NULL;
}

static void follow_edition(struct rest_tool *tool) {
    struct edition *edition = rest_rounds_edition();
    const struct bound_operation *bound =
        edition ? map_get(&edition->by_name, slice_of(tool->name)) : NULL;
    if (!bound || bound->problem || !digests_are_equal(&bound->digest, &tool->digest)) {
        if (!tool->edition)
            note_problem(tool, edition ? "its document no longer describes it so"
                                       : "its document cannot be read; `toolgate status` says why");
        return;
    }
    if (edition == tool->edition)
        return;
    struct error err;
    drop_edition(&tool->edition);
    tool->edition = edition_hold(edition);
    tool->bound = bound;
    tool->schema = openapi_schema(bound->operation, &err);
    bool is_usable =
        tool->schema && tool_entry_compile_rules(&tool->entry, buffer_slice(&tool->declared_rules),
                                                 tool->schema, &err);
    note_problem(tool, is_usable ? NULL : err.message);
}

void rest_tool_add(uint64_t generation, const struct message_declare *declare) {
    if (tool_table_find(generation, declare->index))
        return;
    struct rest_tool *tool = allocate(sizeof *tool);
    struct slice definition;
    struct error err;
    tool_table_add(&tool->entry, generation, declare->index);
    tool->name = text_copy(declare->name);
    buffer_add(&tool->declared_rules, declare->rules);
    if (span_scan_envelope(declare->definition, &definition, &err))
        tool->digest = digest_of_json(definition);
    follow_edition(tool);
}

const struct rest_tool *rest_tool_find(uint64_t generation, uint64_t index) {
    return tool_of(tool_table_find(generation, index));
}

static void free_tool(struct tool_entry *entry) {
    struct rest_tool *tool = tool_of(entry);
    drop_edition(&tool->edition);
    drop_buffer(&tool->declared_rules);
    free(tool->name);
    free(tool->problem);
    free(tool);
}

void rest_tools_retire(uint64_t generation) {
    tool_table_retire(generation, free_tool);
}

void rest_tools_follow_edition(void) {
    for (struct tool_entry *entry = NULL; (entry = tool_table_next(entry));)
        follow_edition(tool_of(entry));
}
