/* schema.h: JSON Schema 2020-12 and draft-07, compiled once and checked in bounded time. Nothing is
 * ever fetched. All JSON given to these functions has passed span_scan. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"

/* A message quotes the value that was checked only after these words. */
#define SCHEMA_BEFORE_VALUE ", got "

struct schema;

/* Adds a struct definition_fault to `faults` for each thing wrong, its pointer starting with
 * `pointer`, and then yields NULL. The schema keeps its own copy of `json`. */
MUST_USE struct schema *schema_compile(struct slice json, const char *pointer,
                                       struct buffer *faults);
void drop_schema(struct schema **schema);

enum schema_draft {
    SCHEMA_2020_12,
    SCHEMA_DRAFT_07
};

/* A document that $ref or $schema may name. */
struct schema_document {
    const char *uri; /* absolute, with no fragment */
    struct slice json;
};

/* Zeroed, these are what schema_compile uses. They are not needed once compiling ends. */
struct schema_options {
    enum schema_draft draft; /* of a schema that has no $schema */
    const struct schema_document *documents;
    size_t document_count;
    bool defaults_must_fit; /* one that its schema refuses is a fault, unless it is null */
};
MUST_USE struct schema *schema_compile_with(struct slice json, const struct schema_options *options,
                                            const char *pointer, struct buffer *faults);

/* Adds `value` to `out` with absent properties' defaults spliced in, and every other byte as it
 * was. Nothing is added unless it gives SCHEMA_FILLED. Too much is over 16 MiB, or too long to
 * find. */
enum schema_filling {
    SCHEMA_NOTHING_TO_FILL,
    SCHEMA_FILLED,
    SCHEMA_TOO_MUCH_TO_FILL
};
enum schema_filling schema_fill(const struct schema *schema, struct slice value,
                                struct buffer *out);

/* False gives ERR_INVALID_ARGUMENTS and a message that sums up the first faults, and adds to
 * `errors` a JSON array of {"path": "$.items[0].id", "message": ...}, of at most 16 KiB. A check
 * that runs out of time fails, wherever in the schema it does. */
MUST_USE bool schema_check(const struct schema *schema, struct slice value, struct buffer *errors,
                           struct error *err);
