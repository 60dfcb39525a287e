/* buffer.h: bytes that grow. A zeroed buffer is empty and ready to use. */
#pragma once
#include "common/slice.h"

#include <stdarg.h>

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_grow(struct buffer *buffer, size_t size); /* for buffer_reserve */
void buffer_add_number(struct buffer *buffer, uint64_t number);
PRINTF(2, 3) void buffer_format(struct buffer *buffer, const char *format, ...);
PRINTF(2, 0) void buffer_vformat(struct buffer *buffer, const char *format, va_list args);
/* Removes the first `size` bytes. A large buffer that this empties gives its memory back. */
void buffer_consume(struct buffer *buffer, size_t size);
/* The contents with a NUL after them, until the buffer next changes. */
const char *buffer_text(struct buffer *buffer);
void drop_buffer(struct buffer *buffer);

/* Room for `size` more bytes; whoever fills it adds to `buffer->size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t size) {
    if (!buffer->data || size > buffer->capacity - buffer->size)
        buffer_grow(buffer, size);
    return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, struct slice bytes) {
    if (bytes.size == 0)
        return;
    memcpy(buffer_reserve(buffer, bytes.size), bytes.data, bytes.size);
    buffer->size += bytes.size;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, slice_of(text));
}

static inline void buffer_add_byte(struct buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline struct slice buffer_slice(const struct buffer *buffer) {
    return (struct slice){ buffer->data ? buffer->data : "", buffer->size };
}
