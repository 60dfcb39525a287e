#include "supervisor/routing/choice.h"

#include "supervisor/access/ration.h"
#include "supervisor/access/rule_binding.h"
#include "supervisor/approvals/approval.h"
#include "supervisor/backends/run.h"
#include "supervisor/clock.h"
#include "supervisor/entries/entrance.h"

#define LEAST_LATENCY_S 0.005 /* so that noise does not decide */
/* What is known of one that is passed over fades, so that it is tried again. */
#define FADING 0.9

static struct backends backends_of(const struct call *call) {
    return registry_backends(call->registry, &call->tool);
}

static bool is_first(const struct call *call, const struct tool *tool) {
    return tool == (tool->declared->is_model ? backends_of(call).items[0]
                                             : registry_find(call->registry, tool->declared->name));
}

/* The gate has charged the call to the first. */
static bool is_within_rate(const struct call *call, const struct tool *tool, bool takes) {
    const struct tool *const limited[] = { tool, tool->server ? tool_host(tool) : NULL };
    double now = clock_steady();
    for (size_t i = 0; i < COUNT_OF(limited) && limited[i] && !is_first(call, tool); i++) {
        struct ration ration = ration_of_tool(limited[i]);
        if (ration_wait(ration, now) > 0)
            return false;
        if (takes)
            ration_take(ration, now);
    }
    return true;
}

/* A scope of one server's does not open another's tool. A right to a model is to its name. */
static bool is_permitted(const struct call *call, const struct tool *tool, struct error *err) {
    return tool->declared->is_model ||
           caller_may_use(call->caller, tool->declared, call->registry->config,
                          call->entry == ENTRY_CLI, err);
}

static bool would_take(const struct call *call, const struct tool *tool, struct error *err) {
    return run_can_start(tool, call->caller, err) && vitals_admit(tool, call->caller, err);
}

static double cost_of(const struct tool *tool) {
    const struct lane *lane = tool->lane;
    return (lane->vitals.latency + LEAST_LATENCY_S) * (double)(lane->running + lane->waiting + 1);
}

/* One that seems offline, though no probe has said so yet, is the last resort. */
static bool is_better(const struct tool *a, const struct tool *b) {
    enum health of_a = health_of(a), of_b = health_of(b);
    if (a->declared->priority != b->declared->priority &&
        (of_a == HEALTH_OFFLINE) == (of_b == HEALTH_OFFLINE))
        return a->declared->priority < b->declared->priority;
    return of_a != of_b ? of_a < of_b : cost_of(a) < cost_of(b);
}

struct tool *choice_among(const struct call *call, uint64_t shunned) {
    struct backends backends = backends_of(call);
    struct tool *best = NULL;
    struct error err;
    for (size_t i = 0; i < backends.count; i++) {
        struct tool *tool = backends.items[i];
        if (!(shunned >> i & 1) && (!best || is_better(tool, best)) &&
            is_permitted(call, tool, NULL) && would_take(call, tool, &err) &&
            is_within_rate(call, tool, false))
            best = tool;
    }
    return best;
}

void choice_take(struct call *call, struct tool *tool) {
    struct backends backends = backends_of(call);
    for (size_t i = 0; i < backends.count && call_kind_is_routed(call->kind); i++) {
        struct tool *other = backends.items[i];
        if (other == tool)
            is_within_rate(call, tool, true);
        else if (other->declared->priority == tool->declared->priority)
            other->lane->vitals.latency *= FADING;
    }
    call->tool = tool;
}

uint64_t choice_bit(const struct call *call) {
    struct backends backends = backends_of(call);
    for (size_t i = 0; i < backends.count; i++)
        if (backends.items[i] == call->tool)
            return (uint64_t)1 << i;
    return 0;
}

/* Arguments are not known at the gate, so all of a caller's open requests stay with one backend. */
static struct tool *bound_by_approval(const struct call *call) {
    EACH_APPROVAL(approval) {
        const struct binding *bound = &approval->facts.bound;
        bool is_meant = call->approval_id[0] ? strcmp(approval->id, call->approval_id) == 0
                                             : approval_is_open(approval);
        if (!is_meant || strcmp(bound->caller_id, call->caller->principal->id) != 0 ||
            strcmp(bound->tool, call->tool->declared->name) != 0)
            continue;
        struct tool *tool = approval_backend(approval, call->registry);
        if (tool)
            return tool;
    }
    return NULL;
}

/* If none would take it, the one that will do so soonest says why. */
static struct tool *soonest_to_close(const struct call *call) {
    struct backends backends = backends_of(call);
    struct tool *soonest = call->tool;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < backends.count; i++) {
        struct tool *tool = backends.items[i];
        uint64_t wait_ms = vitals_wait_ms(tool, call->caller);
        if (wait_ms > 0 && wait_ms < least && tool_is_served(tool) &&
            is_permitted(call, tool, NULL)) {
            soonest = tool;
            least = wait_ms;
        }
    }
    return soonest;
}

bool choose_backend(struct call *call, struct error *err) {
    if (backends_of(call).count > 1) {
        struct tool *bound = tool_is_guarded(call->tool) ? bound_by_approval(call) : NULL;
        if (bound && !is_permitted(call, bound, err))
            return false;
        choice_take(call, bound ?: choice_among(call, 0) ?: soonest_to_close(call));
    }
    return would_take(call, call->tool, err);
}

const char *choice_status(const struct registry *registry, const struct tool *tool) {
    struct backends backends = registry_backends(registry, (struct tool *const *)&tool);
    enum health best = HEALTH_OFFLINE;
    for (size_t i = 0; i < backends.count; i++)
        if (tool_is_served(backends.items[i]))
            best = MIN(best, health_of(backends.items[i]));
    return health_name(best);
}
