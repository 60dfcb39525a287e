/* actions.h: the three things that toolgate-backup does, as common/backup.h describes them. The
 * working directory is the state folder. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"

struct backup_order {
    const char *state_dir; /* has no link in it */
    const char *file;      /* absolute */
    bool has_database;     /* and not PostgreSQL */
};

MUST_USE bool backup_pack(const struct backup_order *order, struct buffer *json, struct error *err);
MUST_USE bool backup_unpack(const struct backup_order *order, struct buffer *json,
                            struct error *err);
MUST_USE bool backup_finish(const struct backup_order *order, struct buffer *json,
                            struct error *err);

/* Root works in another user's state folder as that user, so that what it makes is theirs, and no
 * link of theirs can lead it elsewhere. The backup's own file is handled as root. */
MUST_USE bool backup_act_as_owner(struct error *err);
MUST_USE bool backup_act_as_oneself(struct error *err);
