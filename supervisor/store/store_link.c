#include "supervisor/store/store_link.h"

#include "supervisor/store/audit.h"
#include "supervisor/store/audit_query.h"
#include "supervisor/store/checkpoint.h"
#include "supervisor/store/reserve.h"
#include "supervisor/store/rows.h"

static struct child store;
static bool is_open;
static void (*notify)(void);

struct channel *store_link_channel(void) {
    return is_open ? store.channel : NULL;
}

uint64_t store_link_next_id(void) {
    static uint64_t last;
    return ++last;
}

static void on_up(struct child *child UNUSED) {
    CHANNEL_SEND(store.channel, MSG_STORE_OPEN, 0, .store_open.reached = audit_reached());
}

static void on_down(struct child *child UNUSED) {
    is_open = false;
    reserve_make_room(); /* it may have found the disk full */
}

static bool on_ready(const struct audit_entry *last, struct error *err) {
    is_open = true;
    if (!audit_resume(last, err))
        return false;
    rows_resume();
    audit_queries_resume();
    notify();
    return true;
}

static bool on_message(struct child *child UNUSED, struct message *message, struct error *err) {
    if (message->type == MSG_ROW) {
        rows_on_row(&message->row);
        return true;
    }
    if (is_open == (message->type == MSG_STORE_READY))
        return fail(err, ERR_PROTOCOL, "it sent %s out of turn", message_rules[message->type].name);
    switch (message->type) {
    case MSG_STORE_READY: return on_ready(&message->audit, err);
    case MSG_ROW_DONE: return rows_on_done(message->id, message->number, err);
    case MSG_AUDIT_STORED: return audit_on_stored(message->number, err);
    case MSG_AUDIT_SYNC: checkpoint_on_synced(message->number); return true;
    default: return audit_queries_on_message(message, err);
    }
}

bool store_link_start(int folder, void (*on_open)(void), struct error *err) {
    notify = on_open;
    store = (struct child){ .name = "store",
                            .role = ROLE_STORE,
                            .resource = folder,
                            .on_up = on_up,
                            .on_down = on_down,
                            .on_message = on_message };
    return child_start(&store, err);
}
