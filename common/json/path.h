/* path.h: the two ways to name a place in JSON: a pointer (RFC 6901) for programs, and a path such
 * as $.items[0].id for whoever reads an error. */
#pragma once
#include "common/buffer.h"

/* Adds .name, or ["name"] if it is no identifier. A long name is cut. */
void json_path_add_name(struct buffer *path, struct slice name);

/* A token is what follows each slash of a pointer. */
void json_pointer_escape(struct buffer *token, struct slice name);
void json_pointer_unescape(struct buffer *name, struct slice token);
