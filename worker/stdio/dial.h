/* dial.h: what the gateway's ordinary clients, stdio and ask, do before their first request. */
#pragma once
#include "common/slice.h"

/* People give the gateway's address, or the URL that their other clients have. The caller frees the
 * result, which has `path` in place of /mcp or /sse. */
char *dial_url(const char *given, const char *path);
/* `files` are CA_FILE, CERT and CERT_KEY, of which any may be "". Gives the authorities, for good;
 * or exits, saying why in the name of `command`. */
struct slice dial_read_tls_files(const char *command, char *const *files);
