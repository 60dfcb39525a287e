#include "worker/model/inquiry.h"

#include "common/json/scan.h"
#include "worker/model/authors.h"
#include "worker/model/failure.h"
#include "worker/model/provider.h"

#define MAX_ANSWER_BYTES MiB(64) /* a batch of embeddings */
#define MAX_HELD_PREAMBLE_BYTES MiB(1)

static void wait_for(struct model_call *call, uint64_t ms) {
    call->patience.repeat = (double)ms / 1000;
    ev_timer_again(EV_DEFAULT, &call->patience);
}

void inquiry_stop(struct model_call *call) {
    ev_timer_stop(EV_DEFAULT, &call->patience);
    outbound_cancel(take(call->http));
}

static bool has_begun(const struct model_call *call) {
    return exchange_is_streamed(call->translation) && exchange_has_token(call->translation);
}

static void on_patience_over(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct model_call *call = OWNER_OF(timer, struct model_call, patience);
    const char *what = has_begun(call)                           ? "was silent for"
                       : exchange_is_streamed(call->translation) ? "sent no token within"
                                                                 : "did not answer within";
    failure_end(call, (struct failure){ ERR_TIMEOUT, 504, .should_retry = true }, "%s %.0f ms",
                what, timer->repeat * 1000);
}

/* Once a byte has gone out no other backend can be tried, so a preamble waits for its first token.
 */
void inquiry_pass_on(struct model_call *call) {
    bool is_held = call->has_fallback && !call->has_sent_events && !has_begun(call) &&
                   call->output.size < MAX_HELD_PREAMBLE_BYTES;
    if (!exchange_is_streamed(call->translation) || is_held)
        return;
    if (!model_call_send_events(call)) {
        outbound_pause(call->http);
        ev_timer_stop(EV_DEFAULT, &call->patience);
        return;
    }
    outbound_resume(call->http);
    if (!ev_is_active(&call->patience))
        wait_for(call, provider.told.idle_ms);
}

/* A translated request asks that nothing be stored, and cannot name what is. */
static bool may_be_stored(const struct model_call *call) {
    return call->plan.caller == &responses_dialect && call->plan.provider == &responses_dialect;
}

static void add_output(struct model_call *call, struct buffer *fresh) {
    scoped(buffer) struct buffer spare = { 0 };
    if (may_be_stored(call))
        authors_note(buffer_slice(fresh), call->caller);
    if (exchange_is_streamed(call->translation))
        fragments_sift(&call->fragments, &provider.mask, fresh,
                       exchange_is_complete(call->translation));
    struct slice text = buffer_slice(fresh);
    struct slice masked = exchange_is_streamed(call->translation) || text.size == 0
                              ? mask_text(&provider.mask, text, &spare)
                              : mask_json(&provider.mask, text, &spare);
    if (masked.data != text.data || call->output.data) {
        buffer_add(&call->output, masked);
        return;
    }
    call->output = *fresh;
    *fresh = (struct buffer){ 0 };
}

static bool is_success(const struct exchange *http) {
    return http->status >= 200 && http->status < 300;
}

static void on_head(struct exchange *http) {
    struct model_call *call = http->owner;
    struct slice type = outbound_header(http, "Content-Type"), events = SLICE("text/event-stream");
    call->hears_events = is_success(http) && type.size >= events.size &&
                         strncasecmp(type.data, events.data, events.size) == 0;
}

static void conclude(struct model_call *call) {
    scoped(buffer) struct buffer fresh = { 0 };
    struct error err;
    bool is_whole =
        call->hears_events
            ? exchange_end(call->translation, &fresh, &err)
            : exchange_whole(call->translation, buffer_slice(&call->http->body), &fresh, &err);
    if (!is_whole) {
        failure_of_answer(call, &err);
        return;
    }
    add_output(call, &fresh);
    outbound_abandon(take(call->http));
    model_call_end(call, (struct outcome){ 0 });
}

static void on_body(struct exchange *http) {
    struct model_call *call = http->owner;
    if (!call->hears_events)
        return;
    scoped(buffer) struct buffer fresh = { 0 };
    struct error err;
    bool is_sound = exchange_feed(call->translation, buffer_slice(&http->body), &fresh, &err);
    buffer_consume(&http->body, http->body.size);
    add_output(call, &fresh);
    if (!is_sound) {
        failure_of_answer(call, &err);
    } else if (exchange_is_complete(call->translation)) {
        conclude(call);
    } else {
        model_call_report_usage(call);
        if (has_begun(call))
            wait_for(call, provider.told.idle_ms);
        inquiry_pass_on(call);
    }
}

static void on_end(struct exchange *http, const struct outbound_fault *fault) {
    struct model_call *call = http->owner;
    if (http->status && !is_success(http))
        failure_of_status(call, http);
    else if (fault)
        failure_of_transport(call, http, fault);
    else
        conclude(call);
}

static void send_request(struct model_call *call, struct slice body) {
    static const struct outbound_handlers handlers = { on_head, on_body, .on_end = on_end };
    static struct buffer url, headers;
    url.size = headers.size = 0;
    provider_add_url(&call->plan, &url);
    provider_add_headers(&call->plan, call->context, &headers);
    trace_add_headers(&call->trace, call->trace_state, &headers);
    call->http =
        outbound_send(&(struct outbound_request){ .route = { provider.told.authorities,
                                                             .proxy = provider.told.proxy },
                                                  .method = "POST",
                                                  .url = buffer_text(&url),
                                                  .headers = buffer_slice(&headers),
                                                  .parts = &body,
                                                  .part_count = 1,
                                                  .max_bytes = MAX_ANSWER_BYTES,
                                                  .is_repeatable = true },
                      &handlers, call);
}

/* Of a body that exchange_open has taken. */
static struct slice object_in(struct slice body) {
    return span_first(
        slice_after(body, (size_t)((const char *)memchr(body.data, '{', body.size) - body.data)));
}

void inquiry_begin(struct model_call *call, struct slice body) {
    scoped(buffer) struct buffer request = { 0 };
    struct error err;
    call->translation = exchange_open(&call->plan, body, &request, &err);
    if (!call->translation ||
        (may_be_stored(call) && !authors_allow(object_in(body), call->caller, &err))) {
        failure_of_request(call, &err);
        return;
    }
    bool is_streamed = exchange_is_streamed(call->translation);
    if (is_streamed && !call->takes_events) {
        error_set(&err, NULL, ERR_PARSE, "this call cannot be streamed; leave 'stream' out");
        failure_of_request(call, &err);
        return;
    }
    send_request(call, buffer_slice(&request));
    model_call_report_usage(call);
    ev_init(&call->patience, on_patience_over);
    wait_for(call, is_streamed ? provider.told.first_token_ms : provider.told.answer_ms);
}
