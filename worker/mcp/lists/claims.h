/* claims.h: the names by which clients know the server's resources and prompts. */
#pragma once
#include "common/ipc/message.h"

/* What a request is about: a string span within its `params`, or absent. */
struct subject {
    struct slice name;
    bool is_prompt;
};
/* `value` is that of the member that call_subject_key names. */
struct subject subject_in(enum call_kind kind, struct slice value);
/* Adds the server's own name for it, as characters. True if that was a qualified URI. */
bool subject_add_own_name(struct subject subject, struct buffer *name);
/* Adds the qualified form of a URI. Both are JSON strings. */
void subject_add_qualified(struct slice uri, struct buffer *out);

enum claim claims_weigh(const char *caller, struct subject subject);
/* Remembers the resources that a content block, given to that caller, leads to. */
void claims_note_link(const char *caller, struct slice block);
