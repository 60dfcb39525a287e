#include "worker/store/database.h"

#include <inttypes.h>

void drop_database(struct database **database) {
    if (!*database)
        return;
    struct database *closing = take(*database);
    drop_buffer(&closing->last_mac);
    closing->engine->close(closing);
}

static bool remember_last(void *context, const struct audit_entry *entry) {
    struct database *database = context;
    database->last_number = entry->number;
    database->last_mac.size = 0;
    buffer_add(&database->last_mac, entry->mac);
    return false;
}

bool database_find_last_record(struct database *database, struct error *err) {
    const struct scan newest = { database->node, INT64_MAX,     .is_downwards = true,
                                 .likely = 1,    remember_last, database };
    return database->engine->scan(database, &newest, err) &&
           (database->last_number <= INT64_MAX / 2 ||
            fail(err, ERR_IO, "its last audit record has an impossible number; restore a copy"));
}

struct audit_entry database_last_record(const struct database *database) {
    return (struct audit_entry){ .number = database->last_number,
                                 .mac = buffer_slice(&database->last_mac) };
}

void database_go_on_after(struct database *database, uint64_t number) {
    database->last_number = MAX(database->last_number, number);
}

struct repeat {
    const struct audit_entry *entry;
    bool is_stored;
};

static bool compare(void *context, const struct audit_entry *stored) {
    struct repeat *repeat = context;
    repeat->is_stored = stored->number == repeat->entry->number &&
                        slice_equal(stored->json, repeat->entry->json) &&
                        slice_equal(stored->mac, repeat->entry->mac);
    return false;
}

static bool confirm_repeat(struct database *database, const struct audit_entry *entry,
                           struct error *err) {
    struct repeat repeat = { entry, false };
    const struct scan one = { database->node, entry->number, .likely = 1, compare, &repeat };
    return database->engine->scan(database, &one, err) &&
           (repeat.is_stored ||
            fail(err, ERR_IO,
                 "audit record %" PRIu64 " is not the one that is stored; was the database "
                 "changed or replaced while the gateway ran?",
                 entry->number));
}

bool database_append(struct database *database, const struct audit_entry *entry,
                     struct error *err) {
    if (entry->number <= database->last_number)
        return confirm_repeat(database, entry, err);
    if (entry->number > database->last_number + 1)
        return fail(err, ERR_IO,
                    "audit record %" PRIu64 " cannot follow %" PRIu64 "; was the database changed "
                    "or replaced while the gateway ran?",
                    entry->number, database->last_number);
    if (!database->engine->insert(database, entry, err))
        return false;
    remember_last(database, entry);
    return true;
}
