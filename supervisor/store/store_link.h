/* store_link.h: the supervisor's end of the store worker. */
#pragma once
#include "supervisor/process/child.h"

/* This gateway's audit chain. A store of its own needs no other name for it. */
#define NODE_NAME "local"

/* `on_open` runs each time that the store has sent all of its rows. */
MUST_USE bool store_link_start(int folder, void (*on_open)(void), struct error *err);
/* NULL unless the store is open. */
struct channel *store_link_channel(void);
/* Why it is not, for the operator; NULL while it is open. */
const char *store_link_trouble(void);
/* `on_change` runs when the store goes away, and when it is back and has sent all of its rows. */
void store_link_watch(void (*on_change)(bool is_open));
/* For an operation that the store answers by id. */
uint64_t store_link_next_id(void);
