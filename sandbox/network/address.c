#include "sandbox/network/address.h"

#include <arpa/inet.h>

#define V4_AT (MAPPED_BITS / 8)
#define V4(a, b, c, d, bits) { { [10] = 0xff, 0xff, a, b, c, d } }, MAPPED_BITS + (bits)
#define V6(bits, ...) { { __VA_ARGS__ } }, (bits)

struct block {
    struct address start;
    unsigned prefix;
    enum address_kind kind;
};

/* The first that holds an address decides. Blocks for documentation count as public. */
static const struct block blocks[] = {
    { V4(0, 0, 0, 0, 8), ADDRESS_UNUSABLE },
    { V4(224, 0, 0, 0, 4), ADDRESS_UNUSABLE },
    { V4(255, 255, 255, 255, 32), ADDRESS_UNUSABLE },
    { V4(127, 0, 0, 0, 8), ADDRESS_LOOPBACK },
    { V4(169, 254, 0, 0, 16), ADDRESS_LINK_LOCAL },
    { V4(100, 100, 100, 200, 32), ADDRESS_LINK_LOCAL }, /* Alibaba's metadata */
    { V4(168, 63, 129, 16, 32), ADDRESS_LINK_LOCAL },   /* Azure's */
    { V4(192, 0, 0, 192, 32), ADDRESS_LINK_LOCAL },     /* Oracle's */
    { V4(10, 0, 0, 0, 8), ADDRESS_PRIVATE },
    { V4(100, 64, 0, 0, 10), ADDRESS_PRIVATE },
    { V4(172, 16, 0, 0, 12), ADDRESS_PRIVATE },
    { V4(192, 0, 0, 0, 24), ADDRESS_PRIVATE },
    { V4(192, 168, 0, 0, 16), ADDRESS_PRIVATE },
    { V4(198, 18, 0, 0, 15), ADDRESS_PRIVATE },
    { V4(240, 0, 0, 0, 4), ADDRESS_PRIVATE },
    { V4(0, 0, 0, 0, 0), ADDRESS_PUBLIC },

    { V6(128, 0), ADDRESS_UNUSABLE },
    { V6(8, 0xff), ADDRESS_UNUSABLE },
    { V6(128, [15] = 1), ADDRESS_LOOPBACK },
    { V6(10, 0xfe, 0x80), ADDRESS_LINK_LOCAL },
    { V6(32, 0xfd, 0x00, 0x0e, 0xc2), ADDRESS_LINK_LOCAL }, /* Amazon's metadata */
    { V6(32, 0xfd, 0x20, 0x00, 0xce), ADDRESS_LINK_LOCAL }, /* Google's */
    { V6(7, 0xfc), ADDRESS_PRIVATE },
    { V6(23, 0x20, 0x01), ADDRESS_PRIVATE }, /* Teredo, benchmarks and other protocols */
    { V6(3, 0x20), ADDRESS_PUBLIC },
    /* Site-local, a site's own NAT64, IPv4-compatible, and all that is not yet assigned. */
    { V6(10, 0xfe, 0xc0), ADDRESS_PRIVATE },
    { V6(48, 0x00, 0x64, 0xff, 0x9b, 0x00, 0x01), ADDRESS_PRIVATE },
};

/* Each has an IPv4 address straight after its prefix. */
static const struct block carriers[] = {
    { V6(96, 0x00, 0x64, 0xff, 0x9b), ADDRESS_PUBLIC }, /* NAT64 */
    { V6(16, 0x20, 0x02), ADDRESS_PUBLIC },             /* 6to4 */
};

bool address_is_within(const struct address *address, const struct address *block,
                       unsigned prefix) {
    size_t whole = prefix / 8;
    return memcmp(address, block, whole) == 0 &&
           (prefix % 8 == 0 ||
            (address->bytes[whole] ^ block->bytes[whole]) >> (8 - prefix % 8) == 0);
}

static struct address v4_at(const void *bytes) {
    struct address address = { { [10] = 0xff, 0xff } };
    memcpy(address.bytes + V4_AT, bytes, sizeof(uint32_t));
    return address;
}

struct address address_of_v4(uint32_t number) {
    return v4_at(&(uint32_t){ htonl(number) });
}

