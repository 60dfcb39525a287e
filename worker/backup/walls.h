/* walls.h: archives, databases and homes were written by others, so only a confined child reads
 * them. It sees one folder, and has no network and no way to run a program. */
#pragma once
#include "worker/backup/actions.h"

/* `file` is the backup's. It must call backup_confine before it reads anything. */
typedef bool backup_work(const struct backup_order *order, int file, struct buffer *json,
                         struct error *err);

/* Does `work` in a child, which inherits `file` (or -1) alone. `json` is replaced by the child's.
 */
MUST_USE bool backup_work_apart(backup_work *work, const struct backup_order *order, int file,
                                struct buffer *json, struct error *err);
/* Leaves that child only its working directory, at `path`, and lets it write only in `writable`
 * there. It becomes the state's owner; root keeps the capabilities that others' homes need. */
MUST_USE bool backup_confine(const struct backup_order *order, const char *path,
                             const char *writable, struct error *err);

/* Root works in another user's state folder as that user, so that what it makes is theirs, and no
 * link of theirs can lead it elsewhere. The backup's own file is handled as root. */
MUST_USE bool backup_act_as_owner(const struct backup_order *order, struct error *err);
MUST_USE bool backup_act_as_oneself(struct error *err);
