/* draft.h: the backup's file, which has another name until it is whole. There is only one. */
#pragma once
#include "common/error.h"

#include <sqlite3.h>

/* A private file beside `path`, which a signal that ends us removes. -1 says why not. */
MUST_USE int backup_draft_open(const char *path, struct error *err);
/* An empty database beside it, which has no name. `fd` reads it once it is closed. */
MUST_USE sqlite3 *backup_draft_scratch(const char *path, int *fd, struct error *err);
/* Syncs it and gives it that name. */
MUST_USE bool backup_draft_publish(int fd, const char *path, struct error *err);
void backup_draft_discard(void); /* unless it was published */
