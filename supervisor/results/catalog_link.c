#include "supervisor/results/catalog_link.h"

#include "supervisor/entries/entrance.h"
#include "supervisor/process/child.h"
#include "supervisor/results/kept.h"
#include "supervisor/results/loader.h"
#include "supervisor/search/search.h"

#define RESTART_PATIENCE_S 1.0

static struct entrance entrance = { .role = ROLE_CATALOG };

static bool on_message(struct child *child UNUSED, struct message *message, struct error *err) {
    switch (message->type) {
    case MSG_KEPT: return kept_on_confirmation(message->number, err);
    case MSG_PAGE: loader_on_page(message); return true;
    case MSG_FOUND: return search_on_found(message, err);
    default: return entrance_on_message(&entrance, message, err);
    }
}

static void on_ready(struct child *child) {
    entrance.channel = child->channel;
}

static void on_down(struct child *child UNUSED) {
    entrance_close(&entrance);
    kept_lose_all();
    loader_lose_worker();
    search_lose_worker();
}

struct channel *catalog_channel(void) {
    static struct child catalog = { .name = "catalog",
                                    .role = ROLE_CATALOG,
                                    .resource = -1,
                                    .is_optional = true,
                                    .on_connected = on_ready,
                                    .on_up = on_ready,
                                    .on_down = on_down,
                                    .on_message = on_message };
    return child_summon(&catalog, RESTART_PATIENCE_S) ? catalog.channel : NULL;
}
