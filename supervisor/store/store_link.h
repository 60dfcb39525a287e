/* store_link.h: the supervisor's end of the store worker. */
#pragma once
#include "supervisor/process/child.h"
#include "supervisor/store/nodes.h"
#include "supervisor/store/state.h"

/* `on_news` runs each time that the store has sent all of its rows, or says why it cannot. */
MUST_USE bool store_link_start(const struct state *state, void (*on_news)(void), struct error *err);
/* NULL unless the store is open. */
struct channel *store_link_channel(void);
/* Why a shared store is not, for the operator; NULL while it is open, or has yet to say. */
const char *store_link_trouble(void);
/* Whether that is something which waiting will not cure. */
bool store_link_is_refused(void);
/* Always false: what a call is told while the store is away. */
bool store_link_fail(struct error *err);
/* `on_change` runs when the store goes away, and when it is back and has sent all of its rows. */
void store_link_watch(void (*on_change)(bool is_open));
/* For an operation that the store answers by id. */
uint64_t store_link_next_id(void);
