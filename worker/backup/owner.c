/* The part of actions.h that changes user. */
#include "worker/backup/actions.h"

#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A change of user clears this. */
static bool end_with_parent(void) {
    return prctl(PR_SET_PDEATHSIG, SIGTERM) == 0;
}

bool backup_act_as_owner(struct error *err) {
    struct stat folder;
    if (stat(".", &folder) < 0)
        return fail(err, ERR_IO, "cannot look at the state folder: %m");
    if (geteuid() != 0 || folder.st_uid == 0)
        return true;
    return (setgroups(0, NULL) == 0 && setegid(folder.st_gid) == 0 && seteuid(folder.st_uid) == 0 &&
            end_with_parent()) ||
           fail(err, ERR_IO, "cannot act as uid %u, who owns the state folder: %m", folder.st_uid);
}

bool backup_act_as_oneself(struct error *err) {
    return geteuid() == getuid() || (seteuid(getuid()) == 0 && setegid(getgid()) == 0) ||
           fail(err, ERR_IO, "cannot become uid %u again: %m", getuid());
}
