/* Until the registry offers servers. */
#include "supervisor/access/caller.h"
#include "supervisor/registry/discovery.h"

bool discovery_on_message(const char *name UNUSED, const struct message *message UNUSED,
                          struct error *err UNUSED) {
    return true;
}

void discovery_abandon(const char *name UNUSED) {}

bool caller_may_use_server(const struct caller *caller UNUSED,
                           const struct declaration *server UNUSED,
                           const struct config *config UNUSED, bool with_admin_scopes UNUSED) {
    return false;
}
