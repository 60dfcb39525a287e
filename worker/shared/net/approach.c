#include "worker/shared/net/approach.h"

#include <errno.h>
#include <netinet/tcp.h>

#define PATIENCE_WITH_OTHERS_LEFT_S 2.0

static void stop_waiting(struct approach *approach) {
    ev_io_stop(EV_DEFAULT, &approach->ready);
    ev_timer_stop(EV_DEFAULT, &approach->patience);
}

void approach_hang_up(struct approach *approach) {
    stop_waiting(approach);
    drop_fd(&approach->fd);
}

void approach_await(struct approach *approach, void (*callback)(struct ev_loop *, ev_io *, int),
                    int event, double seconds) {
    stop_waiting(approach);
    ev_io_init(&approach->ready, callback, approach->fd, event);
    ev_io_start(EV_DEFAULT, &approach->ready);
    approach->patience.repeat = seconds;
    ev_timer_again(EV_DEFAULT, &approach->patience);
}

static void on_connected(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED) {
    struct approach *approach = OWNER_OF(watcher, struct approach, ready);
    int failure = 0;
    getsockopt(approach->fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof failure });
    stop_waiting(approach);
    if (failure)
        approach_try_next(approach, failure);
    else
        approach->done(approach, 0);
}

static bool begin_connecting(struct approach *approach, const struct address *address) {
    union socket_address far;
    socklen_t size = endpoint_to_socket(&(struct endpoint){ *address, approach->port }, &far);
    int fd = approach->fd =
        socket(far.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) == 0 &&
           setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int)) == 0 &&
           (connect(fd, &far.any, size) == 0 || errno == EINPROGRESS);
}

void approach_try_next(struct approach *approach, int failure) {
    const struct resolved *all = &approach->candidates;
    for (; approach->tried < all->count; failure = errno) {
        approach_hang_up(approach);
        if (begin_connecting(approach, &all->addresses[approach->tried++])) {
            approach_await(approach, on_connected, EV_WRITE,
                           approach->tried < all->count ? PATIENCE_WITH_OTHERS_LEFT_S
                                                        : APPROACH_PATIENCE_S);
            return;
        }
    }
    approach_hang_up(approach);
    approach->done(approach, failure ?: EHOSTUNREACH);
}

/* The families take turns, since often only one of them works. */
void approach_try_all(struct approach *approach) {
    struct address *all = approach->candidates.addresses;
    for (size_t i = 1; i < approach->candidates.count; i++)
        for (size_t j = i; j < approach->candidates.count; j++)
            if (address_is_v4(&all[j]) != address_is_v4(&all[i - 1])) {
                struct address other = all[j];
                all[j] = all[i];
                all[i] = other;
                break;
            }
    approach_try_next(approach, 0);
}

static void on_patience_over(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    approach_try_next(OWNER_OF(timer, struct approach, patience), ETIMEDOUT);
}

void approach_init(struct approach *approach, void (*done)(struct approach *, int failure)) {
    *approach = (struct approach){ .fd = -1, .done = done };
    ev_init(&approach->patience, on_patience_over);
}
