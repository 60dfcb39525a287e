/* toolgate-agent: the loop of model and tools. It has no file, network or credential: all that it
 * does is a call through the gate, in the name of a run's caller. */
#include "worker/agent/run.h"
#include "worker/shared/worker.h"

static bool on_message(struct message *message, struct error *err) {
    if (!(message->id & AGENT_RUN_BIT))
        return link_on_message(message, err);
    if (message->type != MSG_RUN)
        return agent_on_message(message, err);
    agent_on_run(message);
    return true;
}

int main(int argc, char **argv) {
    static const struct worker_role role = { .on_message = on_message };
    return worker_run(&role, argc, argv);
}
