/* declared.h: which properties a schema declares: by name, by pattern, or, where it names none, as
 * the keys of a map whose `additionalProperties` it gives. */
#pragma once
#include "worker/shared/schema/schema.h"

/* Whether it declares every member of `value`, at any depth. Otherwise adds the path of one. */
MUST_USE bool schema_declares_all_of(const struct schema *schema, struct slice value,
                                     struct buffer *path);
/* Whether it declares every property that `other` speaks of. */
MUST_USE bool schema_declares_names_of(const struct schema *schema, const struct schema *other,
                                       struct error *err);
