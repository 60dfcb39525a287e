#include "supervisor/entries/listener.h"

#include "common/url.h"
#include "supervisor/log.h"
#include "supervisor/service/sockets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <netdb.h>
#include <unistd.h>

#define MAX_OWN_HOSTS_BYTES KiB(32)

/* As in a URL or a Host header. */
static void add_host(const union socket_address *address, struct buffer *out) {
    char text[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET)
        buffer_add_text(out, inet_ntop(AF_INET, &address->v4.sin_addr, text, sizeof text));
    else
        buffer_format(out, "[%s]", inet_ntop(AF_INET6, &address->v6.sin6_addr, text, sizeof text));
}

static void describe(struct listener *listener) {
    union socket_address address = { 0 };
    getsockname(listener->fd, &address.any, &(socklen_t){ sizeof address });
    bool is_v4 = address.any.sa_family == AF_INET;
    listener->is_loopback = endpoint_from_socket(&address.any, &listener->endpoint) &&
                            address_classify(&listener->endpoint.address).kind == ADDRESS_LOOPBACK;
    if (is_v4 && address.v4.sin_addr.s_addr == INADDR_ANY)
        address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    else if (!is_v4 && IN6_IS_ADDR_UNSPECIFIED(&address.v6.sin6_addr))
        address.v6.sin6_addr = in6addr_loopback;

    scoped(buffer) struct buffer host = { 0 };
    add_host(&address, &host);
    snprintf(listener->url, sizeof listener->url, "%s://%s:%u",
             listener->is_secure ? "https" : "http", buffer_text(&host),
             ntohs(is_v4 ? address.v4.sin_port : address.v6.sin6_port));
}

static int listen_at(const struct addrinfo *address, uint64_t port) {
    int kept = sockets_take_kept(address);
    if (kept >= 0)
        return kept;
    sockets_release_kept(port);
    scoped(fd) int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        return -1;
    sockets_keep(fd);
    return take_fd(&fd);
}

bool listener_open(const char *host, uint64_t port, const char *section, struct listener *listener,
                   struct error *err) {
    char service[24];
    snprintf(service, sizeof service, "%" PRIu64, port);
    host = strcmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *found;
    int status = getaddrinfo(host, service, &hints, &found);
    if (status == 0) {
        listener->fd = listen_at(found, port);
        freeaddrinfo(found);
    }
    if (status != 0 || (listener->fd < 0 && errno == EADDRNOTAVAIL))
        return fail(err, ERR_CONFIG,
                    "cannot listen on '%s': %s; set `%shost` to one of this machine's addresses",
                    host, status ? gai_strerror(status) : strerror(errno), section);
    if (listener->fd < 0)
        return fail(err, ERR_IO, "cannot listen on %s port %s: %m; set another `%sport`", host,
                    service, section);
    describe(listener);
    return true;
}

void listener_adopt(int fd, const char *host, uint64_t port, const char *section,
                    struct listener *listener) {
    listener->fd = fd;
    describe(listener);
    if ((port && listener->endpoint.port != port) ||
        listener->is_loopback != host_is_loopback(host))
        log_say(
            LEVEL_WARN,
            "the socket unit chose %s, so `%shost` and `%sport` have no effect; make them agree",
            listener->url, section, section);
}

void listener_add_own_hosts(const char *host, struct buffer *out) {
    buffer_add_text(out, "localhost\n127.0.0.1\n[::1]\n");
    buffer_format(out, strchr(host, ':') ? "[%s]\n" : "%s\n", host);
    char name[HOST_NAME_MAX + 1] = "";
    if (gethostname(name, sizeof name - 1) == 0)
        buffer_format(out, "%s\n", name);

    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0)
        return;
    for (struct ifaddrs *at = interfaces; at && out->size < MAX_OWN_HOSTS_BYTES;
         at = at->ifa_next) {
        const union socket_address *address = (const union socket_address *)at->ifa_addr;
        if (address && (address->any.sa_family == AF_INET || address->any.sa_family == AF_INET6)) {
            add_host(address, out);
            buffer_add_byte(out, '\n');
        }
    }
    freeifaddrs(interfaces);
}
