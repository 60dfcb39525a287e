#include "worker/front/stream.h"

#include "common/json/write.h"

#include "common/map.h"

#include <ev.h>
#include <stdlib.h>

#define MAX_KEPT_BYTES MiB(1)
#define MAX_BYTES_IN_ALL MiB(256)

static LIST_HEAD(, stream) all;
static size_t bytes_in_all;

static size_t cost_of(const struct stream_message *message) {
    return sizeof *message + message->text.capacity;
}

static void forget_first(struct stream *stream) {
    struct stream_message *message = TAILQ_FIRST(&stream->messages);
    if (message == stream->next) {
        stream->next = TAILQ_NEXT(message, in_order);
        stream->unsent_bytes -= cost_of(message);
    } else {
        stream->kept_bytes -= cost_of(message);
    }
    bytes_in_all -= cost_of(message);
    TAILQ_REMOVE(&stream->messages, message, in_order);
    drop_buffer(&message->text);
    free(message);
}

static void keep_at_most(struct stream *stream, size_t size) {
    while (stream->kept_bytes > size)
        forget_first(stream);
}

static void forget_all(struct stream *stream) {
    while (!TAILQ_EMPTY(&stream->messages))
        forget_first(stream);
}

static void release_calls(struct stream *stream) {
    const uint64_t *ids = (const uint64_t *)stream->held_calls.data;
    for (size_t i = 0; i < stream->held_calls.size / sizeof *ids; i++)
        link_release(ids[i]);
    drop_buffer(&stream->held_calls);
}

struct stream *stream_new(void) {
    struct stream *stream = allocate(sizeof *stream);
    stream->holders = 1;
    stream->unread_since = ev_now(EV_DEFAULT);
    TAILQ_INIT(&stream->messages);
    LIST_INSERT_HEAD(&all, stream, among_all);
    return stream;
}

struct stream *stream_hold(struct stream *stream) {
    stream->holders++;
    return stream;
}

static void free_if_unused(struct stream *stream) {
    if (stream->holders > 0 || stream->reader)
        return;
    forget_all(stream);
    LIST_REMOVE(stream, among_all);
    free(stream);
}

void drop_stream(struct stream **held) {
    struct stream *stream = take(*held);
    if (!stream)
        return;
    stream->holders--;
    free_if_unused(stream);
}

static void tell_reader(struct stream *stream) {
    if (stream->reader)
        stream->reader->on_change(stream->reader);
}

static void dismiss_reader(struct stream *stream) {
    if (!stream->reader)
        return;
    tell_reader(stream);
    take(stream->reader)->stream = NULL;
    stream->unread_since = ev_now(EV_DEFAULT);
    release_calls(stream);
}

static void make_room(void) {
    while (bytes_in_all > MAX_BYTES_IN_ALL) {
        struct stream *each, *fullest = LIST_FIRST(&all);
        LIST_FOREACH(each, &all, among_all) {
            keep_at_most(each, 0);
            if (each->unsent_bytes > fullest->unsent_bytes)
                fullest = each;
        }
        if (bytes_in_all <= MAX_BYTES_IN_ALL)
            return;
        fullest->is_ended = true;
        forget_all(fullest);
        dismiss_reader(fullest);
        free_if_unused(fullest);
    }
}

void stream_add(struct stream *stream, const char *kind, const struct splice *text) {
    if (stream->is_ended)
        return;
    struct stream_message *message = allocate(sizeof *message);
    message->number = ++stream->last_number;
    message->kind = kind;
    splice_copy(text, &message->text);
    json_blank_line_ends(&message->text, 0);
    TAILQ_INSERT_TAIL(&stream->messages, message, in_order);
    if (!stream->next)
        stream->next = message;
    stream->unsent_bytes += cost_of(message);
    bytes_in_all += cost_of(message);
    tell_reader(stream);
    make_room();
}

void stream_add_event(struct stream *stream, const struct splice *message,
                      struct link_call *source) {
    bool is_full = stream->unsent_bytes > STREAM_WINDOW_BYTES;
    if (is_full && !stream->reader)
        return;
    if (is_full && source && link_hold(source))
        buffer_add(&stream->held_calls, MAP_KEY(source->id));
    stream_add(stream, "message", message);
}

void stream_end(struct stream *stream) {
    stream->is_ended = true;
    tell_reader(stream);
}

void stream_attach(struct stream *stream, struct stream_reader *reader) {
    dismiss_reader(stream);
    stream->reader = reader;
    reader->stream = stream;
}

void stream_detach(struct stream_reader *reader) {
    if (!reader->stream)
        return;
    scoped(stream) struct stream *stream = stream_hold(reader->stream);
    dismiss_reader(stream);
    if (stream->on_unread)
        stream->on_unread(stream->owner);
}

bool stream_rewind(struct stream *stream, uint64_t number) {
    struct stream_message *each = TAILQ_FIRST(&stream->messages);
    uint64_t first = each ? each->number : stream->last_number + 1;
    if (number > stream->last_number || number + 1 < first)
        return false;
    dismiss_reader(stream);
    stream->next = NULL;
    stream->kept_bytes = stream->unsent_bytes = 0;
    TAILQ_FOREACH(each, &stream->messages, in_order) {
        if (each->number == number + 1)
            stream->next = each;
        *(stream->next ? &stream->unsent_bytes : &stream->kept_bytes) += cost_of(each);
    }
    return true;
}

void stream_advance(struct stream *stream) {
    stream->unsent_bytes -= cost_of(stream->next);
    stream->kept_bytes += cost_of(stream->next);
    stream->next = TAILQ_NEXT(stream->next, in_order);
    keep_at_most(stream, stream->name ? MAX_KEPT_BYTES : 0);
    if (stream->unsent_bytes <= STREAM_WINDOW_BYTES / 2)
        release_calls(stream);
}
