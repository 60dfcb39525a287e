#include "supervisor/egress/machine.h"

#include "supervisor/clock.h"
#include "supervisor/entries/front_link.h"

#include <ifaddrs.h>

#define FRESH_FOR_S 1.0

/* If they cannot be listed just now, the last list is better than none. */
static void list_addresses(struct buffer *addresses) {
    struct ifaddrs *interfaces;
    struct endpoint each;
    if (getifaddrs(&interfaces) < 0)
        return;
    addresses->size = 0;
    for (const struct ifaddrs *at = interfaces; at && addresses->size < MAX_EGRESS_LIST_BYTES;
         at = at->ifa_next)
        if (at->ifa_addr && endpoint_from_socket(at->ifa_addr, &each))
            buffer_add(addresses, BYTES_OF(each.address));
    freeifaddrs(interfaces);
}

static void list_listeners(struct buffer *listeners) {
    struct endpoint each;
    listeners->size = 0;
    for (enum front_audience audience = 0; audience < FRONT_COUNT; audience++)
        if (front_link_endpoint(audience, &each))
            buffer_add(listeners, BYTES_OF(each));
}

const struct machine *machine_now(void) {
    static struct machine machine;
    static struct buffer addresses, listeners;
    static uint64_t generation;
    static double looked;
    const struct registry *registry = registry_current();
    const struct proxy *proxy = &registry->config->egress.proxy;
    if (generation == registry->generation && clock_steady() - looked < FRESH_FOR_S)
        return &machine;
    generation = registry->generation;
    looked = clock_steady();
    list_addresses(&addresses);
    list_listeners(&listeners);
    struct message message = {
        .type = MSG_EGRESS_MACHINE,
        .egress_machine = { buffer_slice(&addresses), buffer_slice(&listeners), proxy->host,
                            proxy->port, proxy->credentials,
                            rules_as_bytes(registry->load->declarations->unproxied) },
    };
    scoped(buffer) struct buffer written = { 0 };
    message_write(&message, &written);
    machine = (struct machine){ message.egress_machine, crypto_sha256(buffer_slice(&written)) };
    return &machine;
}
