/* spending.h: the tokens that each account has spent in a period. This is all that budgets know of
 * the store. A charge counts at once, and is then added to whatever the account's row holds. Nodes
 * that share a store each have a row of their own, ACCOUNT@NODE, so that none waits for another. */
#pragma once
#include "common/ipc/message.h"

#include <sys/queue.h>

#define SPENDING_ROW_KIND "spending"

struct account;

struct spending_waiter {
    LIST_ENTRY(spending_waiter) link;
    void (*on_stored)(struct spending_waiter *waiter);
};

/* It lasts for good. `holder` is a name for people. */
struct account *spending_account(const char *id, const char *holder);
/* A period is known by its end, in Unix milliseconds. Only the latest is kept. */
uint64_t spending_total(struct account *account, uint64_t period);
/* For calls under way on this node. It is not stored. */
uint64_t *spending_set_aside(struct account *account);
/* Negative where an estimate was too high. */
void spending_charge(struct account *account, uint64_t period, int64_t tokens);
/* False if all charges are stored, or the store has stalled. Otherwise on_stored follows from the
 * loop, once either is so. */
MUST_USE bool spending_await(struct spending_waiter *waiter);

/* Each whose id starts with `prefix`, from a `position` of 0; then NULL. */
struct account *spending_next(const char *prefix, size_t *position);
const char *spending_holder(const struct account *account);

void spending_on_row(const struct row *row, bool is_authentic);
