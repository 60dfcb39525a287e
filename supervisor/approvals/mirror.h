/* mirror.h: on a shared store, the files of an approval's folder are rows too, and every node keeps
 * a copy. So any node can show a preview or give an outcome. The staged changes are not copied.
 * The rows are encrypted, since arguments and results lie in them unmasked. */
#pragma once
#include "supervisor/store/rows.h"

#define MIRROR_ROW_KIND "dossier"
#define MAX_MIRRORED_BYTES MiB(40)

/* Before the approval's row that names the file is written. Does nothing on SQLite, nor for a file
 * that is too large or was sent before. */
void mirror_send(const char *id, const char *file);
bool mirror_has(const char *id);
/* Removes the rows and copies of approvals that have gone. False once there are none to watch. */
bool mirror_sweep(void);
void mirror_on_row(const struct row *row, bool is_authentic);
