/* toolgate-model: speaks to one provider of models, and holds its key alone. */
#include "sandbox/confine/confine.h"
#include "worker/model/call.h"
#include "worker/model/probe.h"
#include "worker/model/provider.h"
#include "worker/shared/worker.h"

static bool on_message(struct message *message, struct error *err) {
    switch (message->type) {
    case MSG_PROVIDER: provider_adopt(message); return true;
    case MSG_PROBE: provider_answer_probe(&message->probe); return true;
    default: return model_calls_on_message(message, err);
    }
}

int main(int argc, char **argv) {
    static const struct worker_role role = { .rights = WORKER_CONNECTS,
                                             .prepare = outbound_prepare,
                                             .on_message = on_message };
    return worker_run(&role, argc, argv);
}
