#include "sandbox/launcher/routes.h"

#include "common/buffer.h"
#include "sandbox/network/door.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <unistd.h>

#define LOOPBACK_INDEX 1

/* Every size here is a multiple of four, so nothing needs padding. */
static void add_attribute(struct buffer *request, unsigned short type, struct slice value) {
    struct rtattr header = { RTA_LENGTH(value.size), type };
    buffer_add(request, BYTES_OF(header));
    buffer_add(request, value);
}

static bool ask(int kernel, unsigned short type, struct slice request) {
    struct nlmsghdr header = {
        .nlmsg_len = NLMSG_LENGTH(request.size),
        .nlmsg_type = type,
        .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | (type == RTM_SETLINK ? 0 : NLM_F_CREATE),
    };
    struct iovec parts[] = { { &header, sizeof header }, { (void *)request.data, request.size } };
    struct {
        struct nlmsghdr header;
        struct nlmsgerr outcome;
    } answer;
    if (sendmsg(kernel, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) }, 0) <
            0 ||
        read(kernel, &answer, sizeof answer) != sizeof answer)
        return false;
    errno = -answer.outcome.error;
    return errno == 0;
}

static bool raise_loopback(int kernel) {
    struct ifinfomsg link = { .ifi_index = LOOPBACK_INDEX,
                              .ifi_flags = IFF_UP,
                              .ifi_change = IFF_UP };
    return ask(kernel, RTM_SETLINK, BYTES_OF(link));
}

/* With only 127.0.0.1 and ::1, a resolver takes a machine to have no network of that family. */
static bool add_address(int kernel, unsigned char family, struct slice own) {
    scoped(buffer) struct buffer request = { 0 };
    struct ifaddrmsg address = { .ifa_family = family,
                                 .ifa_prefixlen = 8 * own.size,
                                 .ifa_flags = IFA_F_NODAD,
                                 .ifa_index = LOOPBACK_INDEX };
    buffer_add(&request, BYTES_OF(address));
    add_attribute(&request, IFA_LOCAL, own);
    return ask(kernel, RTM_NEWADDR, buffer_slice(&request));
}

/* IPv4 would otherwise dial each address from itself, and so now and then its own port. */
static bool add_route(int kernel, unsigned char family, struct slice own) {
    scoped(buffer) struct buffer request = { 0 };
    struct rtmsg route = { .rtm_family = family,
                           .rtm_table = RT_TABLE_LOCAL,
                           .rtm_protocol = RTPROT_BOOT,
                           .rtm_scope = RT_SCOPE_HOST,
                           .rtm_type = RTN_LOCAL };
    uint32_t device = LOOPBACK_INDEX;
    buffer_add(&request, BYTES_OF(route));
    add_attribute(&request, RTA_OIF, BYTES_OF(device));
    if (family == AF_INET)
        add_attribute(&request, RTA_PREFSRC, own);
    return ask(kernel, RTM_NEWROUTE, buffer_slice(&request));
}

bool routes_make_all_local(void) {
    static const struct address own_v6 = { { 0x20, 0x01, 0x00,
                                             0x02, [15] = 1 } }; /* for tests too */
    uint32_t own_v4 = htonl(OWN_ADDRESS_V4);
    scoped(fd) int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (kernel < 0 || !raise_loopback(kernel) || !add_address(kernel, AF_INET, BYTES_OF(own_v4)) ||
        !add_route(kernel, AF_INET, BYTES_OF(own_v4)))
        return false;
    return !add_address(kernel, AF_INET6, BYTES_OF(own_v6)) ||
           add_route(kernel, AF_INET6, BYTES_OF(own_v6));
}
