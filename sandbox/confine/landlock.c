#include "sandbox/confine/landlock.h"

#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than the headers of the oldest system that we build on. */
#define FS_TRUNCATE (UINT64_C(1) << 14)
#define FS_RESOLVE_UNIX (UINT64_C(1) << 16)
#define NET_BIND_TCP UINT64_C(1)
#define NET_CONNECT_TCP UINT64_C(2)
#define SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS UINT64_C(3)

enum {
    ABI_REFER = 2,
    ABI_TRUNCATE = 3,
    ABI_TCP = 4,
    ABI_SCOPES = 6,
    ABI_RESOLVE_UNIX = 9,
};

struct handled {
    uint64_t files, network, scopes;
};

#define FS(right) LANDLOCK_ACCESS_FS_##right
#define FS_UP_TO_REFER ((FS(REFER) << 1) - 1)

static const uint64_t rights[] = {
    [LANDLOCK_READ] = FS(READ_FILE) | FS(READ_DIR) | FS(EXECUTE),
    [LANDLOCK_WRITE] = (FS_UP_TO_REFER | FS_TRUNCATE) & ~(FS(MAKE_CHAR) | FS(MAKE_BLOCK)),
    [LANDLOCK_WRITE_FILES] = FS(WRITE_FILE) | FS_TRUNCATE,
    [LANDLOCK_CONNECT] = FS_RESOLVE_UNIX,
    [LANDLOCK_KEEP_FILES] = FS(READ_FILE) | FS(READ_DIR) | FS(WRITE_FILE) | FS_TRUNCATE |
                            FS(MAKE_REG) | FS(REMOVE_FILE),
};

static long abi(void) {
    static long version;
    if (version == 0)
        version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return version;
}

static uint64_t since(long version, uint64_t bits) {
    return abi() >= version ? bits : 0;
}

static uint64_t handled_file_rights(void) {
    return FS_UP_TO_REFER | since(ABI_TRUNCATE, FS_TRUNCATE) |
           since(ABI_RESOLVE_UNIX, FS_RESOLVE_UNIX);
}

bool landlock_guards_socket_files(void) {
    return abi() >= ABI_RESOLVE_UNIX;
}

static int begin(uint64_t refused_on_network, struct error *err) {
    if (abi() < ABI_REFER) {
        error_set(err, NULL, ERR_SANDBOX,
                  "Landlock is not available; boot Linux 6.1 or later with `landlock` in its lsm= "
                  "list, and let a container or systemd unit make the landlock_* system calls");
        return -1;
    }
    struct handled handled = {
        .files = handled_file_rights(),
        .network = since(ABI_TCP, refused_on_network),
        .scopes = since(ABI_SCOPES, SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS),
    };
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        error_set(err, NULL, ERR_SANDBOX, "cannot make a Landlock ruleset: %m");
    return ruleset;
}

int landlock_begin(struct error *err) {
    return begin(NET_BIND_TCP | NET_CONNECT_TCP, err);
}

int landlock_begin_dialling(struct error *err) {
    return begin(NET_BIND_TCP, err);
}

int landlock_begin_networked(struct error *err) {
    return begin(0, err);
}

bool landlock_allow(int ruleset, int place, enum landlock_grant grant, struct error *err) {
    struct landlock_path_beneath_attr rule = {
        .allowed_access = rights[grant] & handled_file_rights(),
        .parent_fd = place,
    };
    return (place >= 0 &&
            syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0) ||
           fail(err, ERR_SANDBOX, "cannot add a Landlock rule: %m");
}

bool landlock_enforce(int ruleset, struct error *err) {
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 ||
           fail(err, ERR_SANDBOX, "cannot enforce Landlock: %m");
}
