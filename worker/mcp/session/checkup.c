#include "worker/mcp/session/checkup.h"

#include "worker/mcp/session/setbacks.h"
#include "worker/mcp/session/upstream.h"

static enum {
    AWAITS_NOTHING,
    AWAITS_PATH,
    AWAITS_PONG,
    AWAITS_SESSION
} awaited;
static struct exchange ping;
static ev_timer deadline;

void checkup_conclude(const char *failure) {
    if (awaited == AWAITS_NOTHING)
        return;
    CHANNEL_SEND(supervisor, MSG_PROBED, 0, .probed = { failure ?: "" });
    if (awaited == AWAITS_PATH)
        served.knock(NULL);
    awaited = AWAITS_NOTHING;
    exchange_forget(&ping);
    ev_timer_stop(EV_DEFAULT, &deadline);
}

void checkup_on_opening(const char *failure) {
    if (awaited == AWAITS_SESSION)
        checkup_conclude(failure);
}

static struct upstream *any_open(void) {
    struct upstream *each = NULL;
    while ((each = upstream_next(each)) && !upstream_speaks_for_all(each))
        continue;
    return each;
}

static void open_own_session(void) {
    if (!upstream_find(""))
        upstream_open_own()->is_brief = true;
}

/* A server with one thread answers nothing while it works on a call. */
static void on_deadline(struct ev_loop *loop UNUSED, ev_timer *timer UNUSED, int events UNUSED) {
    bool is_busy = false;
    for (struct upstream *each = NULL; (each = upstream_next(each));)
        is_busy |= !TAILQ_EMPTY(&each->tenants[TENANT_CALLING]);
    checkup_conclude(is_busy ? NULL : "it did not answer its health check in time");
}

static void on_pong(struct exchange *request, const struct answer *answer) {
    const struct wire_failure *failure = answer->failure;
    if (request->upstream->state == UPSTREAM_CLOSED) {
        awaited = AWAITS_SESSION;
        open_own_session();
    } else if (failure && (failure->fault == WIRE_UNREACHABLE || failure->fault == WIRE_BROKEN ||
                           failure->status >= 500)) {
        checkup_conclude(exchange_explain(answer));
    } else {
        checkup_conclude(NULL);
    }
}

static void send_ping(struct upstream *upstream) {
    awaited = AWAITS_PONG;
    ping.on_answer = on_pong;
    exchange_request(
        upstream, &ping,
        &(struct request_text){ .method = upstream->is_stateless ? "server/discover" : "ping" });
}

/* Children need no asking: their deaths are seen at once, and each has a heartbeat. After any
 * trouble, only a new session can show that it is over. */
void checkup_start(const struct message_probe *probe) {
    if (awaited != AWAITS_NOTHING)
        return;
    struct upstream *open = any_open();
    if (upstream_had_trouble() && setback_pause_left("", NULL) == 0 && (served.knock || !open))
        open_own_session();
    ev_init(&deadline, on_deadline);
    timer_restart(&deadline, seconds_of(probe->timeout_ms));
    awaited = AWAITS_SESSION;
    if (!served.knock) {
        checkup_conclude(upstream_outage());
    } else if (probe->url[0]) {
        awaited = AWAITS_PATH;
        served.knock(probe->url);
    } else if (open) {
        send_ping(open);
    } else {
        open_own_session();
    }
}
