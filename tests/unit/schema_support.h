/* schema_support.h: what the tests of schemas share. In the JSON that they write, ' stands for ".
 */
#pragma once
#include "common/ipc/message.h"
#include "common/json/scan.h"
#include "tests/support/site.h"
#include "worker/shared/schema/schema.h"

static inline struct slice scanned(const char *json) {
    struct slice value;
    struct error err;
    cr_assert(span_scan(slice_of(json), &value, &err), "%s: %.200s", err.message, json);
    return value;
}

static inline const char *requoted(const char *text) {
    char *copy = (char *)format("%s", text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

static inline struct slice quoted(const char *json) {
    return scanned(requoted(json));
}

/* A line for each fault: "pointer: message". */
static inline const char *fault_lines(const struct buffer *faults) {
    scoped(buffer) struct buffer lines = { 0 };
    struct definition_fault fault;
    for (struct slice rest = buffer_slice(faults); rest.size > 0;) {
        cr_assert(record_read(definition_fault_layout, &rest, &fault));
        buffer_format(&lines, "%s: %s\n", fault.pointer, fault.message);
    }
    return format("%s", buffer_text(&lines));
}

static inline struct schema *compiled(const char *json) {
    scoped(buffer) struct buffer faults = { 0 };
    struct schema *schema = schema_compile(quoted(json), "", &faults);
    cr_assert(schema, "%s", fault_lines(&faults));
    return schema;
}

/* A line for each error: "path: message". Empty if the value is accepted. */
static inline const char *errors_for(const char *schema_json, const char *value) {
    scoped(schema) struct schema *schema = compiled(schema_json);
    scoped(buffer) struct buffer errors = { 0 };
    struct error err;
    if (schema_check(schema, quoted(value), &errors, &err))
        return "";
    cr_assert_eq(err.code, ERR_INVALID_ARGUMENTS);
    cr_assert_leq(errors.size, KiB(16));
    json_auto_t *list = json_loadb(errors.data, errors.size, 0, NULL);
    cr_assert_gt(json_array_size(list), 0, "%s", buffer_text(&errors));

    scoped(buffer) struct buffer lines = { 0 };
    for (size_t i = 0; i < json_array_size(list); i++)
        buffer_format(&lines, "%s%s: %s", i ? "\n" : "", text_at(json_array_get(list, i), "path"),
                      text_at(json_array_get(list, i), "message"));
    return format("%s", buffer_text(&lines));
}

static inline bool accepts(const char *schema_json, const char *value) {
    return errors_for(schema_json, value)[0] == '\0';
}

/* `item` so many times, with `separator` between. Each # in it becomes its index. */
static inline const char *repeated(const char *item, const char *separator, size_t count) {
    scoped(buffer) struct buffer text = { 0 };
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&text, i ? separator : "");
        for (const char *byte = item; *byte; byte++) {
            if (*byte == '#')
                buffer_add_number(&text, i);
            else
                buffer_add_byte(&text, *byte);
        }
    }
    return format("%s", buffer_text(&text));
}
