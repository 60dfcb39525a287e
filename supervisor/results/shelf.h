/* shelf.h: the list of kept results: whose each is, and when it goes. Their bytes are the catalog
 * worker's. A newcomer displaces its own maker's oldest, or else that of whoever keeps the most. */
#pragma once
#include "common/ipc/pages.h"
#include "supervisor/access/caller.h"

#include <ev.h>
#include <sys/queue.h>

struct kept_result {
    char id[RESULT_ID_BYTES + 1];
    char tool[MAX_NAME_BYTES + 1];
    char session[SESSION_ID_SIZE];
    size_t size;
    struct holder *holder;
    ev_timer expiry;
    TAILQ_ENTRY(kept_result) link;
};

/* `size` is within both of the configuration's bounds. `on_removed` runs just before it is freed.
 */
struct kept_result *shelf_add(const struct caller *maker, size_t size, const struct config *config,
                              void (*on_removed)(const struct kept_result *result));
void shelf_expire_in(struct kept_result *result, uint64_t ms);
struct kept_result *shelf_find(struct slice id); /* NULL if there is none */
bool shelf_is_of(const struct kept_result *result, const struct principal *principal);
void shelf_clear(void); /* without `on_removed` */
