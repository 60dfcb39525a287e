#include "worker/advisor/customs.h"

#include "common/files.h"
#include "sandbox/network/address.h"
#include "sandbox/plan/guards.h"
#include "sandbox/plan/names.h"
#include "sandbox/plan/sensitive.h"

#define OPTIONAL_FILES                                                                             \
    "/etc/nsswitch.conf /etc/host.conf /etc/hosts /etc/resolv.conf /etc/gai.conf /etc/services "   \
    "/etc/protocols /etc/netconfig /etc/locale.alias /etc/timezone /etc/inputrc /etc/terminfo "    \
    "/etc/terminfo/* /etc/terminfo/*/* /etc/selinux /etc/selinux/* /etc/python*/site*.py "         \
    "/etc/perl /etc/perl/* /etc/gitattributes /etc/gnutls/* /etc/gcrypt/* /etc/ld.so.preload "     \
    "/etc/debian_version /etc/machine-id /etc/mtab /etc/ssl /run/systemd/* /run/systemd/*/*"
#define OPTIONAL_SOCKETS                                                                           \
    "/var/run/nscd/socket /run/nscd/socket /dev/log /run/systemd/*/* /var/lib/sss/pipes/*"
/* Libraries fall back from these to older calls. */
#define OPTIONAL_CALLS                                                                             \
    "clone3 openat2 fchmodat2 io_uring_* statmount listmount name_to_handle_at mbind "             \
    "set_mempolicy cachestat mseal socket socketpair number*"

#define TOO_WIDE                                                                                   \
    "/ /etc /home /root /var /run /tmp /usr /boot /var/lib /var/log /var/tmp /var/spool "          \
    "/var/cache /home/* /var/home /var/home/* /run/user /run/user/*"
#define SHARED "/* /etc/ssl /usr/* /var/* /media/*"
#define SHARED_IN_A_HOME ".config .cache .local .local/* Desktop Documents Downloads"

bool customs_is_optional_file(const char *path) {
    return names_match(path, OPTIONAL_FILES);
}

bool customs_is_optional_socket(const char *path) {
    return names_match(path, OPTIONAL_SOCKETS);
}

bool customs_is_optional_call(const char *name) {
    return names_match(name, OPTIONAL_CALLS);
}

bool customs_is_cache(const char *path) {
    return strstr(path, "/__pycache__") != NULL;
}

static bool is_home(const struct scene *scene, const char *folder) {
    return names_match(folder, "/root /home/* /var/home/*") || !strcmp(folder, scene->brief.home);
}

bool customs_is_too_wide(struct scene *scene, const char *folder) {
    return names_match(folder, TOO_WIDE) ||
           (scene->brief.home[0] == '/' && path_is_within(scene->brief.home, folder));
}

static bool holds_any(const char *folder, struct strings paths) {
    for (size_t i = 0; i < paths.count; i++)
        if (path_is_within(paths.items[i], folder))
            return true;
    return false;
}

bool customs_is_shared(struct scene *scene, const char *folder) {
    for (const char *above = folder; above[1];) {
        above = names_parent(&scene->arena, above);
        if (is_home(scene, above) && names_match(folder + strlen(above) + 1, SHARED_IN_A_HOME))
            return true;
    }
    return customs_is_too_wide(scene, folder) || names_match(folder, SHARED) ||
           holds_any(folder, scene->secret_paths) || holds_any(folder, scene->own_folders);
}

const char *customs_alarm(struct scene *scene, const char *path, bool is_written) {
    if (sensitive_holds_keys(path))
        return "it holds keys or passwords";
    if (!is_written)
        return names_match(names_last(path), START_UP_FILES)
                   ? "it is a start-up file, and those often hold tokens"
                   : NULL;
    if (sensitive_runs_outside(path))
        return "what is written there later runs outside the sandbox";
    if (names_cover(scene->own_folders, path))
        return "it is among the gateway's own files";
    const struct brief_place *place = scene_place_at(scene, path);
    if (path_is_within(path, "/etc") ||
        (place && names_match(place->why, "system script interpreter")))
        return "it is code or settings that programs depend on";
    return NULL;
}

bool customs_is_alarming_host(const char *host) {
    struct address address;
    return address_parse(slice_of(host), &address)
               ? address_classify(&address).kind == ADDRESS_LINK_LOCAL
               : names_match(host, "metadata metadata.* instance-data*");
}
