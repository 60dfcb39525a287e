/* toolgate-stage: takes one order about the changes in one rehearsal's folder, and exits. */
#include "common/files.h"
#include "sandbox/confine/confine.h"
#include "worker/shared/worker.h"
#include "worker/stage/content.h"
#include "worker/stage/order.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static void receive(struct buffer *bytes, size_t size) {
    char *room = buffer_reserve(bytes, size);
    while (bytes->size < size) {
        ssize_t got = TEMP_FAILURE_RETRY(read(FD_CHANNEL, room + bytes->size, size - bytes->size));
        if (got <= 0)
            worker_die("the supervisor sent no whole order");
        bytes->size += (size_t)got;
    }
}

/* The order borrows from `bytes`. */
static struct message_stage_order receive_order(struct buffer *bytes) {
    struct frame_header header;
    struct message message;
    struct error err = { .message = "the supervisor sent no order" };
    receive(bytes, sizeof header);
    memcpy(&header, bytes->data, sizeof header);
    if (header.type != MSG_STAGE_ORDER || !frame_is_allowed(&header, ROLE_SUPERVISOR, &err))
        worker_die("%s", err.message);
    bytes->size = 0;
    receive(bytes, header.size);
    if (!message_read(&header, buffer_slice(bytes), &message, &err))
        worker_die("%s", err.message);
    return message.stage_order;
}

int main(int argc, char **argv) {
    if (argc != 2)
        worker_die("%s is started by toolgated, not by hand", argv[0]);
    content_prepare();
    scoped(buffer) struct buffer bytes = { 0 };
    scoped(buffer) struct buffer frame = { 0 };
    scoped(ground) struct ground ground = { 0 };
    struct message_stage_order order = receive_order(&bytes);
    struct error err;
    if (!ground_enter(argv[1], &ground, order.action != STAGE_DISCARD, &err))
        order_report_failure(&err, &frame);
    else if (!order_carry_out(&ground, &order, &frame, &err))
        worker_die("%s", err.message);
    return fd_write_all(FD_CHANNEL, buffer_slice(&frame)) ? EXIT_SUCCESS : EXIT_FAILURE;
}
