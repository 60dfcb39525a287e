/* blanking.h: keeps credentials out of the log and the audit trail, whoever put one in a text. */
#pragma once
#include "common/buffer.h"

/* From the offset `from`, writes `*` over each gateway key, session token and JWT's signature. */
void blank_credentials(struct buffer *text, size_t from);
