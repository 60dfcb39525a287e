#include "supervisor/entries/accounts.h"

#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

gid_t account_find_group(const char *name) {
    const struct group *found = getgrnam(name);
    return found ? found->gr_gid : NO_GROUP;
}

static bool is_also_in(int socket, gid_t group) {
    socklen_t size = NGROUPS_MAX * sizeof(gid_t);
    scoped(memory) gid_t *groups = allocate(size);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof(gid_t); i++)
        if (groups[i] == group)
            return true;
    return false;
}

bool account_may_administer(int socket, gid_t group, char **login) {
    struct ucred peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) < 0) {
        *login = text_copy("unix:unknown");
        return false;
    }
    const struct passwd *user = getpwuid(peer.uid);
    *login = user ? text_format("unix:%s", user->pw_name) : text_format("unix:%u", peer.uid);
    return peer.uid == 0 || peer.uid == geteuid() ||
           (group != NO_GROUP && (peer.gid == group || is_also_in(socket, group)));
}
