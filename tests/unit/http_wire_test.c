/* The two wires over HTTP, with the test on both sides of them. */
#include "tests/support/raw_http.h"
#include "tests/unit/puppet.h"
#include "worker/mcp/wire/oversize.h"
#include "worker/mcp/wire/wire.h"
#include "worker/shared/outbound/url.h"

#include <ev.h>

#define JSON "Content-Type: application/json\r\n"
#define ANSWER(id) "{\"id\":" #id ",\"result\":{}}"
#define ERROR(id, code) "{\"id\":" #id ",\"error\":{\"code\":" #code "}}"

static const char *address;
static struct message_serve serve;
static struct wire *wire;
static const char *heard = ""; /* since it was last checked, a line for each handler that ran */
static bool closes_at_once;

static void on_message(void *owner UNUSED, struct slice text, uint64_t during) {
    if (closes_at_once)
        wire->kind->close(wire);
    const char *copy = format("%.*s", SLICE_ARGS(text));
    json_t *message = parse_json(copy);
    if (!closes_at_once && (at(message, "result") || at(message, "error")))
        wire->kind->forget(wire, (uint64_t)json_integer_value(at(message, "id")), true);
    heard = format("%s%s during %d\n", heard, copy, (int)during);
}

static void on_failure(void *owner UNUSED, uint64_t request, const struct wire_failure *failure) {
    static const char *const faults[] = { "unreachable", "forgotten", "refused", "broken",
                                          "large" };
    heard = format("%s%d %s %u %.*s: %s\n", heard, (int)request, faults[failure->fault],
                   failure->status, SLICE_ARGS(failure->body), failure->message);
}

static void on_lost(void *owner, const struct wire_failure *failure) {
    heard = format("%slost ", heard);
    wire->kind->close(take(wire));
    on_failure(owner, 0, failure);
}

static const struct wire_handlers handlers = { on_message, on_failure, on_lost, NULL };

static void start(void) {
    wire_prepare_http();
    address = puppet_start();
    serve = (struct message_serve){ .endpoint = format("http://%s/a/mcp", address),
                                    .headers = "Key: k\naccept: */*\n" };
}

TestSuite(http_wire, .init = start);

static void hear(const char *expected) {
    RUN_UNTIL(strlen(heard) >= strlen(expected));
    assert_contains(heard, expected);
    heard = "";
}

/* The body is "<ID>". 0 is a notification. */
static void say(uint64_t request, bool is_stateless) {
    struct slice parts[] = { SLICE("<"), slice_of(format("%d>", (int)request)) };
    wire->kind->send(wire,
                     &(struct outgoing){ parts, 2, request, "REV", "More: m\n", is_stateless });
}

static struct puppet_call *ask(uint64_t request) {
    say(request, false);
    return puppet_next();
}

static void open_session(void) {
    wire = wire_open_streamable(&serve, &handlers, NULL);
    struct puppet_call *call = ask(1);
    assert_lacks(call->request, "Session");
    puppet_respond(call, 200, JSON "mcp-session-id: S\r\n", ANSWER(1));
    hear(ANSWER(1) " during 1");
}

Test(http_wire, a_session_is_kept_its_notifications_stay_ahead_and_it_is_deleted_at_the_end) {
    open_session();
    say(0, false);
    wire->kind->listen(wire, "REV");
    say(2, false);
    say(3, false);
    say(4, false);
    wire->kind->forget(wire, 4, false);
    struct puppet_call *notice = puppet_next();
    assert_contains(notice->request,
                    "\r\nKey: k\r\nMCP-Protocol-Version: REV\r\nMcp-Session-Id: S\r\n" JSON
                    "Accept: application/json, text/event-stream\r\nMore: m\r\n"
                    "Content-Length: 3\r\n\r\n<0>");
    cr_assert_not(puppet_is_wanted());
    puppet_respond(notice, 202, "", "");
    struct puppet_call *stream = puppet_next();
    assert_contains(stream->request, "GET /a/mcp");
    puppet_stream(stream, "data: outside\n\n");
    hear("outside during 0");

    struct puppet_call *one = puppet_next(), *other = puppet_next();
    struct puppet_call *second = strstr(one->request, "<2>") ? one : other;
    puppet_stream(second, "id: 1\ndata:\n\nevent: other\ndata: x\n\ndata: progress\n\n"
                          "data: " ANSWER(2) "\n\ndata: late\n\n");
    hear("progress during 2\n" ANSWER(2) " during 2\n");
    wire->kind->forget(wire, 3, false);
    cr_assert_str_eq(puppet_read(second == one ? other : one), "");

    wire->kind->close(wire);
    const char *farewell = puppet_next()->request;
    assert_contains(farewell, "DELETE /a/mcp");
    assert_contains(farewell, "Key: k\r\nMCP-Protocol-Version: REV\r\nMcp-Session-Id: S");
    cr_assert_str_eq(puppet_read(stream), "");
    cr_assert_str_eq(heard, "");
}

