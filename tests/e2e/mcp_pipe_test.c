/* /sse, and the messages that are posted to it. */
#include "tests/support/mcp_steps.h"

#include <signal.h>

#define META                                                                                       \
    "'_meta':{'progressToken':1,'io.modelcontextprotocol/protocolVersion':'2026-07-28',"           \
    "'io.modelcontextprotocol/clientCapabilities':{}}"

struct pipe {
    const char *key, *path;
    struct mcp_stream *events;
};

static struct pipe open_pipe(const char *key) {
    struct mcp_client client = { .key = key, .session = "" };
    struct pipe pipe = { key, .events = mcp_visit(&client, "GET", "/sse", "") };
    pipe.path = mcp_next(pipe.events).body;
    return pipe;
}

static long post(struct pipe pipe, const char *members) {
    return HTTP(.path = pipe.path, .key = pipe.key, .body = JSON("{'jsonrpc':'2.0',%s}", members))
        .status;
}

static void hold(struct pipe pipe, const char *name) {
    post(pipe, format("'id':'%s','method':'tools/call','params':{'name':'s__hold',"
                      "'arguments':{'id':'%s'}," META "}",
                      name, name));
    assert_has(mcp_next(pipe.events), "holding %s", name);
}

Test(mcp_pipe, it_carries_every_revision_for_its_own_key) {
    start_with_server(NULL, "");
    struct pipe pipe = open_pipe(gateway.agent_key), stolen = pipe;
    const char *ping = "'id':9007199254740993,'method':'ping'";
    stolen.key = key_with_scopes("other", "*");
    cr_assert_eq(post(stolen, ping), 404);
    stolen.key = "";
    cr_assert_eq(post(stolen, ping), 401);
    cr_assert_eq(HTTP(.path = "/sse", .key = "").status, 401);
    cr_assert_eq(HTTP(.path = "/sse", .body = "{}").status, 405);
    cr_assert_eq(post(pipe, "broken"), 400);
    cr_assert_eq(post(pipe, ping), 202);
    assert_has(mcp_next(pipe.events), "'id':9007199254740993,'result':{}");

    post(pipe, "'id':1,'method':'server/discover','params':{" META "}");
    assert_has(mcp_next(pipe.events), "'supportedVersions':['2026-07-28'");
    hold(pipe, "a");
    post(pipe, "'method':'notifications/cancelled','params':{'requestId':'a'}");
    scripted_await("s", "cancelled a");

    post(pipe, "'id':2,'method':'initialize',"
               "'params':{'protocolVersion':'2024-11-05','capabilities':{'roots':{}}}");
    assert_has(mcp_next(pipe.events), "'id':2,'result':{'protocolVersion':'2024-11-05'");
    post(pipe,
         "'id':3,'method':'tools/call','params':{'name':'s__ask','arguments':{'for':['roots']}}");
    json_t *question = mcp_await(pipe.events, "roots/list").json;
    post(pipe, format("'id':%lld,'result':{'roots':[\n{'uri':'file:///mine'}]}",
                      json_integer_value(at(question, "id"))));
    assert_contains(mcp_text(mcp_next(pipe.events)), "file:///mine");
    post(pipe,
         "'id':4,'method':'tools/call','params':{'name':'s__big','arguments':{'bytes':999999}}");
    cr_assert_eq(strlen(mcp_text(mcp_next(pipe.events))), 999999);

    hold(pipe, "b");
    mcp_hang_up(pipe.events);
    scripted_await("s", "cancelled b");
    cr_assert_eq(post(pipe, ping), 404);
}

Test(mcp_pipe, it_ends_with_its_key_and_after_a_drain_has_answered_what_is_open) {
    start_with_server(NULL, "drain_timeout_ms: 600000");
    struct pipe brief = open_pipe(key_with_scopes("brief", "*"));
    struct pipe idle = open_pipe(gateway.agent_key), busy = open_pipe(gateway.agent_key);
    TOOLGATE("key", "revoke", "brief");
    cr_assert_str_empty(mcp_next(brief.events).body);
    hold(busy, "a");
    kill(gateway.pid, SIGTERM);
    cr_assert_str_empty(mcp_next(idle.events).body);
    scripted_release("s", "a");
    cr_assert_str_eq(mcp_text(mcp_next(busy.events)), "a");
    cr_assert_str_empty(mcp_next(busy.events).body);
}

Test(mcp_pipe, it_takes_no_more_messages_while_too_much_is_unread) {
    start_with_server(NULL, "");
    struct pipe pipe = open_pipe(gateway.agent_key);
    for (int id = 1; id <= 4; id++)
        post(pipe, format("'id':%d,'method':'tools/call',"
                          "'params':{'name':'s__big','arguments':{'bytes':12000000}}",
                          id));
    EVENTUALLY(post(pipe, "'method':'notifications/initialized'") == 503);
    mcp_hang_up(pipe.events);
}
