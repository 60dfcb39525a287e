/* deed.h: a call that would change a file, as a witness sees it while the caller waits. */
#pragma once
#include "sandbox/confine/filter.h"

#include <linux/limits.h>

enum deed_kind {
    DEED_RENAME,
    DEED_OPEN,
    /* These need watching only where some ids are not mapped. */
    DEED_TRUNCATE,
    DEED_MAKE,
    DEED_LINK,
    DEED_REMOVE,
    DEED_ALTER, /* a mode, an owner, times or attributes */
};

struct deed {
    enum deed_kind kind;
    char path[PATH_MAX + 64], new_path[PATH_MAX + 64]; /* as they lead there from init */
    bool follows;                                      /* a link at the end of `path` */
    unsigned flags;                                    /* of open or renameat2 */
};

/* As its unused sixth argument, this lets init's own call pass unwatched. */
#define DEED_UNWATCHED UINT64_C(0x756e776174636865)

void deeds_refer(struct filter *filter, bool has_unmapped_ids);
/* False if the caller's memory cannot be read, or a path would lead elsewhere from init. */
MUST_USE bool deed_read(const struct seccomp_notif *call, struct deed *deed);
