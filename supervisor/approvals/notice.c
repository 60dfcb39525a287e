#include "supervisor/approvals/notice.h"

#include "common/json/write.h"
#include "supervisor/backends/errand.h"
#include "supervisor/clock.h"
#include "supervisor/log.h"

#include <stdlib.h>

struct notice {
    struct errand errand;
    struct registry *registry;
    struct buffer input;
};

static size_t under_way;

size_t notices_under_way(void) {
    return under_way;
}

static void on_sent(struct errand *errand, const struct outcome *outcome) {
    struct notice *notice = OWNER_OF(errand, struct notice, errand);
    if (outcome->error)
        log_say(LEVEL_ERROR, "approval.notify failed: %s", outcome->message);
    drop_errand(errand);
    drop_registry(&notice->registry);
    drop_buffer(&notice->input);
    free(notice);
    under_way--;
}

/* Nothing that the caller or the command wrote is in it, so it is safe to post anywhere. */
void notice_send(struct registry *registry, const struct approval *approval) {
    if (!registry->notify)
        return;
    const struct approval_facts *facts = &approval->facts;
    struct notice *notice = allocate(sizeof *notice);
    struct buffer *input = &notice->input;
    buffer_add_byte(input, '{');
    put_text(input, "approval_id", approval->id);
    put_text(input, "tool", facts->bound.tool);
    put_text(input, "caller", facts->caller);
    put_text(input, "summary", facts->summary);
    put_bool(input, "ran_before", facts->ran_before);
    put_strings(input, "approvers", facts->approvers);
    put_time(input, "expires_at", facts->expires_ms);
    put_text(input, "req_id", facts->req_id);
    buffer_add_byte(input, '}');

    under_way++;
    notice->registry = registry_hold(registry);
    struct run_order order = { registry->notify, registry, .session = "notify" };
    snprintf(order.req_id, sizeof order.req_id, "%s", facts->req_id);
    errand_start(&notice->errand, order, buffer_slice(input), on_sent);
}
