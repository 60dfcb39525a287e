/* actions.h: the three things that toolgate-backup does, as common/backup.h describes them. The
 * working directory is the state folder. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"

#include <sys/types.h>

struct backup_order {
    const char *state_dir; /* has no link in it */
    const char *file;      /* absolute */
    bool has_database;     /* and not PostgreSQL */
    uid_t owner;           /* of the state folder */
    gid_t group;
    const char *host;
};

MUST_USE bool backup_pack(const struct backup_order *order, struct buffer *json, struct error *err);
MUST_USE bool backup_unpack(const struct backup_order *order, struct buffer *json,
                            struct error *err);
MUST_USE bool backup_finish(const struct backup_order *order, struct buffer *json,
                            struct error *err);
