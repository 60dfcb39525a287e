#include "tests/support/appending.h"

#include <signal.h>
#include <sys/wait.h>

void declare_append(const char *yaml) {
    if (!site_read("data/log"))
        site_write("data/log", "");
    site_declare(
        "append",
        format("dangerous: true\n"
               "endpoint:\n"
               "  command: [sh, -c, 'echo \"$1\" >>log; echo \"wrote $1\"', sh, '{line}']\n"
               "parameters:\n"
               "  properties: {line: {type: string}, note: {type: object}}\n"
               "  required: [line]\n"
               "sandbox: {write: [$SITE/data], cwd: $SITE/data}\n%s",
               yaml));
}

const char *assert_pending(struct reply reply) {
    cr_assert_str_eq(text_at(reply.json, "result.status"), "approval_required", "%s", reply.body);
    return text_at(reply.json, "result.approval_id");
}

const char *ask(const char *arguments) {
    return assert_pending(call("append", arguments));
}

const char *approved(const char *id) {
    struct run run = TOOLGATE("approval", "approve", id);
    cr_assert_eq(run.status, 0, "%s", run.err);
    return id;
}

struct reply call_with(const char *key, const char *arguments, const char *members) {
    return HTTP(.key = key,
                .body = format("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"call_tool\",\"params\":"
                               "{\"tool\":\"append\",\"arguments\":%s,%s}}",
                               arguments, members));
}

const char *naming(const char *id) {
    return format("\"approval_id\":\"%s\"", id);
}

const char *state_of(const char *id) {
    return text_at(TOOLGATE("approval", "show", id, "--json").json, "state");
}

size_t pending_count(void) {
    return json_array_size(at(TOOLGATE("approval", "list", "--json").json, "approvals"));
}

void assert_log(const char *expected) {
    cr_assert_str_eq(site_read("data/log"), expected);
}

void kill_and_restart(void) {
    kill(gateway.pid, SIGKILL);
    waitpid(gateway.pid, NULL, 0);
    gateway_start(NULL);
}

struct run approve_with(const char *key, const char *id) {
    return TOOLGATE("approval", "approve", id, "--key-file", site_write("approver.key", key));
}

/* `script` runs in judge/, whenever the hook is shown a preview. */
const char *second_hook(const char *script, const char *guardrails) {
    site_write("judge/empty", "");
    site_script("hooks/second",
                format("#!/bin/sh\ngrep -q '\"preview\":null' && exit\n%s\n", script));
    return format("guardrails: {pre_exec_hook: ../hooks/second, timeout_ms: 120000, "
                  "sandbox: {write: $SITE/judge, cwd: $SITE/judge}, %s}\n",
                  guardrails);
}

const char *hook_that_waits(void) {
    return second_hook(": >begun; until [ -e go ]; do sleep 0.02; done", "may_approve: true");
}
