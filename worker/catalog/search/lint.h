/* lint.h: what in tools' names and descriptions would lead a model to choose the wrong one. */
#pragma once
#include "common/buffer.h"
#include "worker/catalog/search/index.h"

/* Adds the result of CALL_LINT, for the candidates. */
void lint_tools(const struct index *index, const bool *is_candidate, struct buffer *json);
