/* toolgate-catalog: holds the results that were cut, and pages them. It holds no file, and is
 * started when the first result is kept. */
#include "worker/catalog/pages.h"
#include "worker/shared/worker.h"

static bool on_message(struct message *message, struct error *err) {
    switch (message->type) {
    case MSG_KEEP: return pages_keep(&message->keep, message->fds[0], err);
    case MSG_FORGET: pages_forget(message->keep.result_id); return true;
    case MSG_PAGE_WANTED: pages_answer(message->id, message->bytes); return true;
    default:
        return fail(err, ERR_PROTOCOL, "%s came out of turn", message_rules[message->type].name);
    }
}

int main(int argc, char **argv) {
    static const struct worker_role role = { .on_message = on_message };
    return worker_run(&role, argc, argv);
}
