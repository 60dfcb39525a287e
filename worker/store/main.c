/* toolgate-store: the only process that waits for the database. It confirms nothing before it is
 * committed, and exits when it cannot write: the supervisor repeats the rest to its successor. */
#include "sandbox/confine/confine.h"
#include "worker/shared/worker.h"
#include "worker/store/database.h"

#include <ev.h>

#define DATABASE_FILE "toolgate.db"

static struct database *database;
static uint64_t highest_unconfirmed; /* audit number; 0 when no append waits */
static ev_prepare turn_ending;

/* All the appends of one turn of the loop share a transaction. */
static void confirm_appends(void) {
    struct error err;
    if (highest_unconfirmed == 0)
        return;
    if (!database_commit(database, &err))
        worker_die("%s", err.message);
    CHANNEL_SEND(supervisor, MSG_AUDIT_STORED, 0, .number = highest_unconfirmed);
    channel_flush(supervisor);
    highest_unconfirmed = 0;
}

static void on_turn_ending(struct ev_loop *loop UNUSED, ev_prepare *watcher UNUSED,
                           int events UNUSED) {
    confirm_appends();
}

static void send_row(void *request, const struct row *row) {
    CHANNEL_SEND(supervisor, MSG_ROW, ((struct message *)request)->id, .row = *row);
}

static void send_record(void *request, const struct audit_entry *entry) {
    CHANNEL_SEND(supervisor, MSG_AUDIT_RECORD, ((struct message *)request)->id, .audit = *entry);
}

static bool on_open(struct message *request, struct error *err) {
    database = database_open(DATABASE_FILE, err);
    if (!database || !database_each_row(database, send_row, request, err))
        return false;
    CHANNEL_SEND(supervisor, MSG_STORE_READY, request->id, .audit = database_last_record(database));
    database_go_on_after(database, request->store_open.reached);
    ev_prepare_init(&turn_ending, on_turn_ending);
    ev_prepare_start(EV_DEFAULT, &turn_ending);
    return true;
}

static bool on_put(struct message *request, struct error *err) {
    bool written;
    confirm_appends();
    if (!database_put_row(database, &request->row, &written, send_row, request, err))
        return false;
    CHANNEL_SEND(supervisor, MSG_ROW_DONE, request->id, .number = written);
    return true;
}

static bool on_append(struct message *request, struct error *err) {
    highest_unconfirmed = MAX(highest_unconfirmed, request->audit.number);
    return database_append(database, &request->audit, err);
}

static bool on_query(struct message *request, struct error *err) {
    uint64_t next;
    confirm_appends();
    if (!database_query(database, &request->audit_query, send_record, request, &next, err))
        return false;
    CHANNEL_SEND(supervisor, MSG_AUDIT_PAGE, request->id, .audit_page.next = next);
    return true;
}

static bool on_sync(struct message *request, struct error *err) {
    confirm_appends();
    if (!database_sync(database, err))
        return false;
    CHANNEL_SEND(supervisor, MSG_AUDIT_SYNC, 0, .number = request->number);
    return true;
}

static bool on_prune(struct message *request, struct error *err) {
    confirm_appends();
    return database_prune(database, request->number, err);
}

static bool on_message(struct message *message, struct error *err) {
    static bool (*const handlers[MSG_COUNT])(struct message *, struct error *) = {
        [MSG_STORE_OPEN] = on_open,   [MSG_ROW_PUT] = on_put,     [MSG_AUDIT_APPEND] = on_append,
        [MSG_AUDIT_QUERY] = on_query, [MSG_AUDIT_SYNC] = on_sync, [MSG_AUDIT_PRUNE] = on_prune,
    };
    bool is_in_turn = (message->type == MSG_STORE_OPEN) == (database == NULL);
    if (!handlers[message->type] || !is_in_turn)
        return fail(err, ERR_PROTOCOL, "%s came out of turn", message_rules[message->type].name);
    if (!handlers[message->type](message, err))
        worker_die("%s", err->message);
    return true;
}

int main(int argc, char **argv) {
    static const struct worker_role store = { .rights = WORKER_KEEPS_FILES,
                                              .on_message = on_message };
    int status = worker_run(&store, argc, argv);
    confirm_appends();
    drop_database(&database);
    return status;
}
