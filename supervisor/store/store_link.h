/* store_link.h: the supervisor's end of the store worker. */
#pragma once
#include "supervisor/process/child.h"

/* This gateway's audit chain. A store of its own needs no other name for it. */
#define NODE_NAME "local"

/* `on_open` runs each time that the store has sent all of its rows. */
MUST_USE bool store_link_start(int folder, void (*on_open)(void), struct error *err);
/* NULL unless the store is open. */
struct channel *store_link_channel(void);
/* For an operation that the store answers by id. */
uint64_t store_link_next_id(void);
