/* Tool search and lint, on every entry. */
#include "tests/support/random.h"
#include "tests/support/raw_http.h"
#include "tests/support/search_steps.h"
#include "tests/support/wire.h"

#include <math.h>
#include <signal.h>

static void declare_office(void) {
    declare("bookRoom", "Reserve a meeting room. Not for cancelling a booking.",
            "tags: [office, facilities]\n"
            "parameters: {properties: {wheelchairAccess: {type: boolean}, "
            "floor: {description: Counted from the basement., enum: [mezzanine]}}}");
    declare("cancel_booking", "Give up a meeting room that was booked.", "tags: [office]");
    declare("weather", "查询指定城市未来三天的天气预报", "");
    declare("tickets", "预订两个城市之间的火车票", "");
    declare("wipe", "Delete a folder from the café's disk.", "dangerous: true");
}

Test(search, tools_are_found_by_name_description_parameters_and_tags_in_two_languages) {
    declare_office();
    gateway_start("");
    const char *const cases[][2] = {
        { "could you book a room for us", "bookRoom " },
        { "reservations", "bookRoom " },
        { "wheelchair", "bookRoom " },
        { "basement", "bookRoom " },
        { "mezzanine", "bookRoom " },
        { "facilities", "bookRoom " },
        { "cancelling", "cancel_booking " },
        { "cancel_booking", "cancel_booking " },
        { "remove directories", "wipe " },
        { "ＣＡＦＥ", "wipe " },
        { "wether", "weather " },
        { "明天北京的天气怎么样", "weather " },
        { "帮我订一张去上海的火车票", "tickets " },
        { "删除文件夹", "wipe " },
        { "zzzz \\\" OR * \\u0000 (", "" },
        { "the", "" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(best_for(cases[i][0]), cases[i][1], "for %s", cases[i][0]);
    cr_assert_str_eq(found_with(NULL, JSON("{'query':'room','tags':['office','facilities'],"
                                           "'limit':null}")),
                     "bookRoom ");

    struct reply reply = rpc_search(NULL, JSON("{'query':'wheelchair'}"));
    struct reply list = HTTP(.body = JSON("{'jsonrpc':'2.0','id':1,'method':'list_tools'}"));
    cr_assert(json_equal(at(reply.json, "result.tools.0"), at(list.json, "result.tools.0")));
    assert_contains(TOOLGATE("audit", "list", "--json", "--method", "search_tools").out,
                    text_at(reply.json, "result.req_id"));

    struct run run = TOOLGATE("tool", "search", "meeting room", "--tags", "facilities");
    assert_contains(run.out, "Reserve a meeting room.");
    assert_lacks(run.out, "cancel_booking");
    run = TOOLGATE("tool", "search", "天气", "--limit", "1", "--json");
    cr_assert_str_eq(names_in(at(run.json, "tools")), "weather ");
    assert_contains(TOOLGATE("tool", "search", "zzzz").err, "No tool matches");
    cr_assert_eq(TOOLGATE("tool", "search", "room", "--limit", "101").status, 2);
}

Test(search, a_bad_search_is_refused) {
    declare_office();
    gateway_start("rate_limit: {qps: 0.001, burst: 2}");
    const char *const bad[] = { "{}",
                                "{'query':''}",
                                "{'query':1}",
                                "{'query':'a','limit':0}",
                                "{'query':'a','limit':101}",
                                "{'query':'a','tags':'b'}",
                                "{'query':'a','limt':1}" };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_error(rpc_search(NULL, with_double_quotes(bad[i])), "InvalidRequest");
    assert_error(rpc_search("", JSON("{'query':'room'}")), "Unauthenticated");
    assert_error(rpc_search(NULL, JSON("{'query':'%070000d'}", 0)), "TooLarge");
    cr_assert_str_eq(found(format("%060000d wheelchair", 0)), "bookRoom ");
    assert_error(rpc_search(NULL, JSON("{'query':'room'}")), "RateLimited");
}

static const char *random_words(uint64_t *seed, unsigned most) {
    static const char *const words[] = { "report", "reporter", "invoice", "ledger", "delete",
                                         "remove", "salary",   "merger",  "工资",   "报表" };
    const char *text = "";
    for (unsigned count = 1 + random_below(seed, most); count > 0; count--)
        text = format("%s %s", text, PICK(seed, words));
    return text;
}

Test(search, tools_that_the_caller_may_not_use_change_nothing_in_its_results) {
    uint64_t seed = 1;
    for (int i = 0; i < 12; i++)
        declare(format("open_%d", i), random_words(&seed, 8), "required_scope: open");
    gateway_start("rules: [{tools: [ruled_out], then: deny}]");
    const char *key = key_with_scopes("clerk", "open"), *queries[40], *before[COUNT_OF(queries)];
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        queries[i] = JSON("{'query':'%s'}", random_words(&seed, 4));
        before[i] = found_with(key, queries[i]);
    }
    for (int i = 0; i < 30; i++)
        declare(format("hidden_%d", i), format("salary invoice %s", random_words(&seed, 30)), "");
    declare("ruled_out", "salary merger", "required_scope: open");
    declare("switched_off", "salary merger", "required_scope: open");
    cr_assert_eq(TOOLGATE("reload").status, 0);
    cr_assert_eq(TOOLGATE("tool", "disable", "switched_off").status, 0);
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        cr_assert_str_eq(found_with(key, queries[i]), before[i]);
    cr_assert_str_eq(best_for("hidden_7"), "hidden_7 ");
    cr_assert_str_eq(found_with(key, JSON("{'query':'hidden'}")), "");
    assert_lacks(TOOLGATE("tool", "search", "hidden_7", "--as", "clerk").out, "hidden");
}

Test(search, the_index_follows_discovery_reloads_and_the_loss_of_its_worker) {
    scripted_list(
        "s", "tools",
        JSON("[{'name':'a','description':'Feed the llama','inputSchema':{'type':'object'}}]"));
    SCRIPTED("s", .quirks = "watch", .yaml = "pin: false");
    gateway_start("");
    await_tool("s.a");
    cr_assert_str_eq(found("llama"), "s.a ");
    scripted_list(
        "s", "tools",
        JSON("[{'name':'b','description':'Shear the llama','inputSchema':{'type':'object'}}]"));
    await_tool("s.b");
    cr_assert_str_eq(found("llama"), "s.b ");

    SCRIPTED("s", .yaml = "pin: false\noverrides: {b: {description: Shear the alpaca}}");
    cr_assert_eq(TOOLGATE("reload").status, 0);
    cr_assert_str_eq(found("llama"), "");
    pid_t worker = gateway_worker("catalog");
    cr_assert_gt(worker, 0);
    kill(worker, SIGKILL);
    EVENTUALLY(gateway_worker("catalog") != worker);
    cr_assert_str_eq(found("alpaca"), "s.b ");
}

Test(search, a_worker_that_finds_a_hidden_tool_or_calls_one_is_killed) {
    declare("hidden", "Any.", "enabled: false");
    declare("shown", "Any.", "");
    gateway_start_replaceable("");
    cr_assert_str_eq(found("shown"), "shown ");
    scoped(wire) struct wire catalog = wire_as_worker("catalog");
    scoped(wire) struct wire asker = wire_as_administrator();
    WIRE_SEND(&asker, MSG_OPEN, 1, .open = { CALL_SEARCH, .entry = ENTRY_CLI });
    uint64_t id = wire_await(&catalog, MSG_SEARCH).id;
    WIRE_SEND(&catalog, MSG_OPEN, 1,
              .open = { CALL_MODEL, ENTRY_MODEL, .name = "any", .api = API_EMBEDDINGS });
    assert_contains(wire_await(&catalog, MSG_ANSWER).answer.outcome.message, "only the model of");
    WIRE_SEND(&catalog, MSG_FOUND, id, .found.result = SLICE("\0\0\0\0"));
    cr_assert_eq(wire_await(&asker, MSG_ANSWER).answer.outcome.error, ERR_OVERLOADED);
    EVENTUALLY(strstr(gateway_log(), "it found a tool that the caller may not see"));

    scoped(wire) struct wire another = wire_as_worker("catalog");
    WIRE_SEND(&another, MSG_OPEN, 1, .open = { .name = "shown", .credential = gateway.agent_key });
    EVENTUALLY(strstr(gateway_log(), "killing catalog: it opened a call in another entry's name"));
}

Test(search, a_reload_is_indexed_ahead_and_only_so_many_searches_wait) {
    declare("shown", "Any.", "");
    gateway_start_replaceable("");
    cr_assert_str_eq(found("shown"), "shown ");
    scoped(wire) struct wire catalog = wire_as_worker("catalog");
    scoped(wire) struct wire asker = wire_as_administrator();
    for (uint64_t id = 1; id <= 1025; id++)
        WIRE_SEND(&asker, MSG_OPEN, id, .open = { CALL_LINT, .entry = ENTRY_CLI });
    struct message refusal = wire_await(&asker, MSG_ANSWER);
    cr_assert(refusal.id == 1025 && refusal.answer.outcome.error == ERR_OVERLOADED);
    uint64_t indexed = wire_await(&catalog, MSG_INDEX).id;
    for (int i = 0; i < 1024; i++)
        wire_await(&catalog, MSG_LINT);
    cr_assert_eq(TOOLGATE("reload").status, 0);
    cr_assert_gt(wire_await(&catalog, MSG_INDEX).id, indexed);
}

Test(search, words_past_the_bounds_are_passed_over) {
    const char *padding = repeated('.', KiB(16));
    declare("wordy", format("llama %s alpaca", padding),
            format("parameters: {properties: {a: {description: camel %s}, vicuna: {}}}", padding));
    gateway_start("");
    cr_assert_str_eq(found("llama"), "wordy ");
    cr_assert_str_eq(found("camel"), "wordy ");
    cr_assert_str_eq(found("alpaca vicuna"), "");
    const char *words = "", *tags = "t";
    for (int i = 0; i < 255; i++)
        words = format("%s %d", words, i);
    cr_assert_str_eq(found(format("%s llama", words)), "wordy ");
    cr_assert_str_eq(found(format("%s 255 llama", words)), "");
    for (int i = 1; i < 64; i++)
        tags = format("%s,t", tags);
    cr_assert_eq(TOOLGATE("tool", "search", "llama", "--tags", tags).status, 0);
    assert_contains(TOOLGATE("tool", "search", "llama", "--tags", format("%s,t", tags)).err,
                    "$.tags");
}

static void try_the_search_view(const char *revision) {
    struct mcp_client *client = MCP_CLIENT(revision, .query = "?tools=search");
    cr_assert_str_eq(names_in(at(mcp_ask(client, "tools/list", "{}").json, "result.tools")),
                     "search_tools call_tool context_loader ");
    struct reply reply = mcp_call(client, "search_tools", JSON("{'query':'wheelchair'}"));
    json_t *tool = at(parse_json(mcp_text(reply)), "tools.0");
    cr_assert_str_eq(text_at(tool, "name"), "bookRoom");
    cr_assert(at(tool, "inputSchema.properties.floor"));
    reply = mcp_call(client, "call_tool",
                     JSON("{'tool':'bookRoom','arguments':{'floor':'mezzanine'}}"));
    cr_assert_str_eq(mcp_text(reply), JSON("{'floor':'mezzanine'}"));

    const char *const mistakes[][3] = {
        { "search_tools", "{'query':'a','limit':0}", "$.limit" },
        { "call_tool", "{'name':'bookRom'}", "did you mean 'bookRoom'" },
        { "call_tool", "{'tool':'bookRoom','arguments':{'floor':1}}", "$.floor" },
        { "call_tool", "{'tool':'bookRoom','arguments':'{}'}", "must be an object" },
        { "call_tool", "{'tool':'bookRoom','dry_run':true}", "takes only" },
        { "call_tool", "{'tool':'bookRoom','name':'wipe'}", "takes only" },
        { "call_tool", "{}", "call_tool needs" },
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        reply = mcp_call(client, mistakes[i][0], with_double_quotes(mistakes[i][1]));
        cr_assert(json_is_true(at(reply.json, "result.isError")), "%s", reply.body);
        assert_contains(text_at(reply.json, "result.content.0.text"), mistakes[i][2]);
    }
}

Test(search, the_search_view_has_three_tools_and_call_tool_is_gated_as_the_inner_one) {
    declare_office();
    declare("verbose", "Says much.", "max_result_bytes: 128");
    start_with_server(STATELESS_REVISION, "");
    const char *const revisions[] = { "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25",
                                      STATELESS_REVISION };
    for (size_t i = 0; i < COUNT_OF(revisions); i++)
        try_the_search_view(revisions[i]);
    assert_contains(HTTP(.path = "/mcp?tools=serach", .body = "{}").body, "can only be 'search'");

    struct mcp_client *client = MCP_CLIENT(STATELESS_REVISION, .query = "?tools=search");
    struct reply reply =
        mcp_call(client, "call_tool", JSON("{'tool':'s__echo','arguments':{'text':'relayed'}}"));
    assert_contains(mcp_text(reply), "relayed");
    reply = mcp_call(client, "call_tool", JSON("{'tool':'verbose','arguments':{'a':'%0300d'}}", 0));
    reply = mcp_call(client, "context_loader",
                     JSON("{'result_id':'%s'}", text_at(reply.json, "result._meta.result_id")));
    assert_contains(mcp_text(reply), "next_offset");

    const char *wipe = JSON("{'tool':'wipe','arguments':{'path':'old'}}");
    reply = mcp_call(client, "call_tool", wipe);
    cr_assert_str_eq(text_at(reply.json, "result._meta.status"), "approval_required");
    cr_assert_eq(
        TOOLGATE("approval", "approve", text_at(reply.json, "result._meta.approval_id")).status, 0);
    reply = mcp_call(client, "call_tool", wipe);
    assert_contains(mcp_text(reply), "old");
    assert_contains(TOOLGATE("audit", "list", "--json", "--tool", "wipe").out,
                    text_at(reply.json, "result._meta.req_id"));
    client = MCP_CLIENT(.key = key_with_scopes("guest", "tools:weather"), .query = "?tools=search");
    assert_error(mcp_call(client, "call_tool", wipe), "PermissionDenied");
}

Test(search, the_official_client_and_a_websocket_can_search) {
    declare_office();
    gateway_start("");
    struct run run = RUN("node", in_checkout("tests/interop/search.mjs"),
                         format("%u", gateway.port), gateway.agent_key);
    cr_assert_eq(run.status, 0, "%s", run.err);
}

Test(search, toolgate_stdio_offers_the_search_view) {
    declare_office();
    gateway_start("");
    site_write("in", JSON("{'jsonrpc':'2.0','id':1,'method':'initialize','params':{"
                          "'protocolVersion':'2025-06-18','capabilities':{}}}\n"
                          "{'jsonrpc':'2.0','id':2,'method':'tools/list'}\n"
                          "{'jsonrpc':'2.0','id':3,'method':'tools/call','params':{"
                          "'name':'search_tools','arguments':{'query':'wheelchair'}}}\n"));
    const char *const endings[] = { " --search", "/mcp?tools=search" };
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct run run = RUN("sh", "-c",
                             format("TOOLGATE_KEY=%s %s stdio --url http://127.0.0.1:%u%s <%s",
                                    gateway.agent_key, in_build("toolgate"), gateway.port,
                                    endings[i], in_site("in")));
        assert_contains(run.out, "\"name\":\"call_tool\"");
        assert_contains(run.out, "\"name\":\"bookRoom\"");
        assert_lacks(run.out, "weather");
    }
}

