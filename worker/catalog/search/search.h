/* search.h: the catalog worker's side of tool search and lint. Each takes a message of that name,
 * and the last two answer MSG_FOUND. */
#pragma once
#include "common/ipc/message.h"

MUST_USE bool search_on_index(const struct message *message, struct error *err);
MUST_USE bool search_on_search(const struct message *message, struct error *err);
MUST_USE bool search_on_lint(const struct message *message, struct error *err);
