#include "supervisor/store/checkpoint.h"

#include "common/files.h"
#include "common/json/write.h"
#include "supervisor/log.h"
#include "supervisor/registry/registry.h"
#include "supervisor/store/audit.h"
#include "supervisor/store/reserve.h"
#include "supervisor/store/retention.h"
#include "supervisor/store/store_link.h"
#include "supervisor/store/witness.h"

#include <fcntl.h>
#include <unistd.h>

#define CHECKPOINT_FILE "audit.checkpoint"
#define FIRST_SHARED_S 1.0

static struct {
    int fd;
    struct mark latest, syncing;
    ev_timer due;
} checkpoints;

const struct mark *checkpoint_latest(void) {
    return &checkpoints.latest;
}

/* In place, which takes no room on a full disk; and unsynced, since an older one is still true. */
static void publish(struct mark mark) {
    if (mark.number <= checkpoints.latest.number)
        return;
    char text[MARK_TEXT_BYTES + 1];
    mark_write(CHECKPOINT_KIND, &mark, text);
    checkpoints.latest = mark;
    witness_share(text);
    if (pwrite(checkpoints.fd, text, MARK_TEXT_BYTES, 0) != MARK_TEXT_BYTES)
        log_say(LEVEL_ERROR, "cannot write " CHECKPOINT_FILE ": %m");
    struct buffer *line = log_begin_at_any_level(LEVEL_INFO, "audit checkpoint");
    if (!line)
        return;
    put_number(line, "seq", mark.number);
    put_text(line, CHECKPOINT_LOG_MEMBER, text);
    log_end();
}

void checkpoint_on_synced(uint64_t number) {
    if (number == checkpoints.syncing.number)
        publish(checkpoints.syncing);
}

static void on_due(struct ev_loop *loop UNUSED, ev_timer *timer UNUSED, int events UNUSED) {
    checkpoints_start();
    reserve_look();
    if (!store_link_channel())
        return;
    checkpoints.syncing = audit_stored();
    if (checkpoints.syncing.number > checkpoints.latest.number)
        CHANNEL_SEND(store_link_channel(), MSG_AUDIT_SYNC, 0, .number = checkpoints.syncing.number);
    retention_run();
}

/* Other nodes should soon know that there is a chain to miss. */
static double interval(void) {
    double usual = (double)registry_current()->config->audit.checkpoint_ms / 1000;
    return store_is_shared() && checkpoints.latest.number == 0 ? MIN(usual, FIRST_SHARED_S) : usual;
}

void checkpoints_start(void) {
    ev_set_cb(&checkpoints.due, on_due);
    checkpoints.due.repeat = interval();
    ev_timer_again(EV_DEFAULT, &checkpoints.due);
}

void checkpoints_hasten(void) {
    if (interval() < checkpoints.due.repeat)
        checkpoints_start();
}

void checkpoints_close(void) {
    if (ev_is_active(&checkpoints.due))
        publish(audit_stored());
}

bool checkpoints_open(int state_folder, struct error *err) {
    scoped(buffer) struct buffer text = { 0 };
    checkpoints.fd =
        openat(state_folder, CHECKPOINT_FILE, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (checkpoints.fd < 0 || !fd_read_all(checkpoints.fd, KiB(4), &text))
        return fail(err, ERR_IO, "cannot read " CHECKPOINT_FILE " in the state folder: %m");
    struct slice mark = slice_head(buffer_slice(&text), MARK_TEXT_BYTES);
    if (mark.size > 0 && !mark_read(CHECKPOINT_KIND, node_name(), mark, &checkpoints.latest))
        log_say(LEVEL_ERROR, CHECKPOINT_FILE " was not signed by this gateway, and is ignored; "
                                             "check the trail with 'toolgate audit verify --log'");
    return true;
}
