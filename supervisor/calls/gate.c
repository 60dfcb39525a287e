#include "supervisor/calls/gate.h"

#include "supervisor/access/keys.h"
#include "supervisor/admin/operations.h"
#include "supervisor/advice/learning.h"
#include "supervisor/approvals/services.h"
#include "supervisor/backends/command.h"
#include "supervisor/backends/run.h"
#include "supervisor/calls/enquiries.h"
#include "supervisor/entries/entrance.h"
#include "supervisor/registry/registry.h"
#include "supervisor/servers/services.h"
#include "supervisor/store/audit.h"
#include "supervisor/store/reserve.h"

#include <math.h>

#define MAX_OPEN_CALLS 16384
#define MAX_REQUEST_BYTES_IN_FLIGHT MiB(256)
#define MAX_ENTRY_BACKLOG_BYTES MiB(32)

static const struct route {
    const struct service *service;
    const char *method; /* a call that has one is audited */
    bool is_rate_limited, names_subject;
} routes[CALL_KIND_COUNT] = {
    [CALL_TOOL] = { NULL, "call_tool", true },
    [CALL_LIST] = { &listing_service, "list_tools", true },
    [CALL_GREETING] = { &greeting_service },
    [CALL_WELCOME] = { &welcome_service },
    [CALL_HEALTH] = { &health_service },
    [CALL_ADMIN] = { &admin_service },
    [CALL_HOOK_TEST] = { &hook_test_service, "hook.test", true },
    [CALL_LEARN] = { &learning_service, "policy.learn", .names_subject = true },
    [CALL_RESOURCE_LIST] = { &server_list_service, "resources/list", true },
    [CALL_TEMPLATE_LIST] = { &server_list_service, "resources/templates/list", true },
    [CALL_PROMPT_LIST] = { &server_list_service, "prompts/list", true },
    [CALL_RESOURCE] = { &routed_service, "resources/read", true, true },
    [CALL_PROMPT] = { &routed_service, "prompts/get", true, true },
    [CALL_COMPLETION] = { &routed_service, "completion/complete", true, true },
    [CALL_SUBSCRIPTION] = { &subscription_service, "resources/subscribe", true, true },
    [CALL_PRESENCE] = { &presence_service },
    [CALL_WATCH] = { &watch_service, "subscriptions/listen", true },
};

static struct caller *identify(const struct call *call, const char *credential, struct error *err) {
    enum role role = call->entrance->role;
    if (role == ROLE_ADMIN && call->kind != CALL_ADMIN && call->kind != CALL_LEARN)
        return credential[0] ? keys_impersonate(credential, err) : caller_for_tests();
    if (role == ROLE_ADMIN && !credential[0])
        return call->entrance->administrator;
    struct caller *caller = keys_authenticate(credential, err);
    if (!caller && role == ROLE_FRONT && call->registry->config->auth.mode == AUTH_NONE)
        return caller_without_key();
    return caller;
}

/* A request that the entry has found malformed stops here, with its caller known if it has one. */
static bool authenticate(struct call *call, const struct message_open *open, struct error *err) {
    if (call->kind == CALL_HEALTH)
        return true;
    struct caller *caller = identify(call, open->credential, err);
    call->caller = caller ? caller_hold(caller) : NULL;
    if (call->kind == CALL_REFUSAL && (caller || open->refusal == ERR_PERMISSION_DENIED))
        return fail(err, open->refusal ? open->refusal : ERR_INVALID_REQUEST, "%s", open->reason);
    return caller != NULL;
}

static bool authorise(struct call *call, struct error *err) {
    if (call->kind == CALL_ADMIN)
        return admin_authorise(call, err);
    if (call->kind == CALL_LEARN)
        return learning_authorise(call, err);
    if (call->kind != CALL_TOOL && call->kind != CALL_HOOK_TEST)
        return true;
    call->tool = registry_find(call->registry, call->name);
    if (!call->tool)
        return enquiry_fail_unknown_tool(call, call->name, err);
    return caller_may_use(call->caller, call->tool->declared, call->registry->config,
                          call->entrance->role == ROLE_ADMIN, err);
}

