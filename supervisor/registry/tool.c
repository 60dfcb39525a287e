#include "supervisor/registry/tool.h"

#include "sandbox/pool/lease.h"

void tool_withhold(struct tool *tool, const char *why, const char *cure) {
    if (!tool->declared->enabled || tool->withheld)
        return;
    tool->withheld = why;
    tool->cure = cure;
}

bool server_holds_back(const struct offered_server *server, const struct catalog_entry *entry) {
    return server->declared->serve.is_pinned && edition_exists(&entry->pending);
}

bool tool_awaits_acceptance(const struct tool *tool) {
    return tool->entry && tool->declared->enabled && server_holds_back(tool->server, tool->entry);
}

const char *tool_status(const struct tool *tool) {
    if (!tool->declared->enabled || switched_off_as(tool))
        return "disabled";
    return tool->withheld ? "withheld" : health_name(health_of(tool));
}

static void forget_plan(struct tool *tool) {
    if (tool->plan)
        pool_forget(tool->plan);
    drop_plan(&tool->plan);
    drop_memory(&tool->problem);
    tool->is_plan_proven = false;
}

bool tool_make_plan(struct tool *tool, const struct surroundings *surroundings, struct error *err) {
    const struct declaration *declared = tool->declared;
    forget_plan(tool);
    tool->plan = plan_build(&(struct plan_request){ .tool = declared->name,
                                                    .program = declared->program,
                                                    .argv = declared->argv,
                                                    .policy = &declared->policy,
                                                    .own_uid = tool->uid,
                                                    .surroundings = surroundings },
                            err);
    if (!tool->plan)
        tool->problem = text_copy(err->message);
    return tool->plan != NULL;
}

void drop_tool(struct tool *tool) {
    forget_plan(tool);
    drop_lane(&tool->lane);
}
