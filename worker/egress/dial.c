#include "worker/egress/dial.h"

#include "worker/egress/resolver.h"
#include "worker/shared/encoding.h"

#include <errno.h>
#include <ev.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#define PATIENCE_WITH_OTHERS_LEFT_S 2.0
#define PATIENCE_S 30.0
#define MAX_PROXY_ANSWER_BYTES KiB(16)

struct dial {
    const struct destination *to;
    dial_done *done;
    void *owner;

    struct lookup *lookup;
    struct resolved candidates; /* the destination's, or the proxy's */
    size_t tried;
    uint16_t port;
    struct buffer tunnel_request, tunnel_answer;
    const struct message_egress_machine *proxy;
    bool has_no_tunnel;
    char address[ADDRESS_TEXT_SIZE];

    int fd;
    ev_io ready;
    ev_timer patience;
};

static void hang_up(struct dial *dial) {
    ev_io_stop(EV_DEFAULT, &dial->ready);
    ev_timer_stop(EV_DEFAULT, &dial->patience);
    drop_fd(&dial->fd);
}

void dial_abandon(struct dial *dial) {
    if (!dial)
        return;
    hang_up(dial);
    lookup_abandon(dial->lookup);
    drop_buffer(&dial->tunnel_request);
    drop_buffer(&dial->tunnel_answer);
    free(dial);
}

static void end(struct dial *dial, const struct error *why) {
    ev_io_stop(EV_DEFAULT, &dial->ready);
    dial->done(dial->owner, &(struct dialled){ why ? -1 : take_fd(&dial->fd), dial->address, why,
                                               dial->has_no_tunnel ? dial->proxy : NULL });
    dial_abandon(dial);
}

static void end_in_failure(struct dial *dial, const char *what, const char *reason) {
    struct error why;
    error_set(&why, NULL, ERR_IO, "%s %s: %s", dial->proxy ? "egress.proxy" : "it", what, reason);
    end(dial, &why);
}

static void await(struct dial *dial, void (*callback)(struct ev_loop *, ev_io *, int), int event,
                  double seconds) {
    ev_io_stop(EV_DEFAULT, &dial->ready);
    ev_io_init(&dial->ready, callback, dial->fd, event);
    ev_io_start(EV_DEFAULT, &dial->ready);
    dial->patience.repeat = seconds;
    ev_timer_again(EV_DEFAULT, &dial->patience);
}

static void try_next(struct dial *dial, int failure);

static void judge_tunnel(struct dial *dial) {
    const char *answer = buffer_text(&dial->tunnel_answer), *space = strchr(answer, ' ');
    long status =
        strncmp(answer, "HTTP/1.", strlen("HTTP/1.")) == 0 && space ? strtol(space, NULL, 10) : 0;
    scoped(memory) char *reason = text_format(
        "status %ld%s", status, status == 407 ? "; check the user and password in its URL" : "");
    if (status / 100 == 2) {
        end(dial, NULL);
    } else if (dial->to->dialled.port == HTTP_PORT && (status == 403 || status == 405)) {
        dial->has_no_tunnel = true;
        dial->tried--;
        try_next(dial, 0);
    } else {
        end_in_failure(dial, "gave no tunnel", reason);
    }
}

/* A byte at a time, since whatever follows the head is the destination's. */
static void on_tunnel_answer(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED) {
    struct dial *dial = OWNER_OF(watcher, struct dial, ready);
    struct buffer *answer = &dial->tunnel_answer;
    char byte;
    ssize_t size;
    while ((size = recv(dial->fd, &byte, 1, 0)) == 1 && answer->size < MAX_PROXY_ANSWER_BYTES) {
        if (byte != '\r')
            buffer_add_byte(answer, byte);
        if (slice_ends_with(buffer_slice(answer), SLICE("\n\n"))) {
            judge_tunnel(dial);
            return;
        }
    }
    if (size >= 0 || errno != EAGAIN)
        end_in_failure(dial, "gave no tunnel", "its answer broke off, or was too long");
}

static void on_connected(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED) {
    struct dial *dial = OWNER_OF(watcher, struct dial, ready);
    struct slice request = buffer_slice(&dial->tunnel_request);
    int failure = 0;
    getsockopt(dial->fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof failure });
    if (failure)
        try_next(dial, failure);
    else if (!dial->proxy || dial->has_no_tunnel)
        end(dial, NULL);
    else if (send(dial->fd, request.data, request.size, 0) != (ssize_t)request.size)
        try_next(dial, EPIPE);
    else
        await(dial, on_tunnel_answer, EV_READ, PATIENCE_S);
}

