/* toolgate-egress: carries the connections of one policy's sandboxes. It answers their look-ups,
 * judges what they dial, and swaps stand-in tokens for secrets. It holds no other policy. */
#include "sandbox/confine/confine.h"
#include "worker/egress/hosts.h"
#include "worker/egress/passage.h"
#include "worker/egress/reach.h"
#include "worker/shared/net/resolver.h"
#include "worker/shared/worker.h"

#include <sys/resource.h>

static void prepare(void) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    resolver_prepare();
}

static bool on_message(struct message *message, struct error *err) {
    switch (message->type) {
    case MSG_EGRESS_POLICY:
        reach_set_policy(&message->egress_policy);
        return token_hosts_load(&message->egress_policy, err);
    case MSG_EGRESS_MACHINE: reach_set_machine(&message->egress_machine); return true;
    case MSG_PASSAGE_OPEN: passage_open(message->id, take_fd(&message->fds[0])); return true;
    case MSG_PASSAGE_FINISH: passage_finish(message->id); return true;
    case MSG_PASSAGE_CUT: passage_cut(message->id); return true;
    default: return fail(err, ERR_PROTOCOL, "%s is not for us", message_rules[message->type].name);
    }
}

int main(int argc, char **argv) {
    static const struct worker_role role = { WORKER_ACCEPTS | WORKER_CONNECTS, prepare,
                                             on_message };
    return worker_run(&role, argc, argv);
}
