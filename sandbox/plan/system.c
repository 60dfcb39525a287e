/* What every sandbox sees of the host. Each entry that is not a link is a mount, and every call
 * pays for each mount, so /etc gives only what programs cannot do without. */
#include "sandbox/plan/draft.h"

static const char *const system_paths[] = {
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/os-release",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    /* Where Fedora and Arch keep what those links lead to. */
    "/etc/ca-certificates/extracted",
    "/etc/crypto-policies",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/cert.pem",
    "/etc/pki/tls/openssl.cnf",
};

void draft_system(struct draft *draft) {
    for (size_t i = 0; i < COUNT_OF(system_paths); i++)
        draft_offer(draft, WISH_SYSTEM, system_paths[i], "system");
}