static bool begin_connecting(struct dial *dial, const struct address *address) {
    union socket_address far;
    socklen_t size = endpoint_to_socket(&(struct endpoint){ *address, dial->port }, &far);
    if (!dial->proxy)
        address_format(address, dial->address);
    dial->fd = socket(far.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return dial->fd >= 0 &&
           setsockopt(dial->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) == 0 &&
           setsockopt(dial->fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int)) == 0 &&
           (connect(dial->fd, &far.any, size) == 0 || errno == EINPROGRESS);
}

static void try_next(struct dial *dial, int failure) {
    for (; dial->tried < dial->candidates.count; failure = errno) {
        hang_up(dial);
        dial->tunnel_answer.size = 0;
        if (begin_connecting(dial, &dial->candidates.addresses[dial->tried++])) {
            await(dial, on_connected, EV_WRITE,
                  dial->tried < dial->candidates.count ? PATIENCE_WITH_OTHERS_LEFT_S : PATIENCE_S);
            return;
        }
    }
    end_in_failure(dial, "could not be reached", strerror(failure));
}

/* The families take turns, since often only one of them works. */
static void try_all(struct dial *dial) {
    struct address *all = dial->candidates.addresses;
    for (size_t i = 1; i < dial->candidates.count; i++)
        for (size_t j = i; j < dial->candidates.count; j++)
            if (address_is_v4(&all[j]) != address_is_v4(&all[i - 1])) {
                struct address other = all[j];
                all[j] = all[i];
                all[i] = other;
                break;
            }
    try_next(dial, 0);
}

static void on_proxy_resolved(void *owner, const struct resolved *found) {
    struct dial *dial = owner;
    dial->lookup = NULL;
    dial->candidates = *found;
    if (found->count > 0)
        try_all(dial);
    else
        end_in_failure(dial, "has no address", found->failure);
}

/* By name, which is what a proxy's own rules are about. */
static void ask_proxy(struct dial *dial, const struct message_egress_machine *proxy) {
    struct buffer *request = &dial->tunnel_request;
    scoped(buffer) struct buffer target = { 0 };
    host_describe(dial->to->host, dial->to->dialled.port, &target);
    buffer_format(request, "CONNECT %.*s HTTP/1.1\r\nHost: %.*s\r\n", SLICE_ARGS(target),
                  SLICE_ARGS(target));
    if (proxy->proxy_credentials.size > 0) {
        buffer_add_text(request, "Proxy-Authorization: Basic ");
        base64_add(request, proxy->proxy_credentials);
        buffer_add_text(request, "\r\n");
    }
    buffer_add_text(request, "\r\n");
    dial->proxy = proxy;
    dial->port = (uint16_t)proxy->proxy_port;
    dial->address[0] = '\0';
    dial->lookup = lookup_start(proxy->proxy_host, on_proxy_resolved, dial);
}

/* A proxy chooses among a name's addresses for itself, so for one, all of them must pass. */
static void on_resolved(void *owner, const struct resolved *found) {
    struct dial *dial = owner;
    struct resolved *allowed = &dial->candidates;
    struct error why;
    dial->lookup = NULL;
    for (size_t i = 0; i < found->count; i++)
        if (reach_allows_address(dial->to, &found->addresses[i], &why))
            allowed->addresses[allowed->count++] = found->addresses[i];
        else
            address_format(&found->addresses[i], dial->address);
    const struct message_egress_machine *proxy =
        reach_proxy(dial->to, allowed->count ? allowed->addresses : NULL);
    bool is_refused = found->count > 0 ? allowed->count < (proxy ? found->count : 1)
                                       : proxy && !reach_allows_unresolved(dial->to, &why);
    if (is_refused)
        end(dial, &why);
    else if (proxy)
        ask_proxy(dial, proxy);
    else if (found->count > 0)
        try_all(dial);
    else
        end_in_failure(dial, "has no address", found->failure);
}

/* The first time, for an address that needs no look-up, it only stands for a turn of the loop. */
static void on_patience_over(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct dial *dial = OWNER_OF(timer, struct dial, patience);
    if (dial->tried > 0)
        try_next(dial, ETIMEDOUT);
    else
        on_resolved(dial, &(struct resolved){ { dial->to->dialled.address }, .count = 1 });
}

struct dial *dial_start(const struct destination *to, dial_done *done, void *owner) {
    struct dial *dial = allocate(sizeof *dial);
    *dial = (struct dial){ to, done, owner, .port = to->dialled.port, .fd = -1 };
    ev_init(&dial->patience, on_patience_over);
    if (to->is_named)
        dial->lookup = lookup_start(to->host, on_resolved, dial);
    else
        ev_feed_event(EV_DEFAULT, &dial->patience, EV_TIMER);
    return dial;
}
