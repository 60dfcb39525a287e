/* A call for whichever server has the best claim to a URI or a prompt. The supervisor reads
 * neither: it holds the request, has each candidate's worker judge it, and then passes it to one.
 */
#include "common/json/write.h"
#include "supervisor/backends/backend.h"
#include "supervisor/calls/gate.h"
#include "supervisor/calls/request.h"
#include "supervisor/calls/response.h"
#include "supervisor/servers/canvass.h"
#include "supervisor/servers/process.h"
#include "supervisor/servers/services.h"
#include "supervisor/servers/sight.h"
#include "supervisor/servers/standing.h"

#define MOST_RIVALS_NAMED 8

/* A server that cannot subscribe or complete may still be the one that the request is about. */
static const struct routing {
    uint64_t claimed_under;
    const char *noun, *not_found_code;
} routings[CALL_KIND_COUNT] = {
    [CALL_RESOURCE] = { SERVER_RESOURCES, "resource", "-32002" },
    [CALL_SUBSCRIPTION] = { SERVER_RESOURCES, "resource", "-32002" },
    [CALL_PROMPT] = { SERVER_PROMPTS, "prompt", "-32602" },
    [CALL_COMPLETION] = { SERVER_RESOURCES | SERVER_PROMPTS, "prompt or template", "-32602" },
};

struct routed {
    struct response response;
    struct held_request request;
    struct canvass canvass;
    struct standing standing;
    struct run run;
    struct outflow to_worker;
};

static struct routed *routed_of(struct run *run) {
    return OWNER_OF(run, struct routed, run);
}

static void send_request(struct routed *routed) {
    outflow_send(&routed->to_worker, routed->run.backend->channel, routed->run.id,
                 buffer_slice(&routed->request.bytes));
}

static bool on_worker_message(struct run *run, const struct message *message, struct error *err) {
    struct routed *routed = routed_of(run);
    if (message->type != MSG_CREDIT)
        return call_on_backend_message(routed->response.call, message, err);
    if (!outflow_credit(&routed->to_worker, message->number))
        return call_overran(message, err);
    send_request(routed);
    return true;
}

static void on_end(struct run *run, const struct outcome *outcome) {
    call_finish(routed_of(run)->response.call, outcome);
}

/* Before its server is chosen, it keeps the generation that its candidates are of. */
static void review_subscription(struct standing *standing) {
    struct run *run = &OWNER_OF(standing, struct routed, standing)->run;
    struct registry *current = registry_current();
    if (run->stage == RUN_IDLE)
        return;
    struct offered_server *server = server_as_offered(run->order.tool->server->process, current);
    if (!server) {
        run_fail(run, ERR_TOOL_OFFLINE, "'%s' was changed or removed by a reload; subscribe again",
                 run_name(run));
    } else if (!(server->features & SERVER_RESOURCES) ||
               !sight_has_server(standing->call, current, server)) {
        run_fail(run, ERR_PERMISSION_DENIED, "this key may no longer use the resources of '%s'",
                 run_name(run));
    } else {
        run->order.tool = server->self;
        run->order.registry = current;
        standing_move_to_current(standing);
    }
}

static void pass_to(struct routed *routed, struct offered_server *server) {
    static const struct run_handlers handlers = { on_worker_message, on_end };
    struct call *call = routed->response.call;
    struct run_order order = run_order_for(call);
    order.tool = server->self;
    struct error err;
    if (!gate_admit_to_server(call, server, &err)) {
        call_fail(call, err.code, "%s", err.message);
    } else if (run_start(&routed->run, &order, &handlers)) {
        send_request(routed);
        if (call->is_standing)
            review_subscription(&routed->standing);
    }
}

/* Whether a completion is of a prompt or of a template lies in the request, which we do not read.
 */
static bool may_complete(const struct offered_server *server) {
    return server->features & SERVER_COMPLETIONS && server->declared->offers_prompts &&
           server->declared->offers_resources;
}

static void choose(struct routed *routed, struct offered_server *server) {
    struct call *call = routed->response.call;
    drop_canvass(&routed->canvass);
    call->server_name = arena_copy(&call->arena, slice_of(server->declared->base.name));
    if (call->kind == CALL_COMPLETION && !may_complete(server)) {
        buffer_add_text(&routed->response.bytes, "{\"completion\":{\"values\":[]}}");
        response_send(&routed->response, NULL);
    } else if (call->kind == CALL_SUBSCRIPTION && !(server->features & SERVER_SUBSCRIPTIONS)) {
        call_fail(call, ERR_INVALID_REQUEST, "'%s' offers no subscriptions", call->server_name);
    } else {
        pass_to(routed, server);
    }
}

