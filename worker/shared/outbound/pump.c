#include "worker/shared/outbound/pump.h"

#include "common/map.h"

#include <ev.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_KEPT_CONNECTIONS 256L

struct watched {
    ev_io io;
    int fd;
    bool is_connection; /* or else the resolver's */
    bool is_idle;
};

static CURLM *multi;
static ev_timer timer;
static struct map by_fd;
static void (*on_worked)(void);

static void work(curl_socket_t fd, int events) {
    int running;
    curl_multi_socket_action(multi, fd, events, &running);
    on_worked();
}

/* An idle connection has nothing to say but goodbye. Some versions of libcurl take a TLS alert or
 * a last 408 for a sign of life, and would lose a request to it; a bare end they understand. */
static void retire(struct watched *watched) {
    char unread[4096];
    ev_io_stop(EV_DEFAULT, &watched->io);
    shutdown(watched->fd, SHUT_RDWR);
    while (recv(watched->fd, unread, sizeof unread, MSG_DONTWAIT) > 0)
        continue;
}

static void on_ready(struct ev_loop *loop UNUSED, ev_io *io, int events) {
    struct watched *watched = OWNER_OF(io, struct watched, io);
    if (watched->is_idle)
        retire(watched);
    else
        work(watched->fd,
             (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static struct watched *watch(int fd) {
    struct watched *watched = map_get(&by_fd, MAP_KEY(fd));
    if (watched)
        return watched;
    watched = allocate(sizeof *watched);
    watched->fd = fd;
    ev_io_init(&watched->io, on_ready, fd, 0);
    map_put(&by_fd, MAP_KEY(watched->fd), watched);
    return watched;
}

static void unwatch(int fd) {
    struct watched *watched = map_get(&by_fd, MAP_KEY(fd));
    if (!watched)
        return;
    ev_io_stop(EV_DEFAULT, &watched->io);
    map_remove(&by_fd, MAP_KEY(fd));
    free(watched);
}

/* A connection is read from while idle too, so a call changes nothing in the kernel's watch list.
 */
static int on_interest(CURL *easy UNUSED, curl_socket_t fd, int what, void *unused UNUSED,
                       void *assigned UNUSED) {
    struct watched *watched = watch(fd);
    watched->is_idle = what == CURL_POLL_REMOVE;
    if (watched->is_idle && !watched->is_connection) {
        unwatch(fd);
        return 0;
    }
    int events = watched->is_idle
                     ? EV_READ
                     : (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0);
    if (ev_is_active(&watched->io) && (watched->io.events & (EV_READ | EV_WRITE)) == events)
        return 0;
    ev_io_stop(EV_DEFAULT, &watched->io);
    ev_io_set(&watched->io, fd, events);
    ev_io_start(EV_DEFAULT, &watched->io);
    return 0;
}

static int on_opened(void *unused UNUSED, curl_socket_t fd, curlsocktype purpose UNUSED) {
    watch(fd)->is_connection = true;
    return CURL_SOCKOPT_OK;
}

static int on_closing(void *unused UNUSED, curl_socket_t fd) {
    unwatch(fd);
    return close(fd);
}

static void on_timer(struct ev_loop *loop UNUSED, ev_timer *unused UNUSED, int events UNUSED) {
    work(CURL_SOCKET_TIMEOUT, 0);
}

static int on_timeout_wanted(CURLM *unused UNUSED, long ms, void *data UNUSED) {
    ev_timer_stop(EV_DEFAULT, &timer);
    if (ms >= 0) {
        ev_timer_set(&timer, (double)ms / 1000, 0);
        ev_timer_start(EV_DEFAULT, &timer);
    }
    return 0;
}

CURLM *pump_start(void (*after_work)(void)) {
    on_worked = after_work;
    ev_init(&timer, on_timer);
    /* The timer starts new requests, which must first hear of every connection that has ended. */
    ev_set_priority(&timer, EV_MINPRI);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(multi = curl_multi_init()))
        abort();
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_interest);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timeout_wanted);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, MAX_KEPT_CONNECTIONS);
    return multi;
}

void pump_adopt(CURL *easy) {
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_opened);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, on_closing);
}
