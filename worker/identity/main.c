/* toolgate-identity: says whose an OAuth2 token is. It alone parses tokens and reaches the issuer.
 */
#include "sandbox/confine/confine.h"
#include "worker/identity/introspection.h"
#include "worker/identity/issuer.h"
#include "worker/identity/trade.h"
#include "worker/shared/outbound/outbound.h"
#include "worker/shared/worker.h"

static bool has_same_keys(const struct message_trust *next) {
    const struct message_trust *last = &trust.given;
    return last->issuer && strcmp(last->issuer, next->issuer) == 0 &&
           strcmp(last->jwks_url, next->jwks_url) == 0 && slice_equal(last->jwks, next->jwks) &&
           slice_equal(last->authorities, next->authorities);
}

static void on_round_over(void) {
    checks_resume();
    trades_resume();
}

static bool on_message(struct message *message, struct error *err) {
    if (message->type == MSG_TRUST) {
        checks_abandon_waiting();
        introspection_abandon_all();
        trades_abandon_all();
        issuer_stop(has_same_keys(&message->trust));
        trust_adopt(message);
        issuer_start(on_round_over);
    } else if (message->type == MSG_TOKEN && trust.given.issuer) {
        check_begin(message->id, &message->token);
    } else if (message->type == MSG_EXCHANGE && trust.given.issuer) {
        trade_begin(message);
    } else {
        return fail(err, ERR_PROTOCOL, "%s came out of turn", message_rules[message->type].name);
    }
    return true;
}

int main(int argc, char **argv) {
    static const struct worker_role identity = { WORKER_CONNECTS, outbound_prepare, on_message };
    return worker_run(&identity, argc, argv);
}