static void fail_unclaimed(struct call *call) {
    const struct routing *routing = &routings[call->kind];
    const char *message =
        arena_format(&call->arena, "no server offers the %s '%s'", routing->noun, call->name);
    scoped(buffer) struct buffer detail = { 0 };
    buffer_format(&detail, "{\"server_error\":{\"code\":%s", routing->not_found_code);
    put_text(&detail, "message", message);
    if (routing->claimed_under == SERVER_RESOURCES) {
        put_json(&detail, "data", SLICE("{"));
        put_text(&detail, "uri", call->name);
        buffer_add_byte(&detail, '}');
    }
    buffer_add_text(&detail, "}}");
    call_finish(call,
                &(struct outcome){ ERR_TOOL_FAILED, message, .detail = buffer_slice(&detail) });
}

static enum claim claim_of(const struct candidate *candidate) {
    struct slice said = buffer_slice(&candidate->errand.result);
    return said.size == 1 && (unsigned char)said.data[0] < CLAIM_COUNT ? said.data[0] : CLAIM_NONE;
}

static void fail_tied(const struct canvass *canvass, enum claim best) {
    struct call *call = canvass->call;
    scoped(buffer) struct buffer rivals = { 0 };
    for (size_t i = 0, named = 0; i < canvass->count && named < MOST_RIVALS_NAMED; i++) {
        const char *server = canvass->candidates[i].server->declared->base.name;
        if (claim_of(&canvass->candidates[i]) != best)
            continue;
        buffer_add_text(&rivals, named++ ? " or " : "");
        if (call->kind == CALL_PROMPT)
            buffer_add_text(&rivals, server);
        else
            buffer_format(&rivals, QUALIFIED_URI_SCHEME "%s/%s", server, call->name);
    }
    call_fail(call, ERR_INVALID_REQUEST, "more than one server offers '%s'; %s %s", call->name,
              call->kind == CALL_PROMPT ? "the operator must set another `namespace` for"
                                        : "ask for",
              buffer_text(&rivals));
}

static void on_claims(struct canvass *canvass) {
    struct offered_server *chosen = NULL;
    enum claim best = CLAIM_NONE;
    for (size_t i = 0; i < canvass->count; i++) {
        enum claim claim = claim_of(&canvass->candidates[i]);
        if (claim >= best)
            chosen = claim > best ? canvass->candidates[i].server : NULL;
        best = MAX(best, claim);
    }
    if (chosen)
        choose(OWNER_OF(canvass, struct routed, canvass), chosen);
    else if (best == CLAIM_NONE)
        fail_unclaimed(canvass->call);
    else
        fail_tied(canvass, best);
}

static void route_when_whole(struct routed *routed) {
    struct call *call = routed->response.call;
    struct canvass *canvass = &routed->canvass;
    if (call->request_left > 0 ||
        !canvass_gather(canvass, call, routings[call->kind].claimed_under))
        return;
    if (canvass->count == 1)
        choose(routed, canvass->candidates[0].server);
    else
        canvass_ask(canvass, buffer_slice(&routed->request.bytes), on_claims);
}

static void start(struct call *call) {
    struct routed *routed = response_begin(call, sizeof *routed);
    routed->standing = (struct standing){ call, .review = review_subscription };
    if (call->kind != CALL_SUBSCRIPTION || standing_begin(&routed->standing))
        route_when_whole(routed);
}

static void on_message(struct call *call, const struct message *message) {
    struct routed *routed = call->work;
    if (message->type == MSG_DATA) {
        request_hold(&routed->request, call, message->bytes);
        route_when_whole(routed);
    } else if (routed->run.stage != RUN_IDLE) {
        run_send(&routed->run, message);
    }
}

static void stop(struct call *call) {
    struct routed *routed = call->work;
    run_stop(&routed->run);
    standing_end(&routed->standing);
    drop_canvass(&routed->canvass);
    drop_buffer(&routed->request.bytes);
    response_stop(call);
}

const struct service routed_service = { start, on_message, stop };
