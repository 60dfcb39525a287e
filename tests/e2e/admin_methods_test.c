/* What the console asks of the admin port. The console itself is tested in tests/interop/console/.
 */
#include "tests/support/desk.h"
#include "tests/support/listed.h"
#include "tests/support/loopback.h"
#include "tests/support/skills.h"

#include <arpa/inet.h>
#include <unistd.h>

static unsigned port;

static void start(const char *settings) {
    desk_start(settings);
    port = desk_admin_port();
}

static struct reply ask(const char *method, const char *params) {
    return desk_ask(port, gateway.admin_key, method, params);
}

static json_t *result_of(const char *method, const char *params) {
    struct reply reply = ask(method, params);
    cr_assert(at(reply.json, "result"), "%s", reply.body);
    return at(reply.json, "result");
}

static const char *accepting(const char *name, const char *digest) {
    return format("{\"name\":\"%s\",\"digest\":\"%s\"}", name, digest);
}

#define TRIAL "{\"tool\":\"scribe\",\"arguments\":" SCRIBE_ARGUMENTS "}"

static const struct {
    const char *name, *scope, *params;
} methods[] = {
    { "list_approvals", "admin:approve", "{}" },
    { "decide_approval", "admin:approve", "{\"approval_id\":\"none\",\"decision\":\"deny\"}" },
    { "undo_approval", "admin:approve", "{\"approval_id\":\"none\"}" },
    { "revoke_grant", "admin:approve", "{\"grant_id\":\"none\"}" },
    { "survey_tools", "admin:read", "{}" },
    { "show_tool", "admin:read", "{\"tool\":\"scribe\"}" },
    { "tool_stats", "admin:read", "{\"tool\":\"scribe\"}" },
    { "tool_series", "admin:read", "{}" },
    { "try_tool", "admin:try", TRIAL },
    { "list_changes", "admin:read", "{}" },
    { "diff_server", "admin:read", "{\"name\":\"none\"}" },
    { "accept_server", "admin:accept", "{\"name\":\"none\",\"digest\":\"0\"}" },
    { "diff_skill", "admin:read", "{\"name\":\"none\"}" },
    { "accept_skill", "admin:accept", "{\"name\":\"none\",\"digest\":\"0\"}" },
    { "list_callers", "admin:read", "{}" },
    { "search_audit", "admin:audit", "{}" },
};

Test(admin_methods, each_needs_its_own_scope_and_no_other_will_do) {
    const char *const scopes[] = { "admin:approve", "admin:read", "admin:audit", "admin:accept",
                                   "admin:try" };
    start("auth: {mode: none}");
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        const char *key = CREATE_KEY(format("key%zu", i), "--scopes", format("*,%s", scopes[i]));
        assert_contains(desk_ask(port, key, "whoami", "{}").body,
                        format("\"scopes\":[\"%s\"]", scopes[i]));
        for (size_t k = 0; k < COUNT_OF(methods); k++) {
            struct reply reply = desk_ask(port, key, methods[k].name, methods[k].params);
            if (strcmp(methods[k].scope, scopes[i]) == 0)
                cr_assert_str_neq(text_at(reply.json, "error.data.error_code"), "PermissionDenied");
            else
                assert_contains(assert_error(reply, "PermissionDenied"), methods[k].scope);
        }
    }
    cr_assert_eq(desk_ask(port, "", "whoami", "{}").status, 401);
    cr_assert_eq(desk_ask(port, "", "try_tool", TRIAL).status, 401);
}

