#include "supervisor/store/seen_rows.h"

#include "common/map.h"
#include "supervisor/crypto.h"

#include <stdlib.h>
#include <sys/queue.h>

struct seen {
    TAILQ_ENTRY(seen) link;
    /* Callers choose parts of some ids, and the map's hash is not keyed. */
    struct digest key;
    uint64_t revision;
    char mac[MAC_BYTES];
    bool is_doubted;
    char *kind, *id;
};

static TAILQ_HEAD(, seen) all = TAILQ_HEAD_INITIALIZER(all);
static struct map by_key;

static void forget(struct seen *seen, removal_visitor *on_removal) {
    TAILQ_REMOVE(&all, seen, link);
    map_remove(&by_key, digest_slice(&seen->key));
    on_removal(&(struct row){ seen->kind, seen->id, seen->revision + 1, SLICE(""), SLICE("") });
    free(seen->kind);
    free(seen->id);
    free(seen);
}

static struct seen *add(const struct row *row, struct digest key) {
    struct seen *seen = allocate(sizeof *seen);
    *seen = (struct seen){ .key = key, .kind = text_copy(row->kind), .id = text_copy(row->id) };
    TAILQ_INSERT_TAIL(&all, seen, link);
    map_put(&by_key, digest_slice(&seen->key), seen);
    return seen;
}

bool seen_rows_note(const struct row *row, removal_visitor *on_removal) {
    struct digest key = CRYPTO_MAC(SLICE("seen"), slice_of(row->kind), slice_of(row->id));
    struct seen *seen = map_get(&by_key, digest_slice(&key));
    bool is_there = row->revision > 0 && row->body.size > 0;
    if (seen && is_there && row->revision == seen->revision &&
        slice_equal(row->mac, MAP_KEY(seen->mac))) {
        seen->is_doubted = false;
        return false;
    }
    if (seen && (!is_there || row->revision <= seen->revision))
        forget(take(seen), on_removal);
    if (!is_there)
        return false;
    seen = seen ?: add(row, key);
    seen->revision = row->revision;
    seen->is_doubted = false;
    memcpy(seen->mac, row->mac.data, row->mac.size);
    return true;
}

void seen_rows_doubt_all(void) {
    struct seen *seen;
    TAILQ_FOREACH(seen, &all, link)
        seen->is_doubted = true;
}

void seen_rows_sweep(removal_visitor *on_removal) {
    for (struct seen *seen = TAILQ_FIRST(&all), *next; seen; seen = next) {
        next = TAILQ_NEXT(seen, link);
        if (seen->is_doubted)
            forget(seen, on_removal);
    }
}
