/* assertions.h: those keywords of a schema that hold no other schema. One that is malformed is left
 * out, for the service to judge what it would have. */
#pragma once
#include "worker/openapi/document/source.h"

/* Whether it has `nullable`, under either name. */
bool assertions_allow_null(const struct node *schema);
/* Each adds members to an object that is open in `out`. */
void assertions_add(const struct node *schema, struct buffer *out);
void assertions_add_annotations(const struct node *schema, struct buffer *out);
/* Adds a default or an example of `schema`, unless it is NULL or long. */
bool assertions_add_sample(const struct node *schema, const struct node *value, struct buffer *out);
bool assertions_is_pattern(const char *text);
