/* Until the registry offers servers. */
#include "supervisor/access/caller.h"
#include "supervisor/registry/discovery.h"

bool discovery_on_message(const char *name UNUSED, const struct message *message UNUSED,
                          struct error *err UNUSED) {
    return true;
}

void discovery_abandon(const char *name UNUSED) {
}
