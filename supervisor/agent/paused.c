#include "supervisor/agent/paused.h"

#include "common/map.h"
#include "common/share.h"

#include <stdlib.h>

#define MAX_PAUSED_RUNS 512
#define MAX_PAUSED_BYTES MiB(128)

#define F(member, limit) FIELD_OF(struct paused_facts, member, limit)
static const struct field layout[] = {
    F(run_id, RUN_ID_BYTES),   F(principal, KiB(8)),          F(session, KiB(1)),
    F(skill, MAX_NAME_BYTES),  F(request, MAC_BYTES),         F(labels, KiB(64)),
    F(expires_ms, ANY_NUMBER), F(state, MAX_RUN_STATE_BYTES), { 0 },
};

static struct map by_id;

struct paused *paused_find(const char *id) {
    struct paused *paused = map_get(&by_id, slice_of(id));
    return paused && !paused->is_leaving ? paused : NULL;
}

struct paused *paused_next(size_t *position) {
    struct paused *paused;
    while ((paused = map_next(&by_id, position)) && paused->is_leaving) {
    }
    return paused;
}

struct tally {
    const char *principal;
    size_t count, own_count, bytes, own_bytes;
};

static void add_to(struct tally *tally, const struct paused_facts *facts) {
    bool is_own = strcmp(facts->principal, tally->principal) == 0;
    tally->count++;
    tally->bytes += facts->state.size;
    tally->own_count += is_own;
    tally->own_bytes += is_own ? facts->state.size : 0;
}

static void add_unstored(const struct row *row, void *tally) {
    struct paused_facts facts;
    struct slice body = row->body;
    if (record_read(layout, &body, &facts) && facts.state.size > 0)
        add_to(tally, &facts);
}

static bool has_room(const char *id, const struct paused_facts *facts) {
    struct tally tally = { .principal = facts->principal };
    size_t position = 0;
    add_to(&tally, facts);
    for (const struct paused *other; (other = paused_next(&position));)
        if (strcmp(other->id, id) != 0)
            add_to(&tally, &other->facts);
    rows_visit_unanswered(PAUSED_ROW_KIND, add_unstored, &tally);
    return share_allows(tally.own_count, tally.count, MAX_PAUSED_RUNS) &&
           share_allows(tally.own_bytes, tally.bytes, MAX_PAUSED_BYTES);
}

struct row_write *paused_store(const char *id, const struct paused_facts *facts, row_written *done,
                               void *owner, struct error *err) {
    if (!has_room(id, facts)) {
        error_set(err, NULL, ERR_OVERLOADED,
                  "a call needs approval, and too many runs are paused already; resume some, or "
                  "let them expire");
        return NULL;
    }
    const struct paused *before = paused_find(id);
    scoped(buffer) struct buffer body = { 0 };
    record_write(layout, facts, &body);
    return rows_write(&(struct row){ PAUSED_ROW_KIND, id, before ? before->revision + 1 : 1,
                                     .body = buffer_slice(&body) },
                      done, owner);
}

static struct row_write *retire(struct paused *paused, struct slice body, row_written *done,
                                void *owner) {
    paused->is_leaving = true;
    ev_periodic_stop(EV_DEFAULT, &paused->expiry);
    return rows_write(
        &(struct row){ PAUSED_ROW_KIND, paused->id, paused->revision + 1, .body = body }, done,
        owner);
}

/* Two removals would be the same write, and both succeed. This one has expired already. */
struct row_write *paused_claim(struct paused *paused, const char *claimant, row_written *done,
                               void *owner) {
    scoped(buffer) struct buffer body = { 0 };
    record_write(layout, &(struct paused_facts){ .run_id = claimant }, &body);
    return retire(paused, buffer_slice(&body), done, owner);
}

static void on_expiry(struct ev_loop *loop UNUSED, ev_periodic *timer, int events UNUSED) {
    retire(OWNER_OF(timer, struct paused, expiry), SLICE(""), NULL, NULL);
}

static void forget(struct paused *paused) {
    map_remove(&by_id, slice_of(paused->id));
    ev_periodic_stop(EV_DEFAULT, &paused->expiry);
    drop_arena(&paused->arena);
    free(paused);
}

void paused_on_row(const struct row *row, bool is_authentic) {
    struct paused *known = map_get(&by_id, slice_of(row->id));
    if (known && row->revision <= known->revision)
        return;
    if (known)
        forget(known);
    if (!is_authentic || row->body.size == 0)
        return;
    struct paused *paused = allocate(sizeof *paused);
    snprintf(paused->id, sizeof paused->id, "%s", row->id);
    paused->revision = row->revision;
    map_put(&by_id, slice_of(paused->id), paused);
    struct slice body = arena_keep(&paused->arena, row->body);
    /* What cannot be read has expired. */
    if (!record_read(layout, &body, &paused->facts))
        paused->facts = (struct paused_facts){ "", "", "", "", .labels = "" };
    ev_periodic_init(&paused->expiry, on_expiry, (double)paused->facts.expires_ms / 1000, 0, NULL);
    ev_periodic_start(EV_DEFAULT, &paused->expiry);
}
