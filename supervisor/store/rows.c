#include "supervisor/store/rows.h"

#include "common/arena.h"
#include "supervisor/access/keys.h"
#include "supervisor/access/labels.h"
#include "supervisor/access/sessions.h"
#include "supervisor/agent/paused.h"
#include "supervisor/approvals/grants.h"
#include "supervisor/log.h"
#include "supervisor/models/spending.h"
#include "supervisor/registry/catalogs.h"
#include "supervisor/routing/switches.h"
#include "supervisor/skills/ledger.h"
#include "supervisor/store/store_link.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/queue.h>

static const struct {
    const char *kind;
    void (*on_row)(const struct row *row, bool is_authentic);
} caches[] = {
    { KEY_ROW_KIND, keys_on_row },        { SESSION_ROW_KIND, sessions_on_row },
    { LABELS_ROW_KIND, labels_on_row },   { APPROVAL_ROW_KIND, approvals_on_row },
    { GRANT_ROW_KIND, grants_on_row },    { CATALOG_ROW_KIND, catalogs_on_row },
    { SWITCH_ROW_KIND, switches_on_row }, { SPENDING_ROW_KIND, spending_on_row },
    { SKILL_ROW_KIND, ledger_on_row },    { PAUSED_ROW_KIND, paused_on_row },
};

struct row_write {
    TAILQ_ENTRY(row_write) link;
    struct arena arena;
    uint64_t id;
    struct row row;
    struct digest mac;
    row_written *done;
    void *owner;
};

static TAILQ_HEAD(, row_write) unanswered = TAILQ_HEAD_INITIALIZER(unanswered);

static struct digest mac_of(const struct row *row) {
    char revision[24];
    snprintf(revision, sizeof revision, "%" PRIu64, row->revision);
    return CRYPTO_MAC(SLICE("row"), slice_of(row->kind), slice_of(row->id), slice_of(revision),
                      row->body);
}

void rows_on_row(const struct row *row) {
    if (row->revision == 0) /* the store has no such row */
        return;
    bool is_authentic = crypto_matches(mac_of(row), row->mac);
    if (!is_authentic)
        log_say(LEVEL_ERROR,
                "the stored %s '%s' was not written by this gateway, and grants nothing", row->kind,
                row->id);
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        if (strcmp(caches[i].kind, row->kind) == 0)
            caches[i].on_row(row, is_authentic);
}

static void send_write(const struct row_write *write) {
    if (store_link_channel())
        CHANNEL_SEND(store_link_channel(), MSG_ROW_PUT, write->id, .row = write->row);
}

struct row_write *rows_write(const struct row *row, row_written *done, void *owner) {
    struct row_write *write = allocate(sizeof *write);
    *write = (struct row_write){
        .id = store_link_next_id(), .row = *row, .mac = mac_of(row), .done = done, .owner = owner
    };
    write->row.id = arena_copy(&write->arena, slice_of(row->id));
    write->row.body.data = arena_copy(&write->arena, row->body);
    write->row.mac = digest_slice(&write->mac);
    TAILQ_INSERT_TAIL(&unanswered, write, link);
    send_write(write);
    return write;
}

void rows_abandon(struct row_write *write) {
    if (write)
        write->done = NULL;
}

void rows_resume(void) {
    struct row_write *write;
    TAILQ_FOREACH(write, &unanswered, link)
        send_write(write);
}

bool rows_on_done(uint64_t id, bool written, struct error *err) {
    struct row_write *write;
    TAILQ_FOREACH(write, &unanswered, link)
        if (write->id == id)
            break;
    if (!write)
        return fail(err, ERR_PROTOCOL, "it confirmed a row that was never sent");
    TAILQ_REMOVE(&unanswered, write, link);
    if (written)
        rows_on_row(&write->row);
    if (write->done)
        write->done(write->owner, written);
    drop_arena(&write->arena);
    free(write);
    return true;
}