static const char *findings_of(json_t *report, const char *kind) {
    const char *text = "";
    json_t *findings = at(report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (strcmp(text_at(finding, "kind"), kind) == 0)
            text = format("%s%s/%s ", text, text_at(finding, "tool"), text_at(finding, "other"));
    }
    return text;
}

Test(search, lint_points_out_vague_unlimited_and_look_alike_tools) {
    declare("good", "Reserve a meeting room for an hour. Not for cancelling.", "");
    declare("good_zh", "查询指定城市未来三天的天气预报。不适用于历史天气。", "");
    declare("helper", "A useful tool that handles various stuff.", "");
    declare("helper_zh", "用于处理各种数据的工具", "");
    declare("get_user_profile", "Gets the user's profile.", "");
    declare("getUserProfiles", "Lists staff with their desks; does not give salaries.", "");
    declare("fetch_a", "Download a web page and return its text. Do not use for files.", "");
    declare("fetch_b", "Downloads the web page, and returns text. Do not\\nuse for a file.", "");
    gateway_start("");
    struct run run = TOOLGATE("tool", "lint", "--json");
    cr_assert_str_eq(findings_of(run.json, "vague"), "get_user_profile/ helper/ helper_zh/ ");
    cr_assert_str_eq(findings_of(run.json, "no_limits"), "get_user_profile/ helper/ helper_zh/ ");
    cr_assert_str_eq(findings_of(run.json, "look_alike"),
                     "get_user_profile/getUserProfiles fetch_a/fetch_b ");
    run = TOOLGATE("tool", "lint");
    cr_assert_eq(run.status, 0);
    assert_contains(run.out, "only repeats its name");
    assert_contains(run.out, "8 findings in 8 tools.");
}

