#include "tests/support/appending.h"
#include "tests/support/postgres.h"
#include "tests/support/raw_http.h"

#include <pthread.h>
#include <signal.h>

static void *call_and_wait(void *reply) {
    *(struct reply *)reply = call_with(NULL, HELLO, "\"wait_ms\":100000");
    return NULL;
}

static pthread_t start_waiting(struct reply *reply) {
    pthread_t thread;
    pthread_create(&thread, NULL, call_and_wait, reply);
    EVENTUALLY(json_integer_value(at(gateway_status(), "calls_in_flight")) == 1);
    return thread;
}

Test(approval, a_call_can_wait_for_the_decision) {
    declare_append("");
    gateway_start("");
    const char *id = assert_pending(call_with(NULL, HELLO, "\"wait_ms\":20"));
    struct reply reply;
    pthread_t thread = start_waiting(&reply);
    approved(id);
    pthread_join(thread, NULL);
    assert_success(reply);
    assert_log("hello\n");
}

Test(approval, a_waiting_call_does_not_outlast_its_tools_definition) {
    declare_append("");
    gateway_start("");
    const char *id = ask(HELLO);
    struct reply reply;
    pthread_t thread = start_waiting(&reply);
    declare_append("enabled: false");
    cr_assert_eq(TOOLGATE("reload").status, 0);
    assert_contains(TOOLGATE("approval", "approve", id).err, "must ask again");
    pthread_join(thread, NULL);
    assert_error(reply, "ApprovalStale");
    assert_log("");
}

Test(approval, a_waiting_call_does_not_outlast_its_callers_rights) {
    declare_append("");
    gateway_start("groups: {staff: {scopes: ['tools:append']}}");
    gateway.agent_key = CREATE_KEY("worker", "--groups", "staff");
    const char *id = ask(HELLO);
    struct reply reply;
    pthread_t thread = start_waiting(&reply);
    site_configure("groups: {staff: {scopes: ['tools:other']}}");
    cr_assert_eq(TOOLGATE("reload").status, 0);
    approved(id);
    pthread_join(thread, NULL);
    assert_error(reply, "PermissionDenied");
    assert_log("");
}

Test(approval, a_gateway_that_stops_tells_a_waiting_call_that_it_is_pending) {
    declare_append("");
    gateway_start("");
    const char *id = ask(HELLO);
    struct reply reply;
    pthread_t thread = start_waiting(&reply);
    cr_assert_eq(gateway_stop(), 0);
    pthread_join(thread, NULL);
    cr_assert_str_eq(assert_pending(reply), id);
}

static void start_with_notices(void) {
    site_write("inbox/notices", "");
    gateway_start("approval:\n"
                  "  notify:\n"
                  "    command: [sh, -c, 'cat >>notices']\n"
                  "    sandbox: {write: [$SITE/inbox], cwd: $SITE/inbox}\n");
}

Test(approval, the_operators_command_hears_of_each_new_request_once) {
    declare_append("");
    start_with_notices();
    const char *id = ask(HELLO);
    ask(HELLO);
    cr_assert_eq(gateway_stop(), 0);
    json_t *notice = parse_json(site_read("inbox/notices"));
    cr_assert_str_eq(text_at(notice, "approval_id"), id);
    cr_assert_str_eq(text_at(notice, "caller"), "agent");
    assert_lacks(site_read("inbox/notices"), "hello");
}

Test(approval, the_operators_command_hears_of_a_request_whose_first_caller_left) {
    declare_append(hook_that_waits());
    start_with_notices();
    int leaver = raw_open();
    raw_send(leaver, raw_post("/rpc", "", raw_call("1", "append", HELLO)));
    EVENTUALLY(site_read("judge/begun"));
    drop_fd(&leaver);
    EVENTUALLY(strstr(gateway_log(), "\"Cancelled\""));
    site_write("judge/go", "");
    const char *id = ask(HELLO);
    cr_assert_eq(gateway_stop(), 0);
    assert_contains(site_read("inbox/notices"), id);
}

Test(approval, a_call_ends_if_its_request_expires_before_it_is_answered) {
    declare_append(second_hook("sleep 0.01", "may_approve: true"));
    gateway_start("approval: {expires_ms: 1}");
    assert_contains(assert_error(call("append", HELLO), "ApprovalStale"), "has expired");
}

Test(approval, with_the_store_stalled_a_repeat_ends_and_can_learn_its_outcome_later) {
    skip_on_postgres(); /* there the call does not get past the gate */
    declare_append("");
    gateway_start("");
    const char *id = approved(ask(HELLO));
    pid_t store = gateway_worker("store");
    kill(store, SIGSTOP);
    assert_error(call("append", HELLO), "OutcomeUnknown");
    assert_log("");

    kill(store, SIGCONT);
    EVENTUALLY(HTTP(.path = "/health").status == 200);
    assert_success(call_with(NULL, HELLO, naming(id)));
    assert_log("hello\n");
}