uint32_t address_v4_number(const struct address *address) {
    uint32_t number;
    memcpy(&number, address->bytes + V4_AT, sizeof number);
    return ntohl(number);
}

bool address_is_v4(const struct address *address) {
    struct address first = address_of_v4(0);
    return address_is_within(address, &first, MAPPED_BITS);
}

bool address_is_unspecified(const struct address *address) {
    return address_is_v4(address) ? address_v4_number(address) == 0
                                  : address_equal(address, &(struct address){ 0 });
}

static struct address_class class_in_table(const struct address *address) {
    for (const struct block *block = blocks; block < blocks + COUNT_OF(blocks); block++)
        if (address_is_within(address, &block->start, block->prefix))
            return (struct address_class){ block->kind, block->prefix };
    return (struct address_class){ ADDRESS_PRIVATE, 1 };
}

static const struct block *carrier_of(const struct address *address) {
    for (const struct block *block = carriers; block < carriers + COUNT_OF(carriers); block++)
        if (address_is_within(address, &block->start, block->prefix))
            return block;
    return NULL;
}

struct address address_unwrapped(const struct address *address) {
    const struct block *carrier = carrier_of(address);
    return carrier ? v4_at(address->bytes + carrier->prefix / 8) : *address;
}

struct address_class address_classify(const struct address *address) {
    const struct block *carrier = carrier_of(address);
    struct address meant = address_unwrapped(address);
    struct address_class class = class_in_table(&meant);
    class.prefix += carrier ? carrier->prefix - MAPPED_BITS : 0;
    return class;
}

bool address_parse(struct slice text, struct address *address) {
    bool has_brackets = slice_starts_with(text, SLICE("[")) && slice_ends_with(text, SLICE("]"));
    if (has_brackets)
        text = slice_head(slice_after(text, 1), text.size - 2);
    char copy[ADDRESS_TEXT_SIZE];
    if (snprintf(copy, sizeof copy, "%.*s", SLICE_ARGS(text)) != (int)text.size ||
        text.size >= sizeof copy)
        return false;
    *address = address_of_v4(0);
    return (!has_brackets && inet_pton(AF_INET, copy, address->bytes + V4_AT) == 1) ||
           inet_pton(AF_INET6, copy, address->bytes) == 1;
}

const char *address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]) {
    return address_is_v4(address)
               ? inet_ntop(AF_INET, address->bytes + V4_AT, text, ADDRESS_TEXT_SIZE)
               : inet_ntop(AF_INET6, address->bytes, text, ADDRESS_TEXT_SIZE);
}

bool endpoint_from_socket(const struct sockaddr *from, struct endpoint *endpoint) {
    union socket_address copy;
    if (from->sa_family == AF_INET) {
        memcpy(&copy.v4, from, sizeof copy.v4);
        *endpoint = (struct endpoint){ v4_at(&copy.v4.sin_addr), ntohs(copy.v4.sin_port) };
    } else if (from->sa_family == AF_INET6) {
        memcpy(&copy.v6, from, sizeof copy.v6);
        memcpy(&endpoint->address, &copy.v6.sin6_addr, sizeof endpoint->address);
        endpoint->port = ntohs(copy.v6.sin6_port);
    }
    return from->sa_family == AF_INET || from->sa_family == AF_INET6;
}

socklen_t endpoint_to_socket(const struct endpoint *endpoint, union socket_address *to) {
    if (address_is_v4(&endpoint->address)) {
        to->v4 =
            (struct sockaddr_in){ .sin_family = AF_INET,
                                  .sin_port = htons(endpoint->port),
                                  .sin_addr = { htonl(address_v4_number(&endpoint->address)) } };
        return sizeof to->v4;
    }
    to->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(endpoint->port) };
    memcpy(&to->v6.sin6_addr, &endpoint->address, sizeof endpoint->address);
    return sizeof to->v6;
}

bool endpoint_of_socket(int socket, struct endpoint *endpoint) {
    union socket_address near = { 0 };
    return getsockname(socket, &near.any, &(socklen_t){ sizeof near }) == 0 &&
           endpoint_from_socket(&near.any, endpoint);
}
