/* Which backend of an alias gets a call. */
#include "tests/support/loopback.h"
#include "tests/support/stand_in.h"

#include <sys/socket.h>
#include <unistd.h>

#define BUSY "{'error':{'message':'busy'}}"

static struct stand_in first, second;

static void start_with_two(const char *of_first, const char *settings) {
    first = stand_in_open();
    second = stand_in_open();
    unsigned closed_port;
    loopback_reserve(&closed_port);
    gateway_start(
        format("providers:\n%s%s%s  down: {base_url: 'http://127.0.0.1:%u'}\n"
               "models: {default: [a/one, b/two], pair: [[a/one, b/two]], alone: a/one,\n"
               "  gone: [down/m, b/two], mixed: [claude/m, a/one], unfit: [a/one, claude/m]}\n"
               "retry: {backoff_ms: 1}\n%s",
               stand_in_declared(first, "a", of_first), stand_in_declared(second, "b", ""),
               stand_in_declared(second, "claude", "type: anthropic"), closed_port, settings));
}

static void assert_served_by(struct stand_in provider, int caller) {
    stand_in_say(stand_in_hear(provider), provider.url);
    assert_contains(model_reply(caller).body, provider.url);
}

Test(model_routing, a_fault_or_a_refusal_to_serve_falls_back_and_a_bad_request_does_not) {
    start_with_two("", "circuit_breaker: {failures: 0}\n");
    const unsigned statuses[] = { 500, 529, 429, 404, 401 };
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        int caller = model_ask(NULL, "default");
        stand_in_answer(stand_in_hear(first), statuses[i], "", BUSY);
        assert_served_by(second, caller);
    }
    json_t *record = model_record(COUNT_OF(statuses));
    cr_assert_str_eq(text_at(record, "backend"), "b/two");
    cr_assert_eq(json_integer_value(at(record, "attempts")), 2);
    cr_assert_eq(json_integer_value(at(record, "input_tokens")), 10);
    assert_served_by(second, model_ask(NULL, "gone"));

    int caller = model_ask(NULL, "default");
    stand_in_answer(stand_in_hear(first), 400, "", BUSY);
    cr_assert_eq(model_reply(caller).status, 400);
    assert_unasked(second);

    caller = model_ask(NULL, "alone");
    stand_in_answer(stand_in_hear(first), 500, "", BUSY);
    assert_served_by(first, caller);
    caller = model_ask(NULL, "alone");
    stand_in_answer(stand_in_hear(first), 429, "", BUSY);
    cr_assert_eq(model_reply(caller).status, 429);
    assert_unasked(first);
}

Test(model_routing, a_backend_that_cannot_be_sent_the_request_is_passed_over) {
    start_with_two("", "");
    const char *request = "'n':2,'messages':[{'role':'user','content':'Hello'}]}";
    assert_served_by(first,
                     model_post(NULL, CHAT_PATH, "", format("{'model':'mixed',%s", request)));
    int caller = model_post(NULL, CHAT_PATH, "", format("{'model':'unfit',%s", request));
    stand_in_answer(stand_in_hear(first), 429, "", BUSY);
    cr_assert_eq(model_reply(caller).status, 429);
    assert_unasked(second);
}

Test(model_routing, a_conversation_of_several_mebibytes_falls_back_whole) {
    start_with_two("", "");
    const char *text = repeated('x', MiB(6));
    int caller =
        model_post(NULL, CHAT_PATH, "",
                   format("{'model':'default','messages':[{'role':'user','content':'%s'}]}", text));
    stand_in_answer(stand_in_hear(first), 503, "", BUSY);
    struct heard heard = stand_in_hear(second);
    cr_assert(strcmp(text_at(heard.json, "messages.0.content"), text) == 0);
    cr_assert_str_eq(text_at(heard.json, "model"), "two");
    stand_in_say(heard, repeated('y', MiB(1)));
    cr_assert_eq(strlen(text_at(model_reply(caller).json, "choices.0.message.content")), MiB(1));
}

static void assert_streamed_by_second_alone(int caller) {
    struct heard heard = stand_in_hear(second);
    stand_in_stream(heard);
    stand_in_chunk(heard, "'content':'second'");
    stand_in_finish(heard);
    const char *all = stream_until(caller, STREAM_END);
    assert_contains(all, "[DONE]");
    assert_lacks(strstr(all, "\"role\"") + 1, "\"role\"");
    close(caller);
}

Test(model_routing, a_stream_falls_back_until_its_first_token_and_never_after) {
    start_with_two("", "");
    int caller = model_ask_for_stream(NULL, "default");
    struct heard heard = stand_in_hear(first);
    stand_in_stream(heard);
    raw_send(heard.fd, JSON("data: " BUSY "\n\n"));
    assert_streamed_by_second_alone(caller);

    caller = model_ask_for_stream(NULL, "default");
    heard = stand_in_hear(first);
    stand_in_stream(heard);
    stand_in_chunk(heard, "'content':'half'");
    stream_until(caller, "half");
    raw_send(heard.fd, JSON("data: " BUSY "\n\n"));
    assert_contains(stream_until(caller, STREAM_END), "busy");
    assert_unasked(second);
}

