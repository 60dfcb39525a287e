#include "supervisor/calls/record.h"

#include "common/json/write.h"
#include "common/text.h"
#include "supervisor/access/keys.h"
#include "supervisor/clock.h"
#include "supervisor/log.h"
#include "supervisor/registry/registry.h"

#define LONGEST_MESSAGE 512
#define COUNT_EVERY_S 10

static struct {
    struct bucket bucket;
    uint64_t counted;
    ev_timer timer;
} strangers;

static void put_duration(struct buffer *out, const char *key, double seconds) {
    uint64_t us = (uint64_t)(seconds * 1e6);
    put_number(out, key, us / 1000);
    buffer_add_text(out,
                    (char[]){ '.', '0' + us / 100 % 10, '0' + us / 10 % 10, '0' + us % 10, 0 });
}

static const char *tool_name_of(const struct call *call) {
    if (call->tool)
        return call->tool->declared->name;
    return call->kind == CALL_TOOL ? call->name : NULL;
}

static enum error_code error_of(const struct call *call) {
    return call->is_standing && call->outcome.error == ERR_CANCELLED ? ERR_NONE
                                                                     : call->outcome.error;
}

static void describe(const struct call *call, struct buffer *out) {
    static const char *const entries[ENTRY_COUNT] = { "rpc", "mcp", "cli", "admin" };
    enum error_code error = error_of(call);
    put_text(out, "req_id", call->req_id);
    put_text(out, "caller", call->caller ? call->caller->name : NULL);
    put_text(out, "session", call->caller ? call->caller->session : NULL);
    put_text(out, "entry", entries[call->entry]);
    put_text(out, "method", call->method);
    put_text(out, "tool_name", tool_name_of(call));
    put_text(out, "status",
             call->was_refused ? "refused"
             : error           ? "error"
                               : answer_status_name(call->status));
    put_text(out, "error_code", error ? error_name(error) : NULL);
    put_duration(out, "duration_ms", clock_steady() - call->opened);
    put_unless_empty(out, "server", slice_of(call->server_name));
    put_unless_empty(out, "subject", slice_of(call->subject));
    put_unless_empty(out, "approval_id", slice_of(call->approval_id));
    put_unless_empty(out, "decided_by", slice_of(call->decided_by));
    put_unless_empty(out, "rpc_id", call->rpc_id);
    put_unless_empty(out, "address", slice_of(call->address));
    if (error || (call->kind == CALL_ADMIN && slice_of(call->outcome.message).size))
        put_string(out, "message", utf8_head(slice_of(call->outcome.message), LONGEST_MESSAGE));
}

/* A key given where a name belongs, as in `key revoke tg_...`, would stay in the trail for good. */
static void blank_keys(struct buffer *members) {
    for (char *at = (char *)buffer_text(members); (at = strstr(at, KEY_PREFIX));) {
        at += strlen(KEY_PREFIX);
        size_t digits = strspn(at, "0123456789abcdef");
        if (digits >= DIGEST_HEX_SIZE / 2)
            memset(at, '*', digits);
    }
}

static void log_members(enum log_level level, const char *what, struct slice members,
                        const char *detail) {
    struct buffer *line = log_begin(level, what);
    if (!line)
        return;
    put_json(line, NULL, members);
    put_unless_empty(line, "detail", slice_of(detail));
    log_end();
}

void record_step(enum log_level level, const char *what, struct slice members, const char *detail) {
    log_members(level, what, members, detail);
    audit_append(members, NULL, NULL);
}

void record_event(const char *method, bool succeeded, const char *message) {
    scoped(buffer) struct buffer members = { 0 };
    put_text(&members, "method", method);
    put_text(&members, "status", succeeded ? "success" : "error");
    put_text(&members, "message", message);
    (succeeded ? audit_append : audit_append_refusal)(buffer_slice(&members), NULL, NULL);
}

void record_counted_refusals(void) {
    ev_timer_stop(EV_DEFAULT, &strangers.timer);
    if (strangers.counted == 0)
        return;
    scoped(buffer) struct buffer members = { 0 };
    put_text(&members, "status", "refused");
    put_text(&members, "error_code", error_name(ERR_UNAUTHENTICATED));
    put_text(&members, "message", "more requests without a valid key, counted together");
    put_number(&members, "count", strangers.counted);
    strangers.counted = 0;
    record_step(LEVEL_WARN, "refusals", buffer_slice(&members), NULL);
}

static void on_count_due(struct ev_loop *loop UNUSED, ev_timer *timer UNUSED, int events UNUSED) {
    record_counted_refusals();
}

/* Otherwise anyone who can reach the port could fill the disk. */
static bool is_counted_instead(const struct call *call) {
    static const struct rate_limit limit = { .enabled = true, .qps = 5, .burst = 200 };
    if (call->caller || bucket_take(&strangers.bucket, &limit, clock_steady()))
        return false;
    if (strangers.counted++ == 0) {
        ev_timer_init(&strangers.timer, on_count_due, COUNT_EVERY_S, 0);
        ev_timer_start(EV_DEFAULT, &strangers.timer);
    }
    return true;
}

void record_call(struct call *call, audit_settled *settled) {
    bool is_wanted = call->is_audited || (call->was_refused && call->kind != CALL_HEALTH);
    if (!is_wanted || is_counted_instead(call)) {
        settled(call, true);
        return;
    }
    static struct buffer members;
    members.size = 0;
    describe(call, &members);
    blank_keys(&members);
    log_members(error_of(call) ? LEVEL_WARN : LEVEL_INFO, "call", buffer_slice(&members),
                call->outcome.log);
    (call->was_refused ? audit_append_refusal : audit_append)(buffer_slice(&members), settled,
                                                              call);
}
