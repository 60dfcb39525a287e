/* catalog.h: what one server was last seen to offer, beside what has been accepted of it. A catalog
 * never changes: a listing or an acceptance makes another. Definitions are opaque bytes. */
#pragma once
#include "common/arena.h"
#include "supervisor/crypto.h"

/* One wording of a tool, or of a server's instructions. */
struct edition {
    struct slice digest; /* as announced; empty if there is no such edition */
    struct slice definition;
    uint64_t hints; /* TOOL_READ_ONLY, TOOL_IDEMPOTENT, TOOL_DANGEROUS */
    const char *tags;
    struct digest checksum; /* our own, of those bytes; filled in by catalog_read */
};

struct catalog_entry {
    const char *name;    /* the server's own */
    uint64_t is_listed;  /* a pin outlasts its tool, which may come back changed */
    uint64_t since;      /* when it was first pinned, or 0: the earlier has the right to a name */
    const char *problem; /* why it cannot be offered as it is listed, or "" */
    struct edition pinned;
    struct edition pending; /* as it is listed, if that is not what is pinned */
};

struct catalog {
    unsigned references;
    struct arena arena;
    struct slice bytes; /* as stored */
    uint64_t features;
    const char *revision;
    struct catalog_entry instructions;
    struct catalog_entry *tools; /* by name */
    size_t count;
};

/* A whole listing. Each item has a `name`, and a `problem` or a `pending` edition. */
struct catalog_listing {
    struct catalog_entry *tools;
    size_t count;
    struct message_discovered summary;
};

static inline bool edition_exists(const struct edition *edition) {
    return edition->digest.size > 0;
}

/* Of one that is listed without a problem. */
static inline const struct edition *catalog_entry_listed(const struct catalog_entry *entry) {
    return edition_exists(&entry->pending) ? &entry->pending : &entry->pinned;
}

/* Each of these yields one reference. */

/* Copies `bytes`. NULL if they are no catalog of this version. */
struct catalog *catalog_read(struct slice bytes);
/* Has nothing pinned, so all that is listed after it is new. */
struct catalog *catalog_empty(void);
/* What follows `before` once `listing` is known, which this sorts. All of it is pinned if `before`
 * is NULL, or unless `is_pinned`. NULL if it would be too large to store. */
struct catalog *catalog_after_listing(const struct catalog *before, struct catalog_listing *listing,
                                      bool is_pinned);
/* The pins of `pins`, with all that `listed` says its server lists. NULL as above. */
struct catalog *catalog_relisted(const struct catalog *pins, const struct catalog *listed,
                                 bool is_pinned);
/* Pins the pending editions of `accepted`, which are entries of `before`. */
struct catalog *catalog_after_accepting(const struct catalog *before,
                                        const struct catalog_entry *const *accepted, size_t count);
struct catalog *catalog_hold(struct catalog *catalog);
void drop_catalog(struct catalog **pointer);
