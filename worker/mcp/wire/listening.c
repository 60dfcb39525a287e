/* Keeps open the stream on which a Streamable HTTP server speaks outside any request. */
#include "worker/mcp/wire/streamable.h"

#define STEADY_SECONDS 10. /* a stream that lasted this long was no failure */

static void on_listening_head(struct exchange *exchange) {
    struct streamable *self = exchange->owner;
    if (exchange->has_events)
        self->opened_at = ev_now(EV_DEFAULT);
    remote_release(&self->remote, &self->listening);
}

static void on_listening_event(struct exchange *exchange, const struct sse_event *event) {
    struct wire *wire = &((struct streamable *)exchange->owner)->remote.wire;
    if (remote_is_message(event) && !event->is_too_large)
        wire->handlers->on_message(wire->owner, event->data, 0);
}

static bool may_pass(unsigned status) {
    return status == 408 || status == 409 || status == 429 || (status >= 500 && status != 501);
}

static void on_listening_time(struct ev_loop *loop, ev_timer *timer, int events);

/* A server that has never given this stream has none, whatever status it says so with. */
static void on_listening_end(struct exchange *exchange, const struct outbound_fault *fault) {
    struct streamable *self = exchange->owner;
    self->listening = NULL;
    remote_release(&self->remote, &self->listening);
    bookmark_update(&self->bookmark, exchange);
    if (exchange->has_events && ev_now(EV_DEFAULT) - self->opened_at > STEADY_SECONDS)
        self->bookmark.fruitless = 0;
    if (!fault && !exchange->has_events && !may_pass(exchange->status)) {
        if (!self->opened_at)
            return;
        if (self->session_id.size > 0 && remote_is_forgotten(exchange) &&
            streamable_lose_session(self))
            return;
        self->bookmark.last_id.size = 0; /* which may be what it objects to */
    }
    bookmark_wait(&self->bookmark, on_listening_time);
}

void streamable_begin_listening(struct streamable *self) {
    static const struct outbound_handlers handlers = { .on_head = on_listening_head,
                                                       .on_event = on_listening_event,
                                                       .on_end = on_listening_end };
    self->listening = streamable_get(self, 0, &self->bookmark, &handlers, self);
}

static void on_listening_time(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    streamable_begin_listening(OWNER_OF(timer, struct streamable, bookmark.timer));
}
