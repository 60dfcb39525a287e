/* pages.h: the kept results. Who may see a page is for the supervisor to say. */
#pragma once
#include "common/ipc/message.h"

/* `file` is borrowed. Answers MSG_KEPT. */
MUST_USE bool pages_keep(const struct message_keep *keep, int file, struct error *err);
void pages_forget(const char *result_id);
/* Answers MSG_PAGE. `request` is the caller's arguments, unchecked. */
void pages_answer(uint64_t call, struct slice request);