Test(http_wire, each_way_for_a_request_to_go_wrong_is_told_apart) {
    static const struct {
        unsigned status;
        const char *headers, *body, *heard;
    } cases[] = {
        { 400, JSON, ERROR(2, -32022), ERROR(2, -32022) " during 2" },
        { 404, JSON, ERROR(2, -32601), ERROR(2, -32601) " during 2" },
        { 400, JSON, ERROR(null, 1), "2 refused 400 " ERROR(null, 1) },
        { 401, "", "who?", "2 refused 401 who?" },
        { 404, JSON, ERROR(2, -32001), "2 forgotten" },
        { 400, "", "Bad Request: No valid session ID provided", "2 forgotten" },
        { 500, "", "invalid session", "2 refused 500" },
        { 202, "", "", "answered HTTP 202, but not in MCP" },
        { 200, "", "<html>", "2 refused 200 <html>" },
        { 200, JSON, "{}", "{} during 2\n2 refused 200" },
        { 308, "Location: /b\r\n", "", "a redirect to http://127.0.0.1" },
        { 200, "Content-Type: text/event-stream\r\n", ": nothing\n\n", "2 broken" },
    };
    open_session();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        puppet_respond(ask(2), cases[i].status, cases[i].headers, cases[i].body);
        hear(cases[i].heard);
    }
    const char *large = repeated('a', MAX_MESSAGE_BYTES + 1);
    puppet_respond(ask(3), 200, JSON, large);
    hear("3 large");
    puppet_stream(ask(4), format("data: %s\n\n", large));
    hear("4 large");
    puppet_hang_up(ask(5));
    hear("5 broken");
    puppet_stop();
    say(6, false);
    hear("6 unreachable");
}

Test(http_wire, a_malformed_session_id_is_never_sent_back) {
    wire = wire_open_streamable(&serve, &handlers, NULL);
    puppet_respond(ask(1), 200, JSON "Mcp-Session-Id: a b\r\n", ANSWER(1));
    hear("Mcp-Session-Id is malformed");
    assert_lacks(ask(2)->request, "Session");
}

static void stream_and_hang_up(struct puppet_call *call, const char *events) {
    puppet_stream(call, events);
    puppet_hang_up(call);
}

Test(http_wire, a_broken_stream_is_resumed_after_the_pause_asked_for_and_never_posted_again) {
    open_session();
    struct puppet_call *call = ask(2);
    ev_tstamp broke_at = ev_time();
    stream_and_hang_up(call, "id: first\nretry: 60\ndata:\n\nid: half\ndata: {");
    call = puppet_next();
    cr_assert_geq(ev_time() - broke_at, 0.06);
    assert_contains(call->request, "GET /a/mcp");
    assert_contains(call->request, "Mcp-Session-Id: S\r\nAccept: text/event-stream\r\n"
                                   "Last-Event-ID: first\r\n");
    stream_and_hang_up(call, "retry: 1\n\n");
    call = puppet_next();
    assert_contains(call->request, "Last-Event-ID: first\r\n");
    stream_and_hang_up(call, "data: " ANSWER(2) "\n\n");
    hear(ANSWER(2) " during 2");

    stream_and_hang_up(ask(3), "id: 1\nretry: 1\n\n");
    puppet_respond(puppet_next(), 404, "", "");
    hear("3 broken");

    say(4, true);
    call = puppet_next();
    assert_lacks(call->request, "Session");
    stream_and_hang_up(call, "id: 1\nretry: 1\n\n");
    hear("4 broken");
    cr_assert_not(puppet_is_wanted());
}