Test(model_routing, a_provider_that_is_late_with_its_first_token_is_left) {
    start_with_two("first_token_timeout_ms: 150", "");
    int caller = model_ask_for_stream(NULL, "default");
    struct heard heard = stand_in_hear(first);
    stand_in_stream(heard);
    while (!raw_is_readable(second.listener, 10))
        raw_send(heard.fd, ": still here\n\n");
    assert_streamed_by_second_alone(caller);

    caller = model_ask(NULL, "alone");
    stand_in_hear(first);
    struct reply reply = model_reply(caller);
    cr_assert_eq(reply.status, 504);
    assert_contains(reply.body, "did not answer within 150 ms");
    assert_unasked(first);
}

Test(model_routing, a_backend_that_keeps_failing_is_cut_off_by_its_breaker) {
    start_with_two("circuit_breaker: {failures: 1, open_ms: 60000}", "");
    int caller = model_ask(NULL, "default");
    close(stand_in_hear(first).fd);
    assert_served_by(second, caller);
    cr_assert_eq(TOOLGATE("reload").status, 0);
    assert_served_by(second, model_ask(NULL, "default"));
    assert_unasked(first);
    cr_assert_str_eq(text_at(gateway_status(), "providers.0.status"), "degraded");
    assert_contains(TOOLGATE("status").out, "a/one, for 'default'");

    caller = model_ask(NULL, "alone");
    stand_in_answer(stand_in_hear(first), 500, "", BUSY);
    cr_assert_eq(model_reply(caller).status, 500);
    struct reply reply = model_reply(model_ask(NULL, "alone"));
    cr_assert_eq(reply.status, 503);
    cr_assert_str_eq(text_at(reply.json, "error.code"), "circuit_open");
    cr_assert_gt(strtol(header_of(reply, "Retry-After"), NULL, 10), 1);
}

Test(model_routing, equals_are_balanced_and_a_full_provider_spills_over) {
    start_with_two("max_concurrent_tasks: 2", "");
    for (int i = 0; i < 2; i++) {
        model_ask(NULL, "pair");
        stand_in_hear(first);
        model_ask(NULL, "pair");
        stand_in_hear(second);
    }
    assert_served_by(second, model_ask(NULL, "default"));
    struct reply reply = model_reply(model_post(NULL, MESSAGES_PATH, "", "{'model':'alone'}"));
    cr_assert_eq(reply.status, 529);
    cr_assert_str_eq(text_at(reply.json, "error.type"), "overloaded_error");
    site_configure("drain_timeout_ms: 0\n");
    cr_assert_eq(TOOLGATE("reload").status, 0);
}

Test(model_routing, streams_that_keep_dying_half_way_open_the_breaker) {
    start_with_two("circuit_breaker: {failures: 2, open_ms: 60000}", "");
    for (int i = 0; i < 2; i++) {
        scoped(fd) int caller = model_ask_for_stream(NULL, "default");
        struct heard heard = stand_in_hear(first);
        stand_in_stream(heard);
        stand_in_chunk(heard, "'content':'half'");
        stream_until(caller, "half");
        close(heard.fd);
        stream_until(caller, STREAM_END);
    }
    assert_served_by(second, model_ask(NULL, "default"));
    assert_unasked(first);
}

static bool is_provider(const char *status) {
    return strcmp(text_at(gateway_status(), "providers.0.status"), status) == 0;
}

/* A request without a body. */
static const char *answer_probe(struct stand_in provider, unsigned status) {
    cr_assert(raw_is_readable(provider.listener, 4000), "no probe came");
    struct heard heard = { .fd = accept(provider.listener, NULL, NULL) };
    heard.head = stream_until(heard.fd, "\r\n\r\n");
    stand_in_answer(heard, status, "", "");
    return heard.head;
}

Test(model_routing, a_provider_that_a_call_could_not_reach_is_probed_until_it_is_back) {
    unsigned port;
    first.listener = loopback_reserve(&port);
    first.url = format("http://127.0.0.1:%u", port);
    second = stand_in_open();
    gateway_start(format("providers:\n%s%smodels: {default: [a/one, b/two]}\n",
                         stand_in_declared(first, "a", ""), stand_in_declared(second, "b", "")));
    assert_served_by(second, model_ask(NULL, "default"));
    cr_assert(is_provider("offline"));
    assert_served_by(second, model_ask(NULL, "default"));
    cr_assert_eq(json_integer_value(at(model_record(2), "attempts")), 1);

    cr_assert_eq(listen(first.listener, 8), 0);
    const char *probe = answer_probe(first, 404);
    assert_contains(probe, "HEAD / ");
    assert_lacks(probe, PROVIDER_KEY);
    EVENTUALLY(!is_provider("offline"));
    assert_served_by(first, model_ask(NULL, "default"));
}

static bool has_recovered(void) {
    if (raw_is_readable(first.listener, 0))
        answer_probe(first, 200);
    return is_provider("ready");
}

Test(model_routing, a_provider_whose_health_path_fails_gets_no_call) {
    start_with_two("health: {path: /v1/models}", "");
    const char *probe = answer_probe(first, 503);
    assert_contains(probe, "GET /v1/models ");
    assert_contains(probe, PROVIDER_KEY);
    EVENTUALLY(is_provider("offline"));
    assert_contains(TOOLGATE("status").out, "HTTP status 503");
    assert_served_by(second, model_ask(NULL, "default"));
    cr_assert_eq(model_reply(model_ask(NULL, "alone")).status, 503);

    EVENTUALLY(has_recovered());
    assert_served_by(first, model_ask(NULL, "default"));
    site_configure("providers: {a: {base_url: 'http://127.0.0.1:1', health: {path: x}}}\n");
    assert_contains(CHECK_CONFIG().err, "starts with /");
}
