#include "supervisor/service/sockets.h"

#include "sandbox/network/address.h"
#include "supervisor/service/notify.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_PASSED_FD 3
#define MAX_PASSED 8
#define KEPT_NAME "toolgate-kept"

static int given[FRONT_COUNT] = { -1, -1 };
static int held[FRONT_COUNT] = { -1, -1 };
static int kept[MAX_PASSED];
static size_t kept_count;

static bool option_is(int fd, int option, int wanted) {
    int value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){ sizeof value }) == 0 &&
           value == wanted;
}

static bool is_tcp_listener(int fd) {
    return option_is(fd, SO_PROTOCOL, IPPROTO_TCP) && option_is(fd, SO_ACCEPTCONN, 1);
}

static bool inherit(int fd, struct slice name, struct error *err) {
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    if (slice_is(name, KEPT_NAME)) {
        kept[kept_count++] = fd;
        return true;
    }
    if (!is_tcp_listener(fd))
        return fail(err, ERR_CONFIG,
                    "passed descriptor %d is not a listening TCP socket; in the socket unit, write "
                    "ListenStream=ADDRESS:PORT and Accept=no",
                    fd);
    bool is_for_people = slice_is(name, "admin") || given[FRONT_FOR_AGENTS] >= 0;
    int *place = &given[is_for_people ? FRONT_FOR_PEOPLE : FRONT_FOR_AGENTS];
    if (*place >= 0)
        return fail(err, ERR_CONFIG,
                    "too many sockets were passed; list one for agents, then one for people");
    *place = fd;
    return true;
}

bool sockets_inherit(struct error *err) {
    uint64_t count = getenv("LISTEN_PID") ? manager_number("LISTEN_FDS", "LISTEN_PID") : 0;
    struct slice names = slice_of(getenv("LISTEN_FDNAMES"));
    for (int i = 0; i < (int)MIN(count, MAX_PASSED); i++) {
        struct slice name;
        if (!inherit(FIRST_PASSED_FD + i, slice_split(&names, ':', &name) ? name : SLICE(""), err))
            return false;
    }
    return true;
}

int sockets_given(enum front_audience audience) {
    return given[audience];
}

int sockets_take_kept(const struct addrinfo *address) {
    for (size_t i = 0; i < kept_count; i++) {
        union socket_address own;
        socklen_t size = sizeof own;
        if (is_tcp_listener(kept[i]) && getsockname(kept[i], &own.any, &size) == 0 &&
            size == address->ai_addrlen && memcmp(&own, address->ai_addr, size) == 0)
            return take_fd(&kept[i]);
    }
    return -1;
}

/* Shutting a socket down frees its port at once, and the manager drops one that has hung up. */
void sockets_release_kept(uint64_t port) {
    for (size_t i = 0; i < kept_count; i++) {
        struct endpoint own;
        if (endpoint_of_socket(kept[i], &own) && (port == 0 || own.port == port)) {
            shutdown(kept[i], SHUT_RDWR);
            drop_fd(&kept[i]);
        }
    }
}

void sockets_keep(int fd) {
    notify_keep(fd, KEPT_NAME);
}

void sockets_hold(enum front_audience audience, int fd) {
    held[audience] = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_PASSED_FD + FRONT_COUNT);
}

static void set_number(const char *variable, int number) {
    scoped(memory) char *text = text_format("%d", number);
    setenv(variable, text, true);
}

void sockets_pass_on(void) {
    static const char *const given_names[FRONT_COUNT] = { "agents", "admin" };
    scoped(buffer) struct buffer names = { 0 };
    int count = 0;
    for (size_t i = 0; i < FRONT_COUNT; i++)
        if (held[i] >= 0 && dup2(held[i], FIRST_PASSED_FD + count) >= 0)
            buffer_format(&names, "%s%s", count++ ? ":" : "",
                          given[i] >= 0 ? given_names[i] : KEPT_NAME);
    set_number("LISTEN_PID", getpid());
    set_number("LISTEN_FDS", count);
    setenv("LISTEN_FDNAMES", buffer_text(&names), true);
}
