/* fault.h: an error of any provider, in neutral form. Strings are JSON, as in neutral.h. */
#pragma once
#include "common/arena.h"

struct llm_fault {
    unsigned status; /* of HTTP */
    struct slice code, message;
};

/* From scanned JSON in any shape that providers use. It borrows from that; `message` is absent if
 * there is none to be found. */
struct llm_fault fault_read(struct slice json);
/* "rate_limit_error" and so on: Anthropic's types, of which OpenAI's are a subset in practice. */
const char *fault_type(unsigned status);
