/* schema.h: JSON Schema 2020-12 and draft-07, compiled once and checked in bounded time. Nothing is
 * ever fetched. All JSON given to these functions has passed span_scan. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"

struct schema;

/* Adds a struct definition_fault to `faults` for each thing wrong, its pointer starting with
 * `pointer`, and then yields NULL. The schema keeps its own copy of `json`. */
MUST_USE struct schema *schema_compile(struct slice json, const char *pointer,
                                       struct buffer *faults);
void drop_schema(struct schema **schema);

/* Adds `value` to `out` with absent properties' defaults spliced in, and every other byte as it
 * was. False, and nothing added, if there was nothing to fill. */
bool schema_fill_defaults(const struct schema *schema, struct slice value, struct buffer *out);

/* False gives ERR_INVALID_ARGUMENTS and a message that sums up the first faults, and adds to
 * `errors` a JSON array of {"path": "$.items[0].id", "message": ...}, of at most 16 KiB. A check
 * that runs out of time fails, wherever in the schema it does. */
MUST_USE bool schema_check(const struct schema *schema, struct slice value, struct buffer *errors,
                           struct error *err);
