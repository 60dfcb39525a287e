/* fetch.h: the bytes of one file of the document: from the supervisor if the document is a file,
 * and otherwise from the document's own origin. One at a time. */
#pragma once
#include "common/ipc/message.h"

/* `failure` is NULL, or a phrase. `text` may be taken over. */
typedef void fetch_done(struct buffer *text, const char *failure);

/* `done` may run at once. */
void fetch_start(const char *location, size_t most_bytes, fetch_done *done);
/* MSG_FILE or MSG_FILE_REFUSED. */
MUST_USE bool fetch_on_message(const struct message *message, struct error *err);
