/* fields.h: members of the JSON objects that an issuer writes. */
#pragma once
#include "common/arena.h"
#include "common/json/scan.h"
#include "common/text.h"

/* For "%.*s": enough of an issuer's or a client's value to recognise it by. */
#define FIELD_QUOTED(value) SLICE_ARGS(utf8_head((value), 120))

/* Scans `text`, which must be an object. */
MUST_USE bool fields_scan(struct slice text, struct slice *object);
/* NULL unless `value` is a string with no control character or other disguise in it. */
const char *field_text(struct slice value, struct arena *arena);
/* Whether `value` is that string, or an array that holds it. */
bool field_holds(struct slice value, const char *text);
/* Whether it is a string that, but for case, is one of `words`, which spaces separate. */
bool field_is_among(struct slice value, const char *words);

static inline bool field_exists(struct slice object, const char *name) {
    return span_kind(span_member(object, name)) > SPAN_NULL;
}
