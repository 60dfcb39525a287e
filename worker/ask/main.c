/* toolgate-ask: what `toolgate agent` becomes. It is no worker but an ordinary client, which makes
 * one request of the gateway's /rpc, and shows the steps and then the answer.
 * Usage: toolgate-ask URL REQUEST CA_FILE CERT CERT_KEY json|text */
#include "common/bounds.h"
#include "common/json/scan.h"
#include "common/json/write.h"
#include "common/text.h"
#include "worker/shared/outbound/outbound.h"
#include "worker/stdio/dial.h"

#include <ev.h>
#include <signal.h>
#include <stdlib.h>

static bool wants_json;

static _Noreturn void leave(int status) {
    exit(fflush(stdout) == 0 ? status : EXIT_FAILURE);
}

/* A model or a tool wrote it, so nothing in it may drive the terminal. */
static void print_lines(FILE *out, struct slice text) {
    scoped(buffer) struct buffer shown = { 0 };
    for (struct slice line; slice_split(&text, '\n', &line);) {
        text_add_printable(&shown, line);
        buffer_add_byte(&shown, '\n');
    }
    fputs(buffer_text(&shown), out);
}

/* Of a string, on one line, until the next call with that buffer. */
static const char *printable(struct slice object, const char *key, struct buffer *shown) {
    scoped(buffer) struct buffer text = { 0 };
    span_unescape(span_member(object, key), &text);
    text_add_printable(shown, buffer_slice(&text));
    return buffer_text(shown);
}

static _Noreturn void fail_with(const char *code, struct slice message, struct slice data) {
    scoped(buffer) struct buffer text = { 0 };
    buffer_format(&text, "toolgate: %s: %.*s", code, SLICE_ARGS(message));
    print_lines(stderr, buffer_slice(&text));
    text.size = 0;
    buffer_add_byte(&text, '{');
    put_string(&text, "message", message);
    if (data.size > strlen("{}"))
        put_json(&text, NULL, slice_after(slice_head(data, data.size - 1), 1));
    else
        put_text(&text, "error_code", code);
    if (wants_json)
        printf("%s}\n", buffer_text(&text));
    leave(EXIT_FAILURE);
}

static void show_pause(struct slice result) {
    scoped(buffer) struct buffer run_id = { 0 };
    fputs("The run has paused. Once an approver has decided on\n", stderr);
    for (struct span_walk each = span_walk(span_member(result, "approvals")); span_next(&each);) {
        scoped(buffer) struct buffer id = { 0 };
        scoped(buffer) struct buffer tool = { 0 };
        fprintf(stderr, "  toolgate approval show %s    # %s\n",
                printable(each.value, "approval_id", &id), printable(each.value, "tool", &tool));
    }
    fprintf(stderr, "go on with\n  toolgate agent resume %s\n",
            printable(result, "run_id", &run_id));
}

static _Noreturn void show_result(struct slice result) {
    bool is_done = span_is(span_member(result, "status"), "success");
    scoped(buffer) struct buffer answer = { 0 };
    span_unescape(span_member(result, "answer"), &answer);
    if (wants_json)
        printf("%.*s\n", SLICE_ARGS(result));
    else if (is_done)
        print_lines(stdout, buffer_slice(&answer));
    else
        show_pause(result);
    if (span_member(result, "out_of_tokens").data)
        fputs("toolgate: the model ran out of tokens, so its answer is cut short\n", stderr);
    leave(is_done ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void show(struct slice text) {
    struct slice message;
    struct error ignored;
    if (!span_scan_envelope(text, &message, &ignored))
        return;
    struct slice error = span_member(message, "error"), params = span_member(message, "params");
    scoped(buffer) struct buffer line = { 0 };
    if (span_member(message, "result").data)
        show_result(span_member(message, "result"));
    if (error.data) {
        scoped(buffer) struct buffer code = { 0 };
        span_unescape(span_member(error, "message"), &line);
        fail_with(printable(span_member(error, "data"), "error_code", &code), buffer_slice(&line),
                  span_member(error, "data"));
    }
    if (params.data && !wants_json)
        fprintf(stderr, "%3.*s  %s\n", SLICE_ARGS(span_member(span_member(params, "step"), "step")),
                printable(params, "message", &line));
}

static void on_event(struct exchange *exchange UNUSED, const struct sse_event *event) {
    show(event->data);
}

static void on_end(struct exchange *exchange, const struct outbound_fault *fault) {
    show(buffer_slice(&exchange->body));
    scoped(buffer) struct buffer why = { 0 };
    if (fault)
        buffer_add_text(&why, fault->message);
    else
        outbound_describe_status(exchange, &why);
    buffer_add_text(&why, exchange->has_events
                              ? "; the run was cut off, and `toolgate audit list` has its steps"
                              : "; is the gateway running there? --url names another address");
    fail_with(exchange->has_events ? "OutcomeUnknown" : "Failed", buffer_slice(&why), SLICE(""));
}

int main(int argc, char **argv) {
    static const struct outbound_handlers handlers = { .on_event = on_event, .on_end = on_end };
    if (argc != 7 || !strstr(argv[1], "://")) {
        fputs("toolgate-ask is started by `toolgate agent`, not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    if (!ev_default_loop(EVFLAG_NOENV | EVFLAG_NOTIMERFD))
        return EXIT_FAILURE;
    outbound_prepare();
    wants_json = strcmp(argv[6], "json") == 0;
    const char *key = getenv("TOOLGATE_KEY");
    scoped(memory) char *url = dial_url(argv[1], "/rpc");
    scoped(buffer) struct buffer headers = { 0 };
    buffer_add_text(&headers, "Content-Type: application/json\nAccept: text/event-stream\n");
    if (key && *key)
        buffer_format(&headers, "Authorization: Bearer %s\n", key);
    struct slice body = slice_of(argv[2]);
    outbound_send(
        &(struct outbound_request){ { .authorities = dial_read_tls_files("agent", argv + 3) },
                                    "POST",
                                    url,
                                    buffer_slice(&headers),
                                    &body,
                                    1,
                                    .max_bytes = MAX_RESULT_BYTES },
        &handlers, &headers);
    ev_run(EV_DEFAULT, 0);
    return EXIT_FAILURE;
}
