/* loader.h: the built-in tool context_loader. It needs no scope: a page is for the session that got
 * the cut result, and only while that may still call the tool. */
#pragma once
#include "supervisor/calls/call.h"

extern const struct service loader_service;

/* Adds its struct listing. */
void loader_add_listing(struct buffer *out);

/* From the catalog worker. */
void loader_on_page(const struct message *message);
void loader_lose_worker(void);
