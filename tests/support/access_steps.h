/* access_steps.h: what the tests of sessions, labels and rules share. */
#pragma once
#include "tests/support/desk.h"
#include "tests/support/listed.h"
#include "tests/support/mcp_steps.h"

#define RETURNS_ARGUMENTS "endpoint: {command: [cat]}\n"

/* `key` is NULL for the agent's. In `params`, ' stands for ". */
static inline struct reply ask_as(const char *key, const char *method, const char *params) {
    return desk_ask(gateway.port, key, method, JSON("%s", params));
}

static inline const char *session_of(const char *maker, const char *params) {
    struct reply reply = ask_as(maker, "create_session", params);
    assert_contains(reply.body, "\"token\":\"tgs_");
    return text_at(reply.json, "result.token");
}

static inline const char *assert_denied(const char *key, const char *tool, const char *arguments) {
    return assert_error(call_as(key, tool, JSON("%s", arguments)), "PermissionDenied");
}

static inline const char *assert_waits(struct reply reply) {
    assert_contains(reply.body, "\"approval_required\"");
    return text_at(reply.json, "result.approval_id");
}
