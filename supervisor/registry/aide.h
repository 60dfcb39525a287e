/* aide.h: the commands that only the gateway calls: a tool's hook, preview and result_processor,
 * and the one that tells people of a request. Each lives in the arena of its reading. */
#pragma once
#include "supervisor/registry/declaration.h"
#include "supervisor/registry/policies.h"

struct aide_settings {
    const struct node *command, *sandbox;
    uint64_t timeout_ms;
};

struct declaration *aide_for_hook(struct reading *reading, struct policies *policies,
                                  const struct aide_settings *settings,
                                  const struct declaration *tool);
struct declaration *aide_for_preview(struct reading *reading, const struct node *command,
                                     const struct declaration *tool);
/* `given` is a command, or a map like `approval.notify`. NULL after a fault in that. */
struct declaration *aide_for_rule(struct reading *reading, struct policies *policies,
                                  const struct node *given, size_t number);
/* One that never runs, and has `schema` as its parameters so that exec finds the faults in it. */
struct declaration *aide_for_schema(struct reading *reading, const struct node *schema,
                                    size_t number);
/* `given` is the value of `result_processor`. NULL after a fault. */
struct declaration *aide_for_results(const struct reading *outer, struct policies *policies,
                                     const struct node *given, const struct declaration *tool);
/* NULL if `settings` name no command. */
struct declaration *aide_for_health(struct reading *reading, struct policies *policies,
                                    const struct aide_settings *settings,
                                    const struct declaration *tool);
/* NULL if `config` names no command. */
struct declaration *aide_for_notices(const struct config *config, struct policies *policies);

/* A tool and its aides are enabled together, or not at all. */
void aides_follow_tool(struct declaration *tool);
