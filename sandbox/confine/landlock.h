/* landlock.h: the second wall. Whatever no rule allows is refused: files, TCP and, where the kernel
 * can, Unix sockets and signals that lead outside. */
#pragma once
#include "common/error.h"

enum landlock_grant {
    LANDLOCK_READ,        /* a folder: read, list and execute beneath it */
    LANDLOCK_WRITE,       /* a folder: change anything beneath it, but make no device */
    LANDLOCK_WRITE_FILES, /* one file, or those that exist in a folder */
    LANDLOCK_CONNECT,     /* a socket file; only where landlock_guards_socket_files */
    LANDLOCK_KEEP_FILES,  /* a folder: read, write, make and remove plain files */
};

/* Whether this kernel can refuse a connection to a socket file that was made outside. */
bool landlock_guards_socket_files(void);

/* A ruleset that allows nothing. -1 says why. */
MUST_USE int landlock_begin(struct error *err);
/* One that allows only TCP connections outward. */
MUST_USE int landlock_begin_dialling(struct error *err);
/* One that leaves TCP alone, for a sandbox with a network of its own. */
MUST_USE int landlock_begin_networked(struct error *err);
/* `place` is a descriptor; -1 fails with the errno that came with it. */
MUST_USE bool landlock_allow(int ruleset, int place, enum landlock_grant grant, struct error *err);
MUST_USE bool landlock_enforce(int ruleset, struct error *err);
