/* question.h: asking the person at the terminal about one pending approval. */
#pragma once
#include "cli/approver.h"

/* Returns once it is decided, skipped or no longer pending. False when standard input has ended. */
MUST_USE bool question_ask(const struct approver *approver, struct slice approval,
                           bool is_abridged);
