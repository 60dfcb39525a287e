#include "common/buffer.h"

#include <assert.h>
#include <stdlib.h>

#define SMALLEST_CAPACITY 256
#define LARGEST_KEPT_CAPACITY KiB(512)

void buffer_grow(struct buffer *buffer, size_t size) {
    assert(size < SIZE_MAX / 4);
    buffer->capacity = MAX(MAX(buffer->size + size, buffer->capacity * 2), SMALLEST_CAPACITY);
    buffer->data = reallocate(buffer->data, buffer->capacity, 1);
}

void buffer_add_number(struct buffer *buffer, uint64_t number) {
    char digits[20];
    size_t start = sizeof digits;
    do
        digits[--start] = (char)('0' + number % 10);
    while (number /= 10);
    buffer_add(buffer, (struct slice){ digits + start, sizeof digits - start });
}

void buffer_vformat(struct buffer *buffer, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    char *end = buffer_reserve(buffer, 1);
    size_t room = buffer->capacity - buffer->size;
    size_t length = (size_t)vsnprintf(end, room, format, args);
    if (length >= room)
        vsnprintf(buffer_reserve(buffer, length + 1), length + 1, format, again);
    va_end(again);
    buffer->size += length;
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    buffer_vformat(buffer, format, args);
    va_end(args);
}

void buffer_consume(struct buffer *buffer, size_t size) {
    assert(size <= buffer->size);
    buffer->size -= size;
    if (buffer->size > 0 && size > 0)
        memmove(buffer->data, buffer->data + size, buffer->size);
    else if (buffer->size == 0 && buffer->capacity > LARGEST_KEPT_CAPACITY)
        drop_buffer(buffer);
}

const char *buffer_text(struct buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

void drop_buffer(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}
