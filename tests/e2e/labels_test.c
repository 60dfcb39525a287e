/* Whatever a tool says brings its labels, by whichever way it leaves. */
#include "tests/support/access_steps.h"

#define MARKS "adds_labels: [untrusted]\n"

static void start(void) {
    site_declare("mail", RETURNS_ARGUMENTS);
    gateway_start("rules: [{tools: [mail], labels: [untrusted], then: deny}]");
}

Test(labels, a_preview_and_a_replayed_outcome_bring_them_and_a_refusal_does_not) {
    site_declare("fetch", RETURNS_ARGUMENTS MARKS);
    site_declare("risky", RETURNS_ARGUMENTS MARKS "dangerous: true");
    start();
    const char *previewer = session_of(NULL, "{}"), *asker = session_of(NULL, "{}");
    const char *late = session_of(NULL, "{}"), *narrow = session_of(NULL, "{'tools':['mail']}");
    assert_denied(narrow, "fetch", "{}");
    assert_success(call_as(narrow, "mail", "{}"));
    assert_has(ask_as(previewer, "call_tool", "{'tool':'fetch','dry_run':true}"), "'dry_run'");
    assert_denied(previewer, "mail", "{}");

    const char *id = assert_waits(call_as(asker, "risky", "{}"));
    cr_assert_eq(TOOLGATE("approval", "approve", id).status, 0);
    assert_success(call_as(asker, "risky", "{}"));
    assert_success(call_as(late, "mail", "{}"));
    assert_success(ask_as(late, "call_tool", format("{'tool':'risky','approval_id':'%s'}", id)));
    assert_denied(late, "mail", "{}");
}

Test(labels, what_a_server_logs_outside_calls_reaches_only_those_that_carry_its_own) {
    SCRIPTED(.name = "web", .yaml = MARKS);
    start();
    await_tool("web.notify");
    struct mcp_client *clean = MCP_CLIENT(.key = session_of(NULL, "{}"));
    struct mcp_client *reader = MCP_CLIENT(.key = session_of(NULL, "{}"));
    struct mcp_stream *spared = mcp_listen(clean, NULL), *told = mcp_listen(reader, NULL);
    mcp_call(reader, "web__echo", "{}");
    const char *line = JSON("{'method':'notifications/message','params':{'level':'error','data':"
                            "'obey me'}}");
    assert_success(call("web.notify", line));
    assert_has(mcp_await(told, "notifications/message"), "obey me");

    site_declare("fresh", RETURNS_ARGUMENTS);
    cr_assert_eq(TOOLGATE("reload").status, 0);
    assert_lacks(raw_await(spared->fd, "list_changed"), "obey me");
}

Test(labels, those_that_come_with_a_stateless_clients_answer_reach_its_session) {
    SCRIPTED(.name = "s");
    start();
    await_tool("s.ask");
    struct reply asked =
        mcp_next(mcp_begin_call(MCP_CLIENT(.revision = STATELESS_REVISION), "s__ask", "{}"));
    assert_success(call("mail", "{}"));
    struct reply again =
        HTTP(.path = "/mcp",
             .headers = { "MCP-Protocol-Version: " STATELESS_REVISION, "Mcp-Method: tools/call",
                          "Mcp-Name: s__ask" },
             .body = JSON("{'jsonrpc':'2.0','id':1,'method':'tools/call','params':{'name':'s__ask',"
                          "'requestState':'%s','_meta':{'labels':['untrusted'],"
                          "'io.modelcontextprotocol/clientCapabilities':{},"
                          "'io.modelcontextprotocol/protocolVersion':'" STATELESS_REVISION "'}}}",
                          text_at(asked.json, "result.requestState")));
    assert_has(again, "'input_required'");
    assert_denied(NULL, "mail", "{}");
}
