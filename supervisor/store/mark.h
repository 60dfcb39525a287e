/* mark.h: a signed statement that the audit chain had this MAC at this record, as one word of text.
 * Checkpoints and retention each make their own kind, and neither can stand in for the other. */
#pragma once
#include "common/ipc/admin.h"
#include "supervisor/crypto.h"

struct mark {
    uint64_t number;
    struct digest mac;
};

/* NUMBER.RUN.MAC.SIGNATURE, in MARK_TEXT_BYTES and a NUL. RUN is new at each start. */
void mark_write(const char *kind, const struct mark *mark, char text[MARK_TEXT_BYTES + 1]);
/* False unless that node signed it, as that kind. */
MUST_USE bool mark_read(const char *kind, const char *node, struct slice text, struct mark *mark);
