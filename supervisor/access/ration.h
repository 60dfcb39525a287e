/* ration.h: the rate limits that operators set. On a shared store each holds for all nodes
 * together; otherwise its bucket is this gateway's own. */
#pragma once
#include "supervisor/access/principal.h"
#include "supervisor/registry/tool.h"

struct ration {
    struct bucket *bucket; /* NULL if there is no limit */
    const struct rate_limit *limit;
    uint64_t shared_as; /* or 0 */
};

/* Either subject may be NULL. A server's is that of its `self`. */
struct ration ration_of_principal(struct principal *principal, const struct config *config);
struct ration ration_of_tool(const struct tool *tool);

/* Seconds until a token is there, or 0 if one is there now. `now` is the steady clock. */
double ration_wait(struct ration ration, double now);
/* False if a token that is there is not yet this node's to take. It is once the store answers. */
bool ration_is_leased(struct ration ration);
void ration_take(struct ration ration, double now);
