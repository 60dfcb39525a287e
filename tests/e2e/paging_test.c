/* Results that are cut, kept whole, and read through context_loader. */
#include "tests/support/mcp_steps.h"
#include "tests/support/shell.h"

#include <signal.h>

#define LIMIT "sandbox: default\nmax_result_bytes: 300\n"

static struct reply page_of(const char *key, const char *id, long long offset) {
    return call_as(key, "context_loader", JSON("{'result_id':'%s','offset':%lld}", id, offset));
}

static const char *whole_of(const char *key, const char *id) {
    const char *whole = "";
    for (json_t *next = parse_json("0"); !json_is_null(next);) {
        json_t *page = assert_success(page_of(key, id, json_integer_value(next)));
        cr_assert_leq(strlen(text_at(page, "text")), 300);
        whole = format("%s%s", whole, text_at(page, "text"));
        next = at(page, "next_offset");
    }
    return whole;
}

static const char *id_in(struct reply reply) {
    assert_success(reply);
    cr_assert(json_is_true(at(reply.json, "result.truncated")));
    cr_assert_str_not_empty(text_at(reply.json, "result.result_id"), "%s", reply.body);
    return text_at(reply.json, "result.result_id");
}

static struct reply print_as(const char *key, int bytes) {
    return call_as(key, "sh", shell_arguments(format("printf x%%0%dd 0", bytes - 1)));
}

static void assert_gone(const char *key, const char *id) {
    assert_contains(assert_error(page_of(key, id, 0), "InvalidArguments"), "no such result");
}

static const char *session_of(const char *key) {
    struct reply made =
        HTTP(.key = key, .body = JSON("{'jsonrpc':'2.0','id':1,'method':'create_session'}"));
    return text_at(made.json, "result.token");
}

Test(paging, a_cut_result_is_paged_whole_and_masked_for_its_maker_alone) {
    setenv("A_TOKEN", "hunter2hunter2", true);
    shell_declare("sh", "sandbox: {env: {TOKEN: '${A_TOKEN}'}}\nmax_result_bytes: 300");
    gateway_start("groups: {g: {scopes: ['tools:sh']}}");
    cr_assert_eq(gateway_worker("catalog"), 0);
    const char *key =
        text_at(TOOLGATE("key", "create", "m", "--groups", "g", "--json").json, "key");
    const char *id = id_in(call_as(
        key, "sh", shell_arguments("for i in $(seq 200); do printf '😀é\\t'; done; echo $TOKEN")));
    const char *expected = "***\n";
    for (int i = 0; i < 200; i++)
        expected = format("😀é\t%s", expected);
    cr_assert_str_eq(whole_of(key, id), expected);

    assert_gone(gateway.agent_key, id);
    assert_gone(session_of(key), id);
    assert_gone(key, "none");
    assert_lacks(page_of(gateway.agent_key, id, 1).body, "offset");
    assert_contains(page_of(key, id, 1).body, "$.offset");
    assert_contains(page_of(key, id, 99999).body, "$.offset");
    assert_error(page_of(key, id, -1), "InvalidArguments");
    assert_error(call("context_loader", "{}"), "InvalidArguments");
    assert_contains(HTTP(.path = "/health").body, "\"tools\":1");

    const char *dry = JSON("{'jsonrpc':'2.0','id':1,'method':'call_tool','params':{'dry_run':true,"
                           "'tool':'context_loader','arguments':{'result_id':'%s'}}}",
                           id);
    assert_error(HTTP(.key = key, .body = dry), "InvalidRequest");
    assert_error(page_of(key, format("%09999d", 0), 0), "TooLarge");

    site_configure("groups: {g: {scopes: ['tools:sh']}}\n"
                   "rules: [{tools: [sh], labels: [untrusted], then: deny}]");
    cr_assert_eq(TOOLGATE("reload").status, 0);
    assert_success(page_of(key, id, 0));
    const char *labelled =
        JSON("{'jsonrpc':'2.0','id':1,'method':'call_tool','params':{'labels':"
             "['untrusted'],'tool':'context_loader','arguments':{'result_id':'%s'}}}",
             id);
    assert_contains(assert_error(HTTP(.key = key, .body = labelled), "PermissionDenied"),
                    "untrusted");

    site_configure("groups: {g: {scopes: ['tools:other']}}");
    cr_assert_eq(TOOLGATE("reload").status, 0);
    assert_error(page_of(key, id, 0), "PermissionDenied");
    site_declare("context_loader", "endpoint: {command: cat}");
    assert_contains(CHECK_CONFIG().err, "built-in");
}

