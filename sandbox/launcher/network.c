#include "sandbox/launcher/network.h"

#include "common/ipc/descriptors.h"
#include "sandbox/confine/namespaces.h"
#include "sandbox/launcher/routes.h"
#include "sandbox/launcher/syscalls.h"

#include <errno.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define DNS_PORT 53
#define QUIETLY (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define TCP_SEQUENCE_AT 4
#define TCP_FLAGS_AT 13

struct parcel {
    char kinds[MAX_PASSED_FDS];
    int fds[MAX_PASSED_FDS];
    size_t count;
};

static void drop_parcel(struct parcel *parcel) {
    while (parcel->count > 0)
        drop_fd(&parcel->fds[--parcel->count]);
}

static bool pack(struct parcel *parcel, enum door_socket kind, int fd) {
    if (fd < 0)
        return false;
    parcel->kinds[parcel->count] = (char)kind;
    parcel->fds[parcel->count++] = fd;
    return true;
}

static bool hand_over(int door, const struct parcel *parcel) {
    return send_with_fds(door, (struct slice){ parcel->kinds, parcel->count }, parcel->fds,
                         parcel->count) > 0;
}

static bool turn_on(int fd, int level, int option) {
    return setsockopt(fd, level, option, &(int){ 1 }, sizeof(int)) == 0;
}

static int open_bound(int type, struct endpoint at) {
    union socket_address address;
    socklen_t size = endpoint_to_socket(&at, &address);
    scoped(fd) int fd = socket(address.any.sa_family, type | QUIETLY, 0);
    return fd >= 0 && turn_on(fd, IPPROTO_IP, IP_FREEBIND) && bind(fd, &address.any, size) == 0
               ? take_fd(&fd)
               : -1;
}

static int open_resolver(void) {
    scoped(fd) int fd = open_bound(SOCK_DGRAM, (struct endpoint){ address_of_v4(0), DNS_PORT });
    return fd >= 0 && turn_on(fd, IPPROTO_IP, IP_PKTINFO) ? take_fd(&fd) : -1;
}

static int listen_at(struct endpoint at) {
    scoped(fd) int fd = open_bound(SOCK_STREAM, at);
    /* Nothing is lost on loopback, and a host's BBR would pace it all the same. */
    setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
    return fd >= 0 && turn_on(fd, IPPROTO_TCP, TCP_NODELAY) && listen(fd, SOMAXCONN) == 0
               ? take_fd(&fd)
               : -1;
}

/* In a new network, an IPv6 socket takes IPv4 too. */
static int listen_everywhere(uint16_t port) {
    int fd = listen_at((struct endpoint){ .port = port });
    return fd < 0 && errno == EAFNOSUPPORT ? listen_at((struct endpoint){ address_of_v4(0), port })
                                           : fd;
}

/* Only the answer to a first segment has a sequence number of 0. IPv6 comes without its header. */
static int watch_resets(int family) {
    struct sock_filter steps[] = {
        BPF_STMT(family == AF_INET ? BPF_LDX | BPF_B | BPF_MSH : BPF_LDX | BPF_IMM, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, TCP_FLAGS_AT),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_RST | TH_ACK, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_IND, TCP_SEQUENCE_AT),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT16_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = { COUNT_OF(steps), steps };
    scoped(fd) int fd = socket(family, SOCK_RAW | QUIETLY, IPPROTO_TCP);
    return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0
               ? take_fd(&fd)
               : -1;
}

static bool watch_refusals(struct parcel *parcel, int family, int icmp) {
    return pack(parcel, DOOR_RESETS, watch_resets(family)) &&
           pack(parcel, DOOR_BOUNCES,
                (int)AS_BUILDER(socket, family, SOCK_RAW | QUIETLY, icmp, 0, 0));
}

static bool open_sockets(struct network_rules rules, struct parcel *parcel) {
    uint16_t ports[MAX_EARLY_PORTS];
    size_t count;
    door_early_ports(rules, ports, &count);
    for (size_t i = 0; i < count; i++)
        if (!pack(parcel, DOOR_LISTENER, listen_everywhere(ports[i])))
            return false;
    return pack(parcel, DOOR_RESOLVER, open_resolver()) &&
           watch_refusals(parcel, AF_INET, IPPROTO_ICMP) &&
           (watch_refusals(parcel, AF_INET6, IPPROTO_ICMPV6) || errno == EAFNOSUPPORT);
}

bool network_can_be_built(struct error *err) {
    return (identity_capabilities() & NETWORK_CAPABILITIES) == NETWORK_CAPABILITIES ||
           fail(err, ERR_SANDBOX,
                "to give a sandbox a network, root needs CAP_NET_ADMIN, CAP_NET_RAW and "
                "CAP_NET_BIND_SERVICE; grant them (a container's --cap-add, systemd's "
                "CapabilityBoundingSet), or run toolgated as an ordinary user");
}

bool network_build(struct network_rules rules, int doors[2], struct error *err) {
    scoped(parcel) struct parcel parcel = { 0 };
    if (AS_BUILDER(unshare, CLONE_NEWNET, 0, 0, 0, 0) < 0)
        return namespaces_refused("make a sandbox's network", err);
    if (!routes_make_all_local())
        return fail(err, ERR_SANDBOX, "cannot set up the sandbox's loopback device: %m");
    return (open_sockets(rules, &parcel) &&
            socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, doors) == 0 &&
            hand_over(doors[0], &parcel)) ||
           fail(err, ERR_SANDBOX, "cannot open the sockets of the sandbox's network: %m");
}

/* The whole port, unless a server of the tool's has it on the sandbox's own loopback. */
void network_open_port(int door, const struct endpoint *dialled) {
    static size_t opened;
    scoped(parcel) struct parcel parcel = { 0 };
    if (opened < MAX_LISTENERS && (pack(&parcel, DOOR_LISTENER, listen_everywhere(dialled->port)) ||
                                   pack(&parcel, DOOR_LISTENER, listen_at(*dialled))))
        opened += hand_over(door, &parcel);
}