Test(http_wire, the_stream_of_notices_comes_back_until_the_session_is_forgotten) {
    open_session();
    wire->kind->listen(wire, "REV");
    stream_and_hang_up(puppet_next(), "id: 9\nretry: 1\ndata: one\n\n");
    hear("one during 0");
    puppet_respond(puppet_next(), 503, "", "");
    struct puppet_call *call = puppet_next();
    assert_contains(call->request, "Last-Event-ID: 9");
    stream_and_hang_up(call, "data: two\n\n");
    hear("two during 0");
    puppet_respond(puppet_next(), 404, "", "");
    hear("lost 0 forgotten");
    cr_assert_not(puppet_is_wanted());

    open_session();
    wire->kind->listen(wire, "REV");
    puppet_respond(puppet_next(), 404, "", ""); /* it has no such stream */
    puppet_respond(ask(2), 200, JSON, ANSWER(2));
    hear(ANSWER(2));
    puppet_respond(ask(0), 404, "", "");
    hear("lost 0 forgotten");
}

Test(http_wire, a_handler_may_close_the_wire_and_a_server_that_takes_nothing_loses_it) {
    open_session();
    closes_at_once = true;
    puppet_stream(ask(2), "data: one\n\ndata: two\n\n");
    assert_contains(puppet_next()->request, "DELETE");
    cr_assert_str_eq(heard, "one during 2\n");

    wire = wire_open_streamable(&serve, &handlers, NULL);
    for (int i = 0; i < 2000; i++)
        say(0, false);
    hear("lost 0 broken 0 : the server does not take what it is sent");
}

Test(http_wire, the_oldest_transport_posts_in_order_to_where_its_stream_says) {
    wire = wire_open_sse(&serve, &handlers, NULL);
    say(1, false);
    say(2, false);
    struct puppet_call *stream = puppet_next();
    assert_contains(stream->request, "Key: k\r\nAccept: text/event-stream\r\n\r\n");
    puppet_stream(stream, "event: endpoint\r\ndata: post?s=1\r\n\r\nevent: endpoint\ndata: /b\n\n");
    struct puppet_call *call = puppet_next();
    assert_contains(call->request, "POST /a/post?s=1 ");
    assert_contains(call->request, "<1>");
    cr_assert_not(puppet_is_wanted());
    puppet_respond(call, 202, "", "Accepted");
    puppet_respond(puppet_next(), 202, "", "");

    puppet_write(stream, format("data: {\"result\":\"%s\",\"jsonrpc\":\"2.0\",\"id\":2}\n\n",
                                repeated('a', MAX_MESSAGE_BYTES)));
    hear("2 large");
    puppet_write(stream, "event: message\ndata: " ANSWER(1) "\n\n");
    hear(ANSWER(1) " during 0");
    puppet_respond(ask(3), 404, "", "");
    hear("3 forgotten");
    puppet_hang_up(stream);
    hear("lost 0 broken");
}

Test(http_wire, the_oldest_transport_sends_nothing_to_another_origin) {
    const char *port = strchr(address, ':');
    const char *cases[][2] = {
        { format("http://localhost%s/", port), "another origin" },
        { format("//%s@localhost%s/", address, port), "another origin" },
        { format("https://%s/", address), "another origin" },
        { format("ftp://%s/", address), "no http URL" },
        { "", "no http URL" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wire = wire_open_sse(&serve, &handlers, NULL);
        puppet_stream(ask(1), format("event: endpoint\ndata: %s\n\n", cases[i][0]));
        hear(cases[i][1]);
        cr_assert_not(puppet_is_wanted());
    }
    cr_assert_not(url_shares_origin("http://a:1/", "http://a:2/"));
    cr_assert(url_shares_origin("https://A/x", "HTTPS://me@a:443/y"));
    wire = wire_open_sse(&serve, &handlers, NULL);
    puppet_respond(ask(1), 405, "", "");
    hear("lost 0 refused 405");
}

Test(http_wire, an_answer_that_is_too_large_is_known_by_its_own_id_alone) {
    static const struct {
        const char *beginning, *ending;
        uint64_t id;
    } cases[] = {
        { "{\"jsonrpc\": \"2.0\", \"id\": 7, \"result\": {", ",\"id\":8}}", 7 },
        { "{\"id\":7,\"jsonrpc\":\"2.0\",\"error\":{", "}}", 7 },
        { "{\"result\":{\"id\":6,", ",\"id\":8},\"jsonrpc\":\"2.0\",\"id\":7}", 7 },
        { "{\"result\":{", "},\"id\":7,\"jsonrpc\":\"2.0\"}", 7 },
        { "{\"result\":{", ",\"id\":8}}", 0 },
        { "{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"m\",", "}", 0 },
        { "{\"method\":\"m\",", ",\"id\":7}", 0 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_eq(oversize_answer_id(slice_of(cases[i].beginning), slice_of(cases[i].ending)),
                     cases[i].id, "case %zu", i);
}