Test(paging, the_store_is_bounded_and_shared_fairly_and_its_results_expire) {
    shell_declare("sh", LIMIT);
    gateway_start("results: {max_bytes: 5000, max_bytes_per_caller: 4000}");
    const char *modest = key_with_scopes("modest", "tools:sh"), *greedy = gateway.agent_key;
    const char *kept = id_in(print_as(modest, 1500)), *first = id_in(print_as(greedy, 1800));
    for (int i = 0; i < 3; i++)
        id_in(print_as(greedy, 1800));
    assert_gone(greedy, first);
    cr_assert_eq(strlen(whole_of(modest, kept)), 1500);

    struct reply too_large = print_as(greedy, 4001);
    cr_assert_null(at(too_large.json, "result.result_id"));
    assert_contains(text_at(too_large.json, "result.not_kept"), "larger");
    assert_contains(text_at(too_large.json, "result.summary"), "not kept");

    pid_t catalog = gateway_worker("catalog");
    kill(catalog, SIGKILL);
    EVENTUALLY(gateway_worker("catalog") && gateway_worker("catalog") != catalog);
    assert_gone(modest, kept);
    cr_assert_eq(strlen(whole_of(modest, id_in(print_as(modest, 400)))), 400);

    site_configure("results: {ttl_ms: 30}");
    cr_assert_eq(TOOLGATE("reload").status, 0);
    const char *brief = id_in(print_as(greedy, 400));
    EVENTUALLY(at(page_of(greedy, brief, 0).json, "error"));
    assert_gone(greedy, brief);
}

Test(paging, a_servers_result_is_paged_on_both_entries_and_a_model_is_told_how) {
    SCRIPTED("s", .yaml = "overrides: {big: {max_result_bytes: 300}}");
    gateway_start("");
    await_tool("s.big");
    struct reply reply = call("s.big", "{\"bytes\":1000}");
    assert_contains(text_at(reply.json, "result.summary"), "1 line, cut");
    cr_assert_eq(strspn(whole_of(gateway.agent_key, id_in(reply)), "x"), 1000);

    struct mcp_client *client = MCP_CLIENT(0);
    assert_contains(mcp_ask(client, "tools/list", "{}").body, "\"context_loader\"");
    struct mcp_client *uncut = MCP_CLIENT(.key = key_with_scopes("k", "tools:s.echo"));
    assert_lacks(mcp_ask(uncut, "tools/list", "{}").body, "context_loader");
    reply = mcp_call(client, "s__big", "{\"bytes\":1000}");
    const char *id = text_at(reply.json, "result._meta.result_id");
    assert_contains(text_at(reply.json, "result.content.1.text"),
                    JSON("context_loader with {'result_id':'%s'", id));
    reply = mcp_call(client, "context_loader", JSON("{'result_id':'%s','offset':998}", id));
    cr_assert_str_eq(mcp_text(reply), JSON("{'text':'xx','next_offset':null}"));
}

Test(paging, a_preview_and_an_approved_result_are_paged_but_not_before_the_approval) {
    shell_declare("sh", LIMIT);
    shell_declare("deed", LIMIT "dangerous: true");
    gateway_start("");
    const char *arguments = shell_arguments("printf x%0999d 0");
    struct reply dry = HTTP(.body = JSON("{'jsonrpc':'2.0','id':1,'method':'call_tool','params':"
                                         "{'tool':'sh','dry_run':true,'arguments':%s}}",
                                         arguments));
    const char *id = text_at(dry.json, "result.preview.output_detail.result_id");
    cr_assert_eq(strlen(whole_of(gateway.agent_key, id)), 1000);

    const char *approval = text_at(call("deed", arguments).json, "result.approval_id");
    json_t *shown = TOOLGATE("approval", "show", approval, "--json").json;
    id = text_at(shown, "preview.output_detail.result_id");
    cr_assert_str_not_empty(id);
    assert_gone(gateway.agent_key, id);
    cr_assert_eq(TOOLGATE("approval", "approve", approval).status, 0);
    cr_assert_eq(strlen(whole_of(gateway.agent_key, id_in(call("deed", arguments)))), 1000);

    gateway_stop();
    gateway_start(NULL);
    struct reply again = HTTP(.body = JSON("{'jsonrpc':'2.0','id':1,'method':'call_tool','params':"
                                           "{'tool':'deed','approval_id':'%s','arguments':%s}}",
                                           approval, arguments));
    assert_contains(text_at(again.json, "result.not_kept"), "expired");
    cr_assert_null(at(again.json, "result.result_id"));
}
