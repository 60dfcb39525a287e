#include "supervisor/skills/ledger.h"

#include "supervisor/access/first_keys.h"
#include "supervisor/calls/record.h"
#include "supervisor/clock.h"
#include "supervisor/log.h"
#include "supervisor/registry/registry.h"
#include "supervisor/skills/vault.h"
#include "supervisor/store/nodes.h"

#include <inttypes.h>

#define FIRST_START "the first start"

static const struct field head_layout[] = {
    FIELD_OF(struct skill_history, last_version, ANY_NUMBER), { 0 }
};

static struct map histories;
static size_t unstored_at_start;
static bool is_open;

struct skill_history *ledger_history(const char *name) {
    struct skill_history *history = map_get(&histories, slice_of(name));
    if (!history) {
        history = allocate(sizeof *history);
        history->name = text_copy(name);
        map_put(&histories, slice_of(history->name), history);
    }
    return history;
}

struct snapshot *ledger_serving(const char *name) {
    const struct skill_history *history = map_get(&histories, slice_of(name));
    return history ? history->versions[0] : NULL;
}

void ledger_on_row(const struct row *row, bool is_authentic) {
    struct skill_history *history = ledger_history(row->id);
    if (row->revision <= history->revision)
        return;
    while (history->count > 0)
        drop_snapshot(&history->versions[--history->count]);
    history->revision = row->revision;
    history->shown[0] = '\0';
    struct slice rest = row->body;
    if (is_authentic && record_read(head_layout, &rest, history))
        while (history->count < MAX_KEPT_VERSIONS &&
               (history->versions[history->count] = snapshot_read(&rest)))
            history->count++;
    if (ledger_is_settled())
        registry_refresh_soon();
}

static struct row_write *store(const struct skill_history *history, row_written *done,
                               void *owner) {
    scoped(buffer) struct buffer body = { 0 };
    record_write(head_layout, history, &body);
    for (size_t i = 0; i < history->count; i++)
        snapshot_write(history->versions[i], &body);
    return rows_write(&(struct row){ SKILL_ROW_KIND, history->name, history->revision + 1,
                                     .body = buffer_slice(&body) },
                      done, owner);
}

static struct row_write *store_accepted(const struct found_skill *found, const char *by,
                                        row_written *done, void *owner) {
    const struct skill_history *before = ledger_history(found->name);
    struct skill_history after = *before;
    struct snapshot accepted = { .entry = found->snapshot->entry,
                                 .version = ++after.last_version,
                                 .accepted_ms = clock_unix_ms(),
                                 .accepted_by = by };
    after.count = MIN(before->count + 1, registry_current()->config->skills.keep_versions);
    after.versions[0] = &accepted;
    for (size_t i = 1; i < after.count; i++)
        after.versions[i] = before->versions[i - 1];
    return store(&after, done, owner);
}

struct row_write *ledger_accept(const struct found_skill *found, const char *by, row_written *done,
                                void *owner, struct error *err) {
    found->snapshot->is_in_vault = false;
    return vault_secure(found->snapshot, found->path, err) && vault_sync(found->snapshot, err)
               ? store_accepted(found, by, done, owner)
               : NULL;
}

struct row_write *ledger_roll_back(const char *name, row_written *done, void *owner,
                                   struct error *err) {
    struct skill_history after = *ledger_history(name);
    if (after.count < 2) {
        error_set(err, NULL, ERR_INVALID_REQUEST, "no earlier version of '%s' is kept", name);
        return NULL;
    }
    after.count--;
    for (size_t i = 0; i < after.count; i++)
        after.versions[i] = after.versions[i + 1];
    return vault_secure(after.versions[0], NULL, err) ? store(&after, done, owner) : NULL;
}

static void on_first_stored(void *owner UNUSED, bool written UNUSED) {
    if (--unstored_at_start == 0)
        registry_refresh();
}

/* Nothing is synced, which many skills would make slow: what a crash spoils is copied again. */
static void accept_at_first_start(const struct found_skill *found) {
    struct error err;
    if (!vault_secure(found->snapshot, found->path, &err)) {
        log_say(LEVEL_ERROR, "the skill '%s' was not accepted: %s", found->name, err.message);
        return;
    }
    unstored_at_start++;
    store_accepted(found, FIRST_START, on_first_stored, NULL);
    scoped(memory) char *message =
        text_format("accepted %s at " FIRST_START ": %s", found->name, found->snapshot->digest);
    record_event("skill.accept", true, message);
}

/* The store alone cannot make it the first start, by losing rows. Nor can a node that joins. */
bool ledger_open(const char *state_dir, struct error *err) {
    bool is_new;
    if (!vault_open(state_dir, &is_new, err))
        return false;
    is_open = true;
    bool is_first = is_new && histories.count == 0 && !(store_is_shared() && first_keys_exist());
    struct found_skills all = is_first ? intake_all() : (typeof(all)){ 0 };
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].snapshot)
            accept_at_first_start(&all.items[i]);
    return true;
}

bool ledger_is_settled(void) {
    return is_open && unstored_at_start == 0;
}
