#include "common/ipc/admin.h"

#include <sys/socket.h>

#define F(member, limit) FIELD_OF(struct admin_request, member, limit)

const struct field admin_request_layout[] = {
    F(name, KiB(1)),
    F(scopes, MAX_ADMIN_LIST_BYTES),
    F(groups, MAX_ADMIN_LIST_BYTES),
    F(tools, MAX_ADMIN_LIST_BYTES),
    F(models, MAX_ADMIN_LIST_BYTES),
    F(expires_ms, INT64_MAX / 2),
    AUDIT_FILTER_FIELDS(F, filter),
    F(from, INT64_MAX),
    F(checkpoints, (size_t)MAX_GIVEN_CHECKPOINTS *MARK_TEXT_BYTES),
    F(limit, ANY_NUMBER),
    F(reason, MAX_ADMIN_REASON_BYTES),
    F(digest, KiB(1)),
    F(all, 1),
    F(detailed, 1),
    { 0 },
};

struct sockaddr_un admin_socket_address(int state_dir) {
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" ADMIN_SOCKET_NAME,
             state_dir);
    return address;
}