Test(admin_methods, no_method_declares_a_command_or_widens_a_policy) {
    const char *const absent[] = { "reload", "key.create", "tool.enable", "policy.learn",
                                   "register_tool" };
    const char *const smuggled[] = { "\"command\":[\"id\"]", "\"sandbox\":{\"write\":[\"/\"]}" };
    start("");
    const char *before = TOOLGATE("tool", "show", "scribe", "--json").out;
    assert_contains(before, "/data");
    /* A new method fails here, until it has been judged and added to the table. */
    const char *known = "\"whoami\"";
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        known = format("%s, \"%s\"", known, methods[i].name);
    cr_assert_str_eq(assert_error(ask("?", "{}"), "InvalidRequest"),
                     format("unknown method \"?\"; expected %s", known));

    site_declare("planted", "endpoint: {command: [id]}");
    for (size_t i = 0; i < COUNT_OF(absent); i++) {
        assert_contains(ask(absent[i], "{}").body, "-32601");
        assert_contains(desk_ask(gateway.port, gateway.admin_key, absent[i], "{}").body, "-32601");
    }
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        for (size_t k = 0; k < COUNT_OF(smuggled); k++)
            assert_contains(ask(methods[i].name, format("{%s}", smuggled[k])).body, "-32602");
        ask(methods[i].name, methods[i].params);
    }
    assert_contains(ask("accept_server", accepting("scribe", "0")).body, "is a local tool");
    assert_error(ask("try_tool", "{\"tool\":\"planted\"}"), "UnknownTool");
    cr_assert_str_eq(TOOLGATE("tool", "show", "scribe", "--json").out, before);
}

Test(admin_methods, a_trial_is_an_ordinary_call_that_its_maker_cannot_approve) {
    site_declare("secret", "endpoint: {command: [id]}\nrequired_scope: 'admin:secret'");
    start("");
    assert_contains(
        assert_error(desk_ask(port, CREATE_KEY("bare", "--scopes", "admin:try"), "try_tool", TRIAL),
                     "PermissionDenied"),
        "tools:scribe");
    assert_error(ask("try_tool", "{\"tool\":\"secret\"}"), "PermissionDenied");

    struct reply tried = ask("try_tool", TRIAL);
    const char *id = text_at(tried.json, "result.approval_id");
    assert_lacks(tried.body, "-old");
    assert_contains(
        ask("decide_approval", format("{\"approval_id\":\"%s\",\"decision\":\"approve\"}", id))
            .body,
        "cannot approve it too");
    cr_assert_str_eq(site_read("data/a.txt"), "old\n");
    assert_done(TOOLGATE("approval", "approve", id));
    assert_success(ask("try_tool", TRIAL));
    cr_assert_str_eq(site_read("data/a.txt"), "new\n");

    json_t *record = at(result_of("search_audit", "{\"method\":\"call_tool\"}"), "records.0");
    cr_assert_str_eq(text_at(record, "caller"), "admin");
    cr_assert_str_eq(text_at(record, "entry"), "admin");
}

Test(admin_methods, accepting_needs_the_digest_and_a_diff_here_is_not_the_sockets) {
    scripted_list("notes", "tools", "[" DESCRIBED("find", "One.") "]");
    SCRIPTED(.name = "notes", .yaml = "auto_sync_tools: false");
    write_skill("tidy", "One.");
    start("");
    await_server("notes");
    write_skill("tidy", "Two.");
    relist("notes", "[" DESCRIBED("find", "Two.") "]");
    const char *server = text_at(TOOLGATE("tool", "diff", "notes", "--json").json, "digest");
    const char *skill = text_at(TOOLGATE("skill", "diff", "tidy", "--json").json, "pending_digest");
    write_skill("tidy", "Three.");
    relist("notes", "[" DESCRIBED("find", "Three.") "]");

    assert_contains(ask("accept_server", accepting("notes", server)).body, "not what was shown");
    assert_contains(ask("accept_skill", accepting("tidy", skill)).body, "no longer what was shown");
    assert_contains(ask("accept_server", "{\"name\":\"notes\"}").body, "give the");
    assert_contains(ask("accept_skill", "{\"name\":\"tidy\"}").body, "give the");
    server = text_at(result_of("diff_server", "{\"name\":\"notes\"}"), "digest");
    skill = text_at(result_of("diff_skill", "{\"name\":\"tidy\"}"), "pending_digest");
    assert_not_done(TOOLGATE("tool", "accept", "notes"));
    assert_not_done(TOOLGATE("skill", "accept", "tidy"));

    result_of("accept_server", accepting("notes", server));
    result_of("accept_skill", accepting("tidy", skill));
    assert_contains(ask("list_changes", "{}").body, "{\"servers\":[],\"waiting_skills\":[]}");
    assert_contains(instructions_of("tidy"), "Three.");
}

