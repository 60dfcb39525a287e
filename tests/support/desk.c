#include "tests/support/desk.h"

#include <stdlib.h>

#define IN_DATA "sandbox: {write: [$SITE/data], cwd: $SITE/data}\n"

void declare_scribe(const char *name, const char *yaml) {
    site_write("data/a.txt", "old\n");
    site_declare(name, format("endpoint:\n"
                              "  type: local\n"
                              "  command: [sh, -c, 'cat >\"$1\"; echo written', sh, './{name}']\n"
                              "  stdin: '{text}'\n"
                              "parameters:\n"
                              "  properties: {name: {type: string}, text: {type: string}}\n"
                              "  required: [name, text]\n" IN_DATA "%s",
                              yaml));
}

void declare_deed(const char *name, const char *script, const char *yaml) {
    site_write("data/a.txt", "old\n");
    const char *path = site_script(format("tools/bin/%s", name), format("#!/bin/sh\n%s\n", script));
    site_declare(
        name,
        format("endpoint: {type: local, command: %s}\ndangerous: true\n" IN_DATA "%s", path, yaml));
}

const char *with_hook(const char *name, const char *script) {
    return format("guardrails: {pre_exec_hook: %s}\n",
                  site_script(format("hooks/%s", name), format("#!/bin/sh\n%s\n", script)));
}

void desk_start(const char *settings) {
    unsetenv("TOOLGATE_KEY");
    declare_scribe("scribe", "dangerous: true");
    gateway_start(settings);
}

const char *desk_request(const char *tool, const char *arguments) {
    struct reply reply = call(tool, arguments);
    cr_assert_str_eq(text_at(reply.json, "result.status"), "approval_required", "%.3000s",
                     reply.body);
    return text_at(reply.json, "result.approval_id");
}

struct reply desk_ask(unsigned port, const char *key, const char *method, const char *params) {
    return HTTP(.port = port, .key = key,
                .body = format("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":%s}",
                               method, params));
}

unsigned desk_admin_port(void) {
    const char *address = text_at(gateway_status(), "admin_address");
    assert_contains(address, "http://127.0.0.1:");
    return strtoul(strrchr(address, ':') + 1, NULL, 10);
}

const char *desk_state_of(const char *approval_id) {
    return text_at(TOOLGATE("approval", "show", approval_id, "--json").json, "state");
}
