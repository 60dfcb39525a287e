/* /metrics: the gateway's own figures, and then those of its calls and backends. */
#include "supervisor/telemetry/metrics.h"

#include "sandbox/pool/lease.h"
#include "supervisor/admin/operations.h"
#include "supervisor/approvals/approval.h"
#include "supervisor/clock.h"
#include "supervisor/gateway.h"
#include "supervisor/process/child.h"
#include "supervisor/registry/registry.h"
#include "supervisor/registry/reload.h"
#include "supervisor/store/audit.h"
#include "supervisor/store/reserve.h"
#include "supervisor/telemetry/tracer_link.h"

static void expose_gateway(struct exposition *to) {
    struct error why;
    expose_family(to, "build_info", "Always 1.");
    expose(to, LABELS("version", TOOLGATE_VERSION), 1);
    expose_single(to, "uptime_seconds", "Since it started.", (uint64_t)gateway_uptime());
    expose_single(to, "ready", "1 while /ready says so.", gateway_is_healthy(&why));
    expose_single(to, "config_faults", "Faults that failed the last reload.",
                  reload_faults()->count);
    expose_single(to, "calls_open", "Calls that have not been answered.", calls_count() - 1);
    expose_single(to, "sandboxes", "Sandboxes, in use or built ahead.", pool_size());
    expose_family(to, "spans_total", "Spans that the collector took, or that were given up.");
    expose(to, LABELS("outcome", "sent"), tracer_link_sent());
    expose(to, LABELS("outcome", "dropped"), tracer_link_dropped());
}

static void expose_audit(struct exposition *to) {
    expose_single(to, "audit_records_total", "The number of the last record that is stored.",
                  audit_stored().number);
    expose_single(to, "audit_backlog_records", "Records that the store has not confirmed.",
                  audit_unstored_count());
    expose_single(to, "disk_reserve_in_use", "1 while the state folder's disk is full.",
                  reserve_is_in_use());
}

static void expose_approvals(struct exposition *to) {
    uint64_t counts[APPROVAL_STATE_COUNT] = { 0 }, now = clock_unix_ms(), oldest = now;
    EACH_APPROVAL(approval) {
        enum approval_state state = approval_state(approval);
        counts[state]++;
        oldest = state == APPROVAL_PENDING ? MIN(oldest, approval->facts.created_ms) : oldest;
    }
    expose_family(to, "approvals", "Approvals that are kept, by state.");
    for (enum approval_state state = APPROVAL_PENDING; state < APPROVAL_STATE_COUNT; state++)
        expose(to, LABELS("state", approval_name_of_state(state)), counts[state]);
    expose_single(to, "approval_longest_wait_seconds", "The age of the oldest that is pending.",
                  (now - oldest) / 1000);
}

/* By role, since the workers of servers come and go. */
static void expose_workers(struct exposition *to) {
    const char *names[ROLE_BITS] = { 0 };
    uint64_t down[ROLE_BITS] = { 0 };
    for (struct child *const *each = children_list(); *each; each++) {
        const struct child *child = *each;
        int bit = __builtin_ctz(child->role);
        names[bit] = child->is_optional && child->program ? child->program : child->name;
        down[bit] += child->state == CHILD_DOWN;
    }
    expose_family(to, "workers_down", "Workers that wait to be started again.");
    for (int bit = 0; bit < ROLE_BITS; bit++)
        if (names[bit])
            expose(to, LABELS("worker", names[bit]), down[bit]);
    expose_family(to, "worker_restarts_total", "Times that a worker was started again.");
    for (int bit = 0; bit < ROLE_BITS; bit++)
        if (names[bit])
            expose(to, LABELS("worker", names[bit]), children_restarts(1U << bit));
}

void admin_metrics(struct admin_task *task) {
    const struct registry *registry = task->response.call->registry;
    struct exposition to = { .out = &task->response.bytes };
    expose_gateway(&to);
    expose_audit(&to);
    expose_approvals(&to);
    expose_workers(&to);
    metrics_of_requests(&to);
    metrics_of_backends(&to, registry);
    metrics_of_tools(&to, registry->config->metrics.max_tools);
    metrics_of_models(&to);
    response_send(&task->response, NULL);
}
