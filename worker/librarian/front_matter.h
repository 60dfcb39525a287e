/* front_matter.h: the two parts of a SKILL.md. */
#pragma once
#include "common/error.h"
#include "common/slice.h"

struct skill_parts {
    struct slice yaml, body;
    unsigned lines_before; /* the YAML */
};

/* False says what is wrong with `text`, and the cure. */
MUST_USE bool front_matter_split(struct slice text, struct skill_parts *parts, struct error *err);
/* Takes a line off `rest`, however it ends. False once that is empty. */
bool front_matter_next_line(struct slice *rest, struct slice *line);
