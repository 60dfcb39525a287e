/* A resource, a prompt or a completion: once its server is found, all passes straight through. */
#include "supervisor/servers/routing.h"
#include "supervisor/servers/services.h"

static bool on_worker_message(struct run *run, const struct message *message, struct error *err) {
    struct routing *routing = OWNER_OF(run, struct routing, run);
    return message->type == MSG_CREDIT
               ? routing_on_credit(routing, message, err)
               : call_on_backend_message(routing->response.call, message, err);
}

static void on_end(struct run *run, const struct outcome *outcome) {
    call_finish(OWNER_OF(run, struct routing, run)->response.call, outcome);
}

/* Whether a completion is of a prompt or of a template lies in the request, which we do not read.
 */
static bool may_complete(const struct offered_server *server) {
    return server->features & SERVER_COMPLETIONS && server->declared->offers_prompts &&
           server->declared->offers_resources;
}

static void on_chosen(struct routing *routing, struct offered_server *server) {
    static const struct run_handlers handlers = { on_worker_message, on_end };
    if (routing->response.call->kind != CALL_COMPLETION || may_complete(server)) {
        routing_send(routing, server, &handlers);
        return;
    }
    buffer_add_text(&routing->response.bytes, "{\"completion\":{\"values\":[]}}");
    response_send(&routing->response, NULL);
}

static void start(struct call *call) {
    routing_begin(response_begin(call, sizeof(struct routing)), on_chosen);
}

static void on_message(struct call *call, const struct message *message) {
    struct routing *routing = call->work;
    if (message->type == MSG_DATA)
        routing_on_data(routing, message->bytes);
    else if (routing->run.stage != RUN_IDLE)
        run_send(&routing->run, message);
}

const struct service routed_service = { start, on_message, routing_stop };
