/* encoding.h: the two ways in which a credential is written in a request. */
#pragma once
#include "common/buffer.h"

void base64_add(struct buffer *out, struct slice bytes);
MUST_USE bool base64_add_decoded(struct buffer *out, struct slice text);
/* Escapes all but the characters that a URL never reserves. */
void percent_add(struct buffer *out, struct slice bytes);
