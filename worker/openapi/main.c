/* toolgate-openapi: reads one REST service's document, and makes the calls that it describes. */
#include "sandbox/confine/confine.h"
#include "worker/openapi/calls/call.h"
#include "worker/openapi/health.h"
#include "worker/openapi/listing/fetch.h"
#include "worker/openapi/listing/rounds.h"
#include "worker/openapi/listing/standby.h"
#include "worker/shared/credentials/credentials.h"

static void on_round_over(void) {
    rest_tools_follow_edition();
    rest_calls_resume();
}

static void prepare(void) {
    outbound_prepare();
    standby_prepare();
}

static bool on_message(struct message *message, struct error *err) {
    if (message->type == MSG_FILE && !rest_service.settings.name) {
        standby_adopt(take_fd(&message->fds[0]));
        return true;
    }
    if ((message->type == MSG_SERVE) == (rest_service.settings.name != NULL))
        return fail(err, ERR_PROTOCOL, "%s came out of turn", message_rules[message->type].name);
    switch (message->type) {
    case MSG_SERVE:
        rest_service_adopt(&message->serve);
        rest_rounds_start(on_round_over);
        return true;
    case MSG_DISCOVER: rest_rounds_demand(); return true;
    case MSG_FILE:
    case MSG_FILE_REFUSED: return fetch_on_message(message, err);
    case MSG_PROBE: rest_health_probe(&message->probe); return true;
    case MSG_DECLARE: rest_tool_add(message->id, &message->declare); return true;
    case MSG_RETIRE: rest_tools_retire(message->id); return true;
    default: return credentials_on_message(message) || rest_call_on_message(message, err);
    }
}

int main(int argc, char **argv) {
    static const struct worker_role role = { .rights = WORKER_CONNECTS | WORKER_HANDS_OVER,
                                             .prepare = prepare,
                                             .on_message = on_message };
    return worker_run(&role, argc, argv);
}
