/* toolgate-tracer: sends spans to the operator's collector, and holds that credential alone. */
#include "sandbox/confine/confine.h"
#include "worker/shared/worker.h"
#include "worker/tracer/export.h"

static bool on_message(struct message *message, struct error *err) {
    switch (message->type) {
    case MSG_COLLECTOR: export_configure(message); return true;
    case MSG_SPAN: export_add(&message->span); return true;
    default: return fail(err, ERR_PROTOCOL, "%s is not for us", message_rules[message->type].name);
    }
}

int main(int argc, char **argv) {
    static const struct worker_role role = { .rights = WORKER_CONNECTS,
                                             .prepare = export_prepare,
                                             .on_message = on_message };
    int status = worker_run(&role, argc, argv);
    export_finish();
    return status;
}
