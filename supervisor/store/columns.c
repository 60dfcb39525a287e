#include "supervisor/store/columns.h"

#include "common/json/write.h"

#include <jansson.h>

void columns_write(const struct column *columns, const void *record, struct buffer *body) {
    buffer_add_byte(body, '{');
    for (const struct column *column = columns; column->name; column++) {
        const void *member = (const char *)record + column->offset;
        switch (column->type) {
        case COLUMN_NUMBER: put_number(body, column->name, *(const uint64_t *)member); break;
        case COLUMN_BOOLEAN: put_bool(body, column->name, *(const bool *)member); break;
        case COLUMN_TEXT: put_text(body, column->name, *(const char *const *)member); break;
        case COLUMN_STRINGS:
            put_strings(body, column->name, *(const struct strings *)member);
            break;
        }
    }
    buffer_add_byte(body, '}');
}

static const char *text_of(json_t *value, struct arena *arena) {
    return arena_copy(arena, slice_of(json_string_value(value)));
}

static struct strings strings_of(json_t *array, struct arena *arena) {
    struct strings strings = { 0 };
    for (size_t i = 0; i < json_array_size(array); i++)
        strings_add(&strings, arena, text_of(json_array_get(array, i), arena));
    return strings;
}

void columns_read(const struct column *columns, struct slice body, void *record,
                  struct arena *arena) {
    json_auto_t *json = json_loadb(body.data, body.size, 0, NULL);
    for (const struct column *column = columns; column->name; column++) {
        json_t *value = json_object_get(json, column->name);
        void *member = (char *)record + column->offset;
        switch (column->type) {
        case COLUMN_NUMBER: *(uint64_t *)member = (uint64_t)json_integer_value(value); break;
        case COLUMN_BOOLEAN: *(bool *)member = json_is_true(value); break;
        case COLUMN_TEXT: *(const char **)member = text_of(value, arena); break;
        case COLUMN_STRINGS: *(struct strings *)member = strings_of(value, arena); break;
        }
    }
}
