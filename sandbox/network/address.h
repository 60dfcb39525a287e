/* address.h: IP addresses, and what kind of place each leads to. */
#pragma once
#include "common/slice.h"

#include <netinet/in.h>

#define ADDRESS_BITS 128
#define MAPPED_BITS 96 /* that stand before an IPv4 address */
#define ADDRESS_TEXT_SIZE INET6_ADDRSTRLEN
#define BYTES_OF(object) ((struct slice){ (const char *)&(object), sizeof(object) })

/* An IPv4 address is held as IPv6 maps it, so that it has only one form. */
struct address {
    uint8_t bytes[ADDRESS_BITS / 8];
};

struct endpoint {
    struct address address;
    uint16_t port;
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

enum address_kind {
    ADDRESS_PUBLIC,
    ADDRESS_PRIVATE,
    ADDRESS_LOOPBACK,
    ADDRESS_LINK_LOCAL, /* and wherever else clouds hand out a machine's credentials */
    ADDRESS_UNUSABLE,   /* unspecified, multicast or broadcast */
};

struct address_class {
    enum address_kind kind;
    unsigned prefix; /* of the block that makes it so */
};

/* The IPv4 address that an IPv6 one carries, as for NAT64 or 6to4; or else itself. */
struct address address_unwrapped(const struct address *address);
/* It goes by the unwrapped address. */
struct address_class address_classify(const struct address *address);
bool address_is_v4(const struct address *address);
bool address_is_unspecified(const struct address *address);
bool address_is_within(const struct address *address, const struct address *block, unsigned prefix);
struct address address_of_v4(uint32_t number);
uint32_t address_v4_number(const struct address *address);

/* Four decimal numbers, or IPv6 with or without brackets. */
MUST_USE bool address_parse(struct slice text, struct address *address);
/* Without brackets. Returns `text`. */
const char *address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]);

/* False for a family other than IPv4 and IPv6. */
MUST_USE bool endpoint_from_socket(const struct sockaddr *from, struct endpoint *endpoint);
socklen_t endpoint_to_socket(const struct endpoint *endpoint, union socket_address *to);
/* The near end of a socket. */
MUST_USE bool endpoint_of_socket(int socket, struct endpoint *endpoint);

static inline bool address_equal(const struct address *a, const struct address *b) {
    return memcmp(a, b, sizeof *a) == 0;
}
