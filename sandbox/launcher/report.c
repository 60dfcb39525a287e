#include "common/ipc/descriptors.h"
#include "sandbox/confine/confine.h"
#include "sandbox/launcher/cell.h"

#include <sys/wait.h>

/* One small write is never split, so the frames of keeper and init cannot mingle. */
static bool send_now(int socket, const struct message *message) {
    scoped(buffer) struct buffer frame = { 0 };
    message_write(message, &frame);
    return send_with_fds(socket, buffer_slice(&frame), message->fds,
                         message_rules[message->type].fds) == (ssize_t)frame.size;
}

bool report_door(const struct cell *cell, int door) {
    return send_now(FD_CHANNEL, &(struct message){ MSG_CELL_DOOR, cell->number, .fds = { door } });
}

bool report_ready(const struct cell *cell, const int pipes[PIPE_COUNT]) {
    struct message message = { .type = MSG_CELL_READY, .id = cell->number };
    memcpy(message.fds, pipes, PIPE_COUNT * sizeof *pipes);
    return send_now(FD_CHANNEL, &message);
}

bool report_unbuilt(const struct cell *cell, int socket, const struct error *failure) {
    struct message message = { .type = MSG_CELL_ENDED,
                               .id = cell->number,
                               .cell_ended = { failure->code, failure->message } };
    return send_now(socket, &message);
}

bool report_ending(const struct cell *cell, int wait_status) {
    struct message message = { .type = MSG_CELL_ENDED, .id = cell->number };
    struct message_sandbox_ended *how = &message.cell_ended.how;
    if (WIFSIGNALED(wait_status))
        how->signal = WTERMSIG(wait_status);
    else
        how->exit_status = WEXITSTATUS(wait_status);
    how->overlay_refusal = cell->overlay_refusal;
    char limit[256];
    if (wait_status != 0 && cgroup_limit_hit(cell->group, limit, sizeof limit))
        how->reason = limit;
    return send_now(FD_CHANNEL, &message);
}