/* One of them has an ampersand, which no tool's name may. */
static const char *plain(const char *name) {
    char *copy = (char *)format("%s", name);
    for (char *at = copy; (at = strpbrk(at, "& "));)
        *at = '_';
    return copy;
}

static void serve_tools(json_t *tools) {
    scoped(memory) char *text = json_dumps(tools, 0);
    scripted_list("s", "tools", text);
    SCRIPTED("s", .yaml = "namespace: ''");
    gateway_start("");
    await_tool(text_at(tools, "0.name"));
}

/* The gain of nDCG@5, where one tool is right. */
static double gain_of(const char *query, const char *right) {
    json_auto_t *json = json_pack("{sssi}", "query", query, "limit", 5);
    scoped(memory) char *params = json_dumps(json, 0);
    json_t *tools = at(rpc_search(NULL, params).json, "result.tools");
    for (size_t i = 0; i < json_array_size(tools); i++)
        if (strcmp(text_at(json_array_get(tools, i), "name"), right) == 0)
            return 1 / log2((double)i + 2);
    return 0;
}

/* The weights were chosen on the even rows, counting from 0. */
Test(search, words_alone_reach_an_ndcg_of_0_55_on_toole) {
    json_auto_t *described =
        json_load_file(in_shared_data("mcp-tools/toole/plugin_des.json"), 0, NULL);
    json_t *tools = parse_json("[]"), *description;
    const char *name;
    json_object_foreach(described, name, description)
        json_array_append_new(tools, json_pack("{sssOs{ss}}", "name", plain(name), "description",
                                               description, "inputSchema", "type", "object"));
    serve_tools(tools);
    const char *script =
        "import csv, json, sys\n"
        "print(json.dumps(list(csv.reader(open(sys.argv[1], encoding='utf-8')))[1:]))";
    json_t *rows = RUN("python3", "-c", script, in_shared_data("mcp-tools/toole/queries.csv")).json;
    double means[2] = { 0 };
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        means[i % 2] += gain_of(text_at(row, "0"), plain(text_at(row, "1"))) * 2 /
                        (double)json_array_size(rows);
    }
    cr_log_info("nDCG@5: %.4f on the even rows, %.4f on the odd", means[0], means[1]);
    cr_assert_geq(means[1], 0.55);
}
