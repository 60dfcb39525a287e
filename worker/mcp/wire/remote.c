#include "worker/mcp/wire/remote.h"

#include <stdlib.h>
#include <strings.h>

/* Requests are bounded by whoever makes them; answers to a server that never stops asking are not.
 */
#define MAX_NOTICES 1024
#define MAX_NOTICE_BYTES (4 * MAX_MESSAGE_BYTES)
#define MAX_SHOWN_BODY_BYTES KiB(4)

void wire_prepare_http(void) {
    outbound_prepare();
}

/* A declaration that was copied from another client may well have one of these. */
static bool is_ours_to_send(struct slice line) {
    static const char *const names[] = {
        "Accept:",
        "Accept-Encoding:",
        "Content-Type:",
        "Content-Length:",
        "Expect:",
        "Last-Event-ID:",
        "Mcp-Session-Id:",
        "MCP-Protocol-Version:",
        "Transfer-Encoding:",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (line.size >= strlen(names[i]) && !strncasecmp(line.data, names[i], strlen(names[i])))
            return true;
    return false;
}

static void on_held_too_long(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct remote *remote = OWNER_OF(timer, struct remote, hold);
    remote_release(remote, remote->holder);
}

static void on_overflow(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct wire *wire = &OWNER_OF(timer, struct remote, overflow)->wire;
    struct wire_failure failure = { WIRE_BROKEN,
                                    .message = "the server does not take what it is sent" };
    wire->handlers->on_lost(wire->owner, &failure);
}

void remote_init(struct remote *remote, const struct wire_kind *kind,
                 const struct message_serve *serve, const struct wire_handlers *handlers,
                 void *owner) {
    remote->wire = (struct wire){ kind, handlers, owner };
    remote->serve = serve;
    remote->max_message_bytes = MAX_MESSAGE_BYTES;
    for (struct slice lines = slice_of(serve->headers), line; slice_split(&lines, '\n', &line);)
        if (!is_ours_to_send(line))
            buffer_format(&remote->configured_headers, "%.*s\n", SLICE_ARGS(line));
    TAILQ_INIT(&remote->waiting);
    TAILQ_INIT(&remote->sent);
    ev_init(&remote->hold, on_held_too_long);
    ev_timer_init(&remote->overflow, on_overflow, 0, 0);
}

static void discard(struct post *post) {
    struct remote *remote = post->remote;
    TAILQ_REMOVE(post->is_waiting ? &remote->waiting : &remote->sent, post, link);
    if (post->request) {
        map_remove(&remote->by_request, MAP_KEY(post->request));
    } else {
        remote->notice_count--;
        remote->notice_bytes -= post->size;
    }
    sending_cancel(post->sending);
    drop_bookmark(&post->bookmark);
    drop_buffer(&post->headers);
    drop_buffer(&post->body);
    free(post);
}

/* A last notification, such as a cancellation, is still given its chance to arrive. */
void drop_remote(struct remote *remote) {
    for (struct post *post; (post = TAILQ_FIRST(&remote->sent) ?: TAILQ_FIRST(&remote->waiting));) {
        if (!post->request)
            sending_abandon(take(post->sending));
        discard(post);
    }
    ev_timer_stop(EV_DEFAULT, &remote->hold);
    ev_timer_stop(EV_DEFAULT, &remote->overflow);
    drop_map(&remote->by_request);
    drop_buffer(&remote->configured_headers);
}

void post_free(struct post *post) {
    remote_release(post->remote, post);
    discard(post);
}

void post_fail(struct post *post, const struct wire_failure *failure) {
    struct wire *wire = &post->remote->wire;
    uint64_t request = post->request;
    post_free(post);
    if (request)
        wire->handlers->on_failure(wire->owner, request, failure);
}

void remote_forget(struct wire *wire, uint64_t request, bool was_answered) {
    struct post *post = map_get(&OWNER_OF(wire, struct remote, wire)->by_request, MAP_KEY(request));
    if (!post)
        return;
    if (was_answered)
        sending_abandon(take(post->sending));
    post_free(post);
}

static struct post *post_new(struct remote *remote, const struct outgoing *message) {
    struct post *post = allocate(sizeof *post);
    post->remote = remote;
    post->request = message->request;
    post->is_stateless = message->is_stateless;
    if (message->revision)
        memcpy(post->revision, message->revision,
               strnlen(message->revision, sizeof post->revision - 1));
    for (size_t i = 0; i < message->part_count; i++)
        post->size += message->parts[i].size;
    if (post->request) {
        map_put(&remote->by_request, MAP_KEY(post->request), post);
    } else {
        remote->notice_count++;
        remote->notice_bytes += post->size;
    }
    return post;
}

void remote_send(struct wire *wire, const struct outgoing *message) {
    struct remote *remote = OWNER_OF(wire, struct remote, wire);
    if (!message->request &&
        (remote->notice_count >= MAX_NOTICES || remote->notice_bytes >= MAX_NOTICE_BYTES)) {
        ev_timer_start(EV_DEFAULT, &remote->overflow);
        return;
    }
    struct post *post = post_new(remote, message);
    post->is_waiting = remote->holder != NULL;
    TAILQ_INSERT_TAIL(post->is_waiting ? &remote->waiting : &remote->sent, post, link);
    if (!post->is_waiting) {
        remote->dispatch(post, message);
        return;
    }
    buffer_add_text(&post->headers, message->headers);
    for (size_t i = 0; i < message->part_count; i++)
        buffer_add(&post->body, message->parts[i]);
}

void remote_hold(struct remote *remote, const void *holder, double seconds) {
    remote->holder = holder;
    remote->hold.repeat = seconds;
    ev_timer_again(EV_DEFAULT, &remote->hold);
}

static void send_waiting(struct post *post) {
    struct remote *remote = post->remote;
    TAILQ_REMOVE(&remote->waiting, post, link);
    TAILQ_INSERT_TAIL(&remote->sent, post, link);
    post->is_waiting = false;
    scoped(buffer) struct buffer headers = post->headers;
    scoped(buffer) struct buffer body = post->body;
    post->headers = post->body = (struct buffer){ 0 };
    struct slice whole = buffer_slice(&body);
    remote->dispatch(post, &(struct outgoing){ &whole, 1, .headers = buffer_text(&headers) });
}

void remote_release(struct remote *remote, const void *holder) {
    if (remote->holder != holder)
        return;
    remote_hold(remote, NULL, 0);
    while (!remote->holder && !TAILQ_EMPTY(&remote->waiting))
        send_waiting(TAILQ_FIRST(&remote->waiting));
}

struct sending *remote_exchange(struct remote *remote, uint64_t id, struct outbound_request request,
                                const struct outbound_handlers *handlers, void *owner) {
    static struct buffer headers;
    headers.size = 0;
    buffer_add(&headers, buffer_slice(&remote->configured_headers));
    buffer_add(&headers, request.headers);
    request.headers = buffer_slice(&headers);
    request.route =
        (struct outbound_route){ remote->serve->authorities, .proxy = remote->serve->proxy };
    request.max_bytes = remote->max_message_bytes;
    const struct wire *wire = &remote->wire;
    struct credential_use use = { 0 };
    if (wire->handlers->on_whose_behalf)
        use.behalf = wire->handlers->on_whose_behalf(wire->owner, id);
    return credentials_send(&request, &use, handlers, owner);
}

const struct wire_failure remote_forgotten = { WIRE_FORGOTTEN,
                                               .message = "the server has forgotten the session" };
const struct wire_failure remote_too_large = { WIRE_TOO_LARGE,
                                               .message = "the server's message is over 16 MiB" };

bool remote_is_message(const struct sse_event *event) {
    return event->data.size > 0 && slice_is(event->type, "message");
}

struct slice remote_shown_body(const struct exchange *exchange) {
    return slice_head(buffer_slice(&exchange->body), MAX_SHOWN_BODY_BYTES);
}

struct wire_failure remote_failure(const struct exchange *exchange,
                                   const struct outbound_fault *fault, struct buffer *text) {
    if (fault) {
        enum wire_fault lost = exchange->has_left ? WIRE_BROKEN : WIRE_UNREACHABLE;
        return (struct wire_failure){ fault->is_too_large ? WIRE_TOO_LARGE : lost,
                                      .message = fault->message, .refusal = fault->refusal };
    }
    if (exchange->has_events)
        return (struct wire_failure){ WIRE_BROKEN, .message = "the server ended its stream" };
    outbound_describe_status(exchange, text);
    if (exchange->status / 100 == 2)
        buffer_add_text(text, ", but not in MCP; check the URL");
    return (struct wire_failure){ WIRE_REFUSED, exchange->status, remote_shown_body(exchange),
                                  .message = buffer_text(text) };
}

/* The reference servers, and all that were copied from them, say it with a 400. */
bool remote_is_forgotten(const struct exchange *exchange) {
    static const char *const phrases[] = { "no valid session",  "invalid session",
                                           "unknown session",   "session not found",
                                           "missing session",   "server not initialized",
                                           "no transport found" };
    if (exchange->status != 400)
        return exchange->status == 404;
    scoped(memory) char *body =
        text_format("%.*s", SLICE_ARGS(slice_head(buffer_slice(&exchange->body), 256)));
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strcasestr(body, phrases[i]))
            return true;
    return false;
}