static bool has_token(struct call *call, struct bucket *bucket, const struct rate_limit *limit,
                      const char *whose, struct error *err) {
    double wait = bucket_wait(bucket, limit, call->opened);
    if (wait == 0)
        return true;
    call->retry_after_ms = (uint64_t)ceil(MIN(wait, 1e9) * 1000);
    return fail(err, ERR_RATE_LIMITED, "%s limit is %g calls a second; try again in %.3g s", whose,
                limit->qps, (double)call->retry_after_ms / 1000);
}

static bool take_token_of(struct call *call, const struct offered_server *server,
                          struct error *err) {
    struct bucket *bucket = &server->self->lane->bucket;
    const struct rate_limit *limit = &server->declared->base.rate_limit;
    return has_token(call, bucket, limit, "this server's", err) &&
           bucket_take(bucket, limit, call->opened);
}

/* A call that one bucket refuses costs nothing from the others. */
static bool limit_rate(struct call *call, struct error *err) {
    if (!routes[call->kind].is_rate_limited || call->caller->is_administrator)
        return true;
    const struct rate_limit *own = &call->registry->config->rate_limit;
    if (!has_token(call, &call->caller->principal->bucket, own, "this caller's", err))
        return false;
    if (call->tool) {
        struct bucket *bucket = &call->tool->lane->bucket;
        const struct rate_limit *shared = &call->tool->declared->rate_limit;
        if (!has_token(call, bucket, shared, "this tool's", err) ||
            (call->tool->server && !take_token_of(call, call->tool->server, err)))
            return false;
        bucket_take(bucket, shared, call->opened);
    }
    bucket_take(&call->caller->principal->bucket, own, call->opened);
    return true;
}

bool gate_admit_to_server(struct call *call, const struct offered_server *server,
                          struct error *err) {
    return call->caller->is_administrator || take_token_of(call, server, err);
}

static bool has_room(const struct call *call, struct error *err) {
    if (call->kind == CALL_ADMIN && call->entrance->role == ROLE_ADMIN)
        return true;
    if (calls_count() > MAX_OPEN_CALLS ||
        calls_request_bytes() + call->request_size + call->context.size >
            MAX_REQUEST_BYTES_IN_FLIGHT ||
        channel_backlog(call->entrance->channel) > MAX_ENTRY_BACKLOG_BYTES)
        return fail(err, ERR_OVERLOADED, "the gateway has too much in flight; try again");
    return true;
}

static bool can_be_recorded(const struct call *call, struct error *err) {
    bool may_clean_up = call->kind == CALL_ADMIN || call->kind == CALL_LIST ||
                        (call->tool && call->tool->declared->dangerous);
    return !call->is_audited || (reserve_admits(may_clean_up, err) && audit_is_keeping_up(err));
}

static bool can_route(struct call *call, struct error *err) {
    return has_room(call, err) && can_be_recorded(call, err) &&
           (!call->tool || run_can_start(call->tool, err));
}

/* Only a call that nothing guards goes straight to its backend. */
static const struct service *service_for(const struct call *call) {
    if (call->kind != CALL_TOOL)
        return routes[call->kind].service;
    const struct declaration *tool = call->tool->declared;
    if (call->flags & OPEN_DRY_RUN)
        return &dry_run_service;
    return tool->dangerous || tool->hook || call->approval_id[0] ? &guarded_service
                                                                 : &command_service;
}

void gate_admit(struct call *call, const struct message_open *open) {
    const struct route *route = &routes[call->kind];
    call->registry = registry_hold(registry_current());
    call->method = route->method;
    call->subject = route->names_subject ? call->name : NULL;
    call->is_audited = route->method != NULL;
    if (call->entry == ENTRY_MCP)
        call->wait_ms = call->registry->config->approval.wait_ms;

    struct error err = { ERR_INTERNAL, .message = "" };
    if (authenticate(call, open, &err) && authorise(call, &err) && limit_rate(call, &err) &&
        can_route(call, &err))
        call_start(call, service_for(call));
    else
        call_fail(call, err.code, "%s", err.message);
}
