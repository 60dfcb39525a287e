/* syntax.h: whether a keyword's value has the shape that the metaschema demands. It serves both
 * the compiler and a $ref to a metaschema. Subschemas are left to the caller. */
#pragma once
#include "worker/shared/schema/budget.h"
#include "worker/shared/schema/keywords.h"

struct syntax_listener {
    /* `culprit` should have been `expected`, such as "a number". */
    void (*on_fault)(void *context, struct value culprit, const char *expected);
    /* Each place where a schema stands. */
    void (*on_subschema)(void *context, struct value subschema);
    void *context;
    struct budget *budget;
};

#define SYNTAX_A_SCHEMA "a schema (an object, true or false)"

bool syntax_is_schema(struct value value);
/* False if it told of a fault. */
bool syntax_check(enum shape shape, struct value value, const struct syntax_listener *listener);
