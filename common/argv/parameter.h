/* parameter.h: what a declaration's schema says about one parameter. */
#pragma once
#include "common/settings/document.h"

struct argv_parameter {
    bool is_declared;
    bool is_certain; /* required, or with a default other than null */
    bool is_array;
    struct slice fixed; /* its enum, const and default values and items; each ends with NUL */
    const char *hint;   /* for one that is not declared: a similar name, or NULL */
};

/* Follows `$ref` within the schema, and allOf, anyOf and oneOf. `schema` may be NULL. */
struct argv_parameter argv_parameter_find(const struct node *schema, const char *name,
                                          struct arena *arena);
