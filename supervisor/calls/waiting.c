#include "supervisor/calls/waiting.h"

#include "supervisor/calls/gate.h"
#include "supervisor/entries/entrance.h"
#include "supervisor/registry/registry.h"

static const struct field frame_layout[] = { FIELD_OF(struct message, bytes, MAX_CHUNK_BYTES),
                                             { 0 } };

struct waiting *waiting_begin(struct call *call, const struct message_open *open) {
    struct waiting *waiting = call->work = arena_allocate(&call->arena, sizeof *waiting);
    waiting->call = call;
    waiting->opening = message_keep(&(struct message){ MSG_OPEN, .open = *open }, &call->arena);
    call->context = waiting->opening.open.context;
    call->state = CALL_WAITING;
    return waiting;
}

bool waiting_on_message(struct call *call, const struct message *message, struct error *err) {
    struct waiting *waiting = call->work;
    if (message->type == MSG_CANCEL) {
        call_fail(call, ERR_CANCELLED, "the caller cancelled the call, or left");
        return true;
    }
    if (message->type != MSG_DATA || message->bytes.size == 0 ||
        message->bytes.size > call->request_size - waiting->held ||
        !outflow_spend(&waiting->window, message->bytes.size))
        return call_overran(message, err);
    waiting->held += message->bytes.size;
    record_write(frame_layout, message, &waiting->frames);
    return true;
}

void waiting_give_up(struct call *call) {
    struct waiting *waiting = take(call->work);
    drop_buffer(&waiting->frames);
    waiting->on_end(waiting);
}

/* Any frame may end the call, so it is looked up again for each. */
static void replay(struct entrance *entrance, uint64_t id, struct slice frames) {
    struct message frame = { MSG_DATA, .id = id };
    struct error err;
    while (frames.size > 0 && record_read(frame_layout, &frames, &frame) &&
           entrance_on_message(entrance, &frame, &err))
        ;
}

void waiting_resume(struct waiting *waiting) {
    struct call *call = waiting->call;
    struct entrance *entrance = call->entrance;
    uint64_t id = call->entrance_id;
    scoped(buffer) struct buffer frames = waiting->frames;
    waiting->on_end(waiting);
    call->work = NULL;
    call->state = CALL_AT_GATE;
    drop_registry(&call->registry);
    gate_admit(call, &waiting->opening.open);
    replay(entrance, id, buffer_slice(&frames));
}
