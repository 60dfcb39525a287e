#include "supervisor/calls/labelling.h"

#include "supervisor/access/ruling.h"

struct delay {
    const struct service *service;
    struct buffer request; /* no more than a window, since no credit is given */
};

bool access_list_read(const char *list, bool (*is_valid)(struct slice item), struct arena *arena,
                      struct strings *items) {
    for (struct slice rest = slice_of(list), item; slice_split(&rest, ',', &item);) {
        if (!is_valid(item) || items->count == MAX_ACCESS_ITEMS)
            return false;
        const char *text = arena_copy(arena, item);
        if (!strings_have(*items, text))
            strings_add(items, arena, text);
    }
    return true;
}

/* What an administrator reads, no agent does. */
bool labelling_admit(struct call *call, const char *list, struct error *err) {
    if (!access_list_read(list, label_is_valid, &call->arena, &call->labels))
        return fail(err, ERR_INVALID_REQUEST, "a label is " LABEL_FORM);
    call->is_a_use = !call->caller->is_administrator && call->kind != CALL_WATCH &&
                     call->kind != CALL_EXPLAIN && call->kind != CALL_HOOK_TEST;
    if (!call->is_a_use)
        return true;
    labels_begin_use(call->caller->principal);
    return labels_gain(call->caller, call->labels, MAX_CALLERS_LABELS, err);
}

static bool add_labels_of(struct call *call, const struct tool *source, struct error *err) {
    if (!source || source->declared->adds_labels.count == 0 || !call->is_a_use)
        return true;
    ruling_note_own_labels(call->ruling);
    return labels_gain(call->caller, source->declared->adds_labels, MAX_LABELS, err);
}

static void on_stored(struct label_watch *watch, bool are_stored) {
    struct call *call = OWNER_OF(watch, struct call, label_watch);
    if (are_stored)
        call->after_labels(call);
    else
        call_fail(call, ERR_OVERLOADED,
                  "the store has not confirmed this session's labels, so the call went no "
                  "further; try again");
}

void labelling_before(struct call *call, const struct tool *source, void (*then)(struct call *)) {
    struct error err;
    if (!add_labels_of(call, source, &err)) {
        call_fail(call, err.code, "%s", err.message);
    } else if (labels_are_stored(call->caller)) {
        then(call);
    } else {
        call->after_labels = then;
        labels_watch(&call->label_watch, call->caller, on_stored);
    }
}

static void resume(struct call *call) {
    struct delay *delay = call->work;
    scoped(buffer) struct buffer request = delay->request;
    uint64_t id = call->id;
    call->request_left += request.size;
    call->service = delay->service;
    call->service->start(call);
    for (struct slice rest = buffer_slice(&request); rest.size > 0 && call_is_running(id);) {
        struct message data = { MSG_DATA, call->entrance_id,
                                .bytes = slice_head(rest, MAX_CHUNK_BYTES) };
        rest = slice_after(rest, data.bytes.size);
        call->request_left -= data.bytes.size;
        call->service->on_message(call, &data);
    }
}

static void start(struct call *call) {
    labelling_before(call, NULL, resume);
}

static void on_message(struct call *call, const struct message *message) {
    if (message->type == MSG_DATA)
        buffer_add(&((struct delay *)call->work)->request, message->bytes);
}

static void stop(struct call *call) {
    drop_buffer(&((struct delay *)call->work)->request);
}

void labelling_start(struct call *call, const struct tool *source, const struct service *service) {
    static const struct service delaying = { start, on_message, stop };
    struct error err;
    if (!add_labels_of(call, source, &err)) {
        call_fail(call, err.code, "%s", err.message);
    } else if (!call->is_a_use || labels_are_stored(call->caller)) {
        call_start(call, service);
    } else {
        struct delay *delay = call->work = arena_allocate(&call->arena, sizeof *delay);
        delay->service = service;
        call_start(call, &delaying);
    }
}