static json_int_t sum_of(json_t *points, const char *member) {
    json_int_t sum = 0;
    for (size_t i = 0; i < json_array_size(points); i++)
        sum += json_integer_value(at(json_array_get(points, i), member));
    return sum;
}

Test(admin_methods, calls_are_charted_and_searched) {
    const char *const malformed[] = { "{\"limit\":0}", "{\"limit\":1001}", "{\"before\":1}",
                                      "{\"since\":\"2027-01-02\"}", "{\"tool\":\"a\\u0000\"}" };
    site_declare("good", "endpoint: {command: ['true']}");
    site_declare("bad", "endpoint: {command: ['false']}");
    start("");
    assert_success(call("good", "{}"));
    assert_error(call("bad", "{}"), "ToolFailed");
    assert_error(call_as(CREATE_KEY("none", "--scopes", "x"), "bad", "{}"), "PermissionDenied");

    json_t *hour = at(result_of("tool_series", "{\"tool\":\"bad\"}"), "hour.points");
    cr_assert_eq(json_array_size(hour), 60);
    cr_assert(sum_of(hour, "calls") == 2 && sum_of(hour, "failed") == 1);
    cr_assert(sum_of(hour, "refused") == 1 && sum_of(hour, "p95_us") > 0);
    cr_assert_eq(sum_of(at(result_of("tool_series", "{}"), "day.points"), "calls"), 3);
    assert_contains(ask("list_callers", "{}").body,
                    "{\"name\":\"agent\",\"calls\":2,\"failed\":1,\"refused\":0,");

    json_t *first = at(result_of("search_audit", "{\"caller\":\"agent\",\"limit\":1}"), "records");
    cr_assert(json_array_size(first) == 1 && strcmp(text_at(first, "0.tool_name"), "bad") == 0);
    const char *older = format("{\"caller\":\"agent\",\"before\":%lld}", sum_of(first, "seq"));
    cr_assert_str_eq(text_at(result_of("search_audit", older), "records.0.tool_name"), "good");
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_error(ask("search_audit", malformed[i]), "InvalidRequest");
}

static long status_from(const char *host, const char *origin) {
    return HTTP(.port = port, .key = gateway.admin_key,
                .body = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"whoami\"}",
                .headers = { format("Host: %s", host), format("Origin: %s", origin) })
        .status;
}

Test(admin_methods, the_console_is_served_by_default_and_only_its_own_origin_may_call) {
    gateway_start("allowed_hosts: [gate.example]");
    port = desk_admin_port();
    struct reply page = HTTP(.port = port, .path = "/console", .key = "");
    cr_assert_str_eq(page.body, RUN("cat", in_checkout("console/index.html")).out);
    assert_contains(page.headers, "default-src 'none'");
    cr_assert_eq(HTTP(.path = "/console").status, 404);
    cr_assert_eq(HTTP(.port = port, .path = "/console/%2e%2e/Makefile").status, 404);
    cr_assert_eq(
        HTTP(.port = port, .path = "/console", .headers = { "Host: rebound.invalid" }).status, 403);

    cr_assert_eq(status_from("gate.example", "https://gate.example"), 200);
    cr_assert_eq(status_from("localhost:1", "http://localhost:1"), 200);
    cr_assert_eq(status_from("localhost:1", "http://localhost:2"), 403);
    cr_assert_eq(status_from("localhost:1", "null"), 403);
    cr_assert_eq(status_from("rebound.invalid", "http://rebound.invalid"), 403);
}

Test(admin_methods, a_gateway_that_needs_no_approver_starts_though_the_usual_port_is_taken) {
    loopback_reserve(&port);
    struct sockaddr_in next = { AF_INET, htons(port + 1), .sin_addr = { inet_addr("127.0.0.9") } };
    int squatter = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(bind(squatter, (struct sockaddr *)&next, sizeof next) == 0 &&
              listen(squatter, 1) == 0);
    gateway_start(format("port: %u\nadmin: {host: 127.0.0.9}", port));
    assert_contains(gateway_log(), "there is no console");
    close(squatter);
    assert_done(TOOLGATE("reload"));
    assert_contains(text_at(gateway_status(), "admin_address"), "127.0.0.9");
}
