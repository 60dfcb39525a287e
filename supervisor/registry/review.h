/* review.h: what a server lists otherwise than it is pinned, as the operator is asked to judge it.
 * An acceptance must be of what was read, so what has been shown is remembered until a restart. */
#pragma once
#include "supervisor/registry/registry.h"

#define REVIEW_DIGEST_SIZE 33

struct review {
    struct offered_server *server;
    const struct catalog *catalog; /* NULL if the server has never been seen */
    bool is_whole;                 /* of the server, and not of one tool */
    const struct catalog_entry **changes;
    const char **names; /* for each: its tool's, or NULL for the instructions */
    size_t count;
    char digest[REVIEW_DIGEST_SIZE]; /* of all those */
};

/* Of the server or the tool called `name`. It lasts as long as `registry` and `arena` both. */
MUST_USE bool review_open(const struct registry *registry, const char *name, struct arena *arena,
                          struct review *review, struct error *err);
void review_note_shown(const struct review *review);
/* The catalog with all of it accepted, with one reference. NULL if it is not what `digest` stands
 * for or, where that is "", not what was last shown. */
MUST_USE struct catalog *review_accept(const struct review *review, const char *digest,
                                       struct error *err);
