/* Puts an operation's input schema together from its definitions, whenever it is asked for. */
#include "common/bounds.h"
#include "common/ipc/message.h"
#include "common/json/scan.h"
#include "common/json/write.h"
#include "worker/openapi/document/import.h"

#define MOST_SHOWN_IN_ALL MiB(12)
#define GREATEST_SHARE KiB(256)
#define LEAST_SHARE 512
#define MOST_ANNOTATED_ARGUMENTS KiB(48)
#define MOST_ANNOTATED_DEFINITIONS KiB(8)

/* How many more bytes may be written with descriptions, and how many at all. */
struct allowance {
    size_t annotated, whole;
};

static bool is_taken(const struct openapi_detail *detail, const char *name) {
    for (size_t i = 0; i < detail->argument_count; i++)
        if (strcmp(detail->arguments[i].name, name) == 0)
            return true;
    return false;
}

const char *input_free_name(struct import *import, const struct draft *draft, const char *name,
                            const char *prefix) {
    while (is_taken(draft->operation.detail, name))
        name = arena_format(import->arena, "%s_%s", prefix, name);
    return name;
}

struct argument *input_add(struct import *import, struct draft *draft, struct argument argument) {
    struct openapi_detail *detail = draft->operation.detail;
    struct argument *added = ARENA_PUSH(import->arena, detail->arguments, detail->argument_count);
    *added = argument;
    return added;
}

static bool spend(size_t *allowance, size_t size) {
    bool suffices = size <= *allowance;
    *allowance -= suffices ? size : 0;
    return suffices;
}

/* Adds its members, in as much detail as is allowed, and queues what they refer to. */
static void add_members(const struct definition *definition, const char *description,
                        struct allowance *allowance, struct closure *closure, struct buffer *out) {
    size_t size = definition->annotated.size + strlen(description);
    bool annotates = size <= allowance->whole && spend(&allowance->annotated, size);
    struct slice members = annotates ? definition->annotated : definition->bare;
    if (!spend(&allowance->whole, annotates ? size : members.size))
        return;
    if (annotates)
        put_unless_empty(out, "description", slice_of(description));
    if (members.size > 0)
        put_json(out, NULL, members);
    closure_add_uses(closure, definition);
}

static void open_member(const char *name, struct buffer *out) {
    put_text(out, NULL, name);
    buffer_add_text(out, ":{");
}

static void add_arguments(const struct openapi_detail *detail, bool is_shown,
                          struct allowance *allowance, struct closure *closure,
                          struct buffer *out) {
    put_json(out, "properties", SLICE("{"));
    /* The body was named first, but reads best last. */
    size_t count = detail->argument_count;
    size_t first = count > 0 && strcmp(detail->arguments[0].name, "body") == 0;
    for (size_t i = 0; i < count; i++) {
        const struct argument *argument = &detail->arguments[(first + i) % count];
        open_member(argument->name, out);
        add_members(argument->definition,
                    *argument->description ? argument->description
                                           : argument->definition->description,
                    allowance, closure, out);
        if (!is_shown && argument->preset)
            put_json(out, "default", slice_of(argument->preset));
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, '}');
}

static void add_required(const struct openapi_detail *detail, struct buffer *out) {
    scoped(arena) struct arena arena = { 0 };
    struct strings names = { 0 };
    for (size_t i = 0; i < detail->argument_count; i++)
        if (detail->arguments[i].is_required)
            strings_add(&names, &arena, detail->arguments[i].name);
    if (names.count > 0)
        put_strings(out, "required", names);
}

static void add_schema(const struct openapi_detail *detail, bool is_shown, struct buffer *out) {
    scoped(closure) struct closure closure = { 0 };
    struct allowance allowance = { .whole = SIZE_MAX };
    if (is_shown)
        allowance = (struct allowance){ MIN(MOST_ANNOTATED_ARGUMENTS, detail->most_shown / 2),
                                        detail->most_shown };
    buffer_add_text(out, "{\"type\":\"object\"");
    add_arguments(detail, is_shown, &allowance, &closure, out);
    add_required(detail, out);
    put_bool(out, "additionalProperties", false);
    allowance.annotated = is_shown ? MOST_ANNOTATED_DEFINITIONS : 0;
    for (size_t i = 0; i < closure.count; i++) {
        if (i == 0)
            put_json(out, "$defs", SLICE("{"));
        open_member(closure.items[i]->name, out);
        add_members(closure.items[i], closure.items[i]->description, &allowance, &closure, out);
        buffer_add_byte(out, '}');
    }
    buffer_add_text(out, closure.count > 0 ? "}}" : "}");
}

void openapi_add_definition(const struct openapi_operation *operation, struct buffer *out) {
    buffer_add_byte(out, '{');
    put_text(out, "name", operation->name);
    put_text(out, "description", operation->description);
    put_key(out, "inputSchema");
    size_t start = out->size;
    add_schema(operation->detail, true, out);
    if (out->size - start > MAX_DEFINITION_BYTES - KiB(64)) {
        out->size = start;
        buffer_add_text(out, "{\"type\":\"object\"}");
    }
    buffer_add_byte(out, '}');
}

static bool fits_with_share(struct openapi_document *document, size_t share) {
    scoped(buffer) struct buffer json = { 0 };
    size_t total = 0;
    for (size_t i = 0; i < document->operation_count; i++) {
        document->operations[i].detail->most_shown = share;
        if (total <= MOST_SHOWN_IN_ALL && !document->operations[i].problem)
            openapi_add_definition(&document->operations[i], &json);
        total += json.size;
        json.size = 0;
    }
    return total <= MOST_SHOWN_IN_ALL;
}

void input_share_room(struct openapi_document *document) {
    size_t share = GREATEST_SHARE;
    while (!fits_with_share(document, share) && share > LEAST_SHARE)
        share /= 2;
}

const struct schema *openapi_schema(const struct openapi_operation *operation, struct error *err) {
    struct openapi_detail *detail = operation->detail;
    if (detail->schema)
        return detail->schema;
    scoped(buffer) struct buffer json = { 0 };
    scoped(buffer) struct buffer faults = { 0 };
    struct slice scanned;
    add_schema(detail, false, &json);
    if (span_scan(buffer_slice(&json), &scanned, err))
        detail->schema = schema_compile(scanned, "", &faults);
    struct slice rest = buffer_slice(&faults);
    struct definition_fault fault;
    if (detail->schema)
        return detail->schema;
    if (!record_read(definition_fault_layout, &rest, &fault))
        fault = (struct definition_fault){ "its root", err->message };
    error_set(err, NULL, ERR_TOOL_OFFLINE, "its schema is invalid at %s: %s", fault.pointer,
              fault.message);
    return NULL;
}
